<launch>
  <group>
    <arg name="namespace" default="contour_tracker" description="Of the nodes and their topics"/>
    <arg name="params_file" default="$(find-pkg-share contour_tracker_ros)/config/params.yaml" description="The nodes' parameters"/>
    <arg name="split" default="false" description="Run the two nodes as two processes, which talk over topics"/>
    <arg name="respawn" default="false" description="Start a process of the nodes again if it ends"/>
    <arg name="autostart" default="true" description="If false, the nodes wait for a supervisor to configure and activate them"/>
    <arg name="rviz" default="true" description="Also start RViz"/>

    <!-- The player's transforms stay in the namespace, apart from those of any robot. -->
    <include file="$(find-pkg-share contour_tracker_ros)/launch/tracker.launch.xml">
      <arg name="image" value="image"/>
      <arg name="depth" value="depth"/>
      <arg name="cloud" value="cloud"/>
      <arg name="scan" value="scan"/>
      <arg name="camera_info" value="camera_info"/>
      <arg name="tf" value="tf"/>
      <arg name="tf_static" value="tf_static"/>
      <arg name="overrides_file" value="$(find-pkg-share contour_tracker_ros)/config/replay.yaml"/>
    </include>

    <let name="readers" value="1" unless="$(var split)"/>
    <let name="readers" value="2" if="$(var split)"/>

    <!-- With no input, the player renders the demo scene. -->
    <node pkg="contour_tracker_ros" exec="player_node" namespace="$(var namespace)" output="screen">
      <param from="$(var params_file)"/>
      <param name="loop" value="true"/>
      <param name="wait_for_subscribers" value="$(var readers)"/>
      <remap from="/tf" to="tf"/>
    </node>
  </group>
</launch>
