<launch>
  <arg name="namespace" default="contour_tracker" description="Of the nodes and their topics"/>
  <arg name="params_file" default="$(find-pkg-share contour_tracker_ros)/config/params.yaml" description="The nodes' parameters"/>
  <arg name="rviz" default="true" description="Also start RViz"/>

  <include file="$(find-pkg-share contour_tracker_ros)/launch/tracker.launch.xml">
    <arg name="namespace" value="$(var namespace)"/>
    <arg name="params_file" value="$(var params_file)"/>
    <arg name="rviz" value="$(var rviz)"/>
  </include>

  <!-- With no input, the player renders the demo scene. -->
  <node pkg="contour_tracker_ros" exec="player_node" namespace="$(var namespace)" output="screen">
    <param name="loop" value="true"/>
    <param name="wait_for_subscribers" value="2"/>
  </node>
</launch>
