<launch>
  <arg name="image" default="image" description="The camera's topic, raw or compressed"/>
  <arg name="camera_info" default="camera_info" description="The camera's calibration (optional)"/>
  <arg name="depth" default="depth" description="Depth, aligned to the image (optional)"/>
  <arg name="seed" default="seed" description="Label images that start or correct tracks (optional)"/>
  <arg name="namespace" default="contour_tracker" description="Of the nodes and their topics; one for each camera"/>
  <arg name="params_file" default="$(find-pkg-share contour_tracker_ros)/config/params.yaml" description="The nodes' parameters"/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock"/>
  <arg name="rviz" default="false" description="Also start RViz"/>
  <arg name="camera_frame" default="camera" description="The images' frame id, which becomes RViz's fixed frame"/>

  <node pkg="contour_tracker_ros" exec="bootstrap_node" namespace="$(var namespace)" output="screen">
    <param from="$(var params_file)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="image" to="$(var image)"/>
  </node>

  <node pkg="contour_tracker_ros" exec="tracker_node" namespace="$(var namespace)" output="screen">
    <param from="$(var params_file)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="image" to="$(var image)"/>
    <remap from="camera_info" to="$(var camera_info)"/>
    <remap from="depth" to="$(var depth)"/>
    <remap from="seed" to="$(var seed)"/>
  </node>

  <node if="$(var rviz)" pkg="rviz2" exec="rviz2" namespace="$(var namespace)"
        args="-d $(find-pkg-share contour_tracker_ros)/config/tracker.rviz -f $(var camera_frame)">
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
</launch>
