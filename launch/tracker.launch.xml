<launch>
  <!-- Without the group, these arguments would stay set for whatever a parent file includes next,
       and Nav2 has some of the same names. -->
  <group>
    <arg name="image" default="image" description="The camera's topic, raw or compressed"/>
    <arg name="depth" default="depth" description="The depth topic, raw or compressed (optional)"/>
    <arg name="cloud" default="cloud" description="The points of a 3-D lidar or a stereo matcher (optional)"/>
    <arg name="scan" default="scan" description="The scans of a 2-D lidar (optional)"/>
    <arg name="camera_info" default="camera_info" description="The calibration, if it is not beside the image's topic"/>
    <arg name="depth_camera_info" default="depth_camera_info" description="The depth camera's calibration, if it is not beside the depth topic"/>
    <arg name="tf" default="/tf" description="The robot's transforms"/>
    <arg name="tf_static" default="/tf_static" description="The robot's static transforms"/>
    <arg name="ignore" default="ignore" description="A live mask of pixels that are never tracked (optional)"/>
    <arg name="prompts" default="prompts" description="A detector's boxes, which start or help tracks (optional)"/>
    <arg name="click" default="click" description="Pixels that choose the target (optional)"/>
    <arg name="seed" default="seed" description="Label images that start or correct tracks (optional)"/>
    <arg name="namespace" default="contour_tracker" description="Of the nodes and their topics; one for each camera"/>
    <arg name="params_file" default="$(find-pkg-share contour_tracker_ros)/config/params.yaml" description="The nodes' parameters"/>
    <arg name="overrides_file" default="$(var params_file)" description="Parameters that replace those of params_file"/>
    <arg name="use_sim_time" default="false" description="Take the time from /clock"/>
    <arg name="split" default="false" description="Run the two nodes as two processes, which talk over topics"/>
    <arg name="respawn" default="false" description="Start a process of the nodes again if it ends"/>
    <arg name="autostart" default="true" description="If false, the nodes wait for a supervisor to configure and activate them"/>
    <arg name="rviz" default="false" description="Also start RViz"/>
    <arg name="camera_frame" default="camera" description="The images' frame id, which becomes RViz's fixed frame"/>

    <node if="$(var split)" pkg="contour_tracker_ros" exec="bootstrap_node" namespace="$(var namespace)" output="screen"
          respawn="$(var respawn)" respawn_delay="2.0">
      <param from="$(var params_file)"/>
      <param from="$(var overrides_file)"/>
      <param name="autostart" value="$(var autostart)"/>
      <param name="use_sim_time" value="$(var use_sim_time)"/>
      <remap from="image" to="$(var image)"/>
      <remap from="depth" to="$(var depth)"/>
      <remap from="cloud" to="$(var cloud)"/>
      <remap from="scan" to="$(var scan)"/>
      <remap from="camera_info" to="$(var camera_info)"/>
      <remap from="depth_camera_info" to="$(var depth_camera_info)"/>
      <remap from="/tf" to="$(var tf)"/>
      <remap from="/tf_static" to="$(var tf_static)"/>
      <remap from="ignore" to="$(var ignore)"/>
    </node>

    <!-- pipeline_node holds both nodes, and takes all that tracker_node does. -->
    <let name="tracker_executable" value="pipeline_node" unless="$(var split)"/>
    <let name="tracker_executable" value="tracker_node" if="$(var split)"/>
    <node pkg="contour_tracker_ros" exec="$(var tracker_executable)" namespace="$(var namespace)" output="screen"
          respawn="$(var respawn)" respawn_delay="2.0">
      <param from="$(var params_file)"/>
      <param from="$(var overrides_file)"/>
      <param name="autostart" value="$(var autostart)"/>
      <param name="use_sim_time" value="$(var use_sim_time)"/>
      <remap from="image" to="$(var image)"/>
      <remap from="depth" to="$(var depth)"/>
      <remap from="cloud" to="$(var cloud)"/>
      <remap from="scan" to="$(var scan)"/>
      <remap from="camera_info" to="$(var camera_info)"/>
      <remap from="depth_camera_info" to="$(var depth_camera_info)"/>
      <remap from="/tf" to="$(var tf)"/>
      <remap from="/tf_static" to="$(var tf_static)"/>
      <remap from="ignore" to="$(var ignore)"/>
      <remap from="prompts" to="$(var prompts)"/>
      <remap from="click" to="$(var click)"/>
      <remap from="seed" to="$(var seed)"/>
    </node>

    <node if="$(var rviz)" pkg="rviz2" exec="rviz2" namespace="$(var namespace)"
          args="-d $(find-pkg-share contour_tracker_ros)/config/tracker.rviz -f $(var camera_frame)">
      <param name="use_sim_time" value="$(var use_sim_time)"/>
    </node>
  </group>
</launch>
