<launch>
  <group>
    <arg name="input" description="A bag, a video or a folder of images"/>
    <arg name="topic" default="" description="The bag's image topic, if it has several"/>
    <arg name="depth" default="" description="The bag's depth topic, a folder of depth images, or none"/>
    <arg name="cloud" default="" description="The bag's PointCloud2 topic, for ranges"/>
    <arg name="scan" default="" description="The bag's LaserScan topic, for ranges"/>
    <arg name="camera_info" default="" description="The bag's CameraInfo topic, or none"/>
    <arg name="camera" default="" description="A calibration file of camera_calibration"/>
    <arg name="poses" default="" description="A file of TUM or KITTI poses"/>
    <arg name="fps" default="0.0" description="The rate of frames that have no times; 0 means 30, but depth and poses need the real rate"/>
    <arg name="speed" default="1.0" description="Playback speed; 1 is real time"/>
    <arg name="loop" default="false" description="Rewind at the end"/>
    <arg name="record" default="false" description="Record the results with ros2 bag"/>
    <arg name="record_to" default="contour_tracker_results" description="The recording's folder, which must be new"/>
    <arg name="namespace" default="contour_tracker" description="Of the nodes and their topics"/>
    <arg name="params_file" default="$(find-pkg-share contour_tracker_ros)/config/params.yaml" description="The nodes' parameters"/>
    <arg name="split" default="false" description="Run the two nodes as two processes, which talk over topics"/>
    <arg name="respawn" default="false" description="Start a process of the nodes again if it ends"/>
    <arg name="autostart" default="true" description="If false, the nodes wait for a supervisor to configure and activate them"/>
    <arg name="rviz" default="false" description="Also start RViz"/>
    <arg name="camera_frame" default="camera" description="The frame id given to the images, and RViz's fixed frame"/>

    <!-- The player waits for each process and the recorder, so that none misses the start. -->
    <let name="readers" value="1" unless="$(var split)"/>
    <let name="readers" value="2" if="$(var split)"/>
    <let name="readers" value="$(eval '$(var readers) + 1')" if="$(var record)"/>

    <include if="$(var record)" file="$(find-pkg-share contour_tracker_ros)/launch/record.launch.py"/>

    <!-- The player's transforms stay in the namespace, apart from those of any robot. -->
    <node pkg="contour_tracker_ros" exec="player_node" namespace="$(var namespace)" output="screen">
      <param from="$(var params_file)"/>
      <param name="input" value="$(var input)" type="str"/>
      <param name="input_topic" value="$(var topic)" type="str"/>
      <param name="input_depth" value="$(var depth)" type="str"/>
      <param name="input_cloud" value="$(var cloud)" type="str"/>
      <param name="input_scan" value="$(var scan)" type="str"/>
      <param name="input_camera_info" value="$(var camera_info)" type="str"/>
      <param name="input_camera" value="$(var camera)" type="str"/>
      <param name="input_poses" value="$(var poses)" type="str"/>
      <param name="fps" value="$(var fps)"/>
      <param name="speed" value="$(var speed)"/>
      <param name="loop" value="$(var loop)"/>
      <param name="frame_id" value="$(var camera_frame)" type="str"/>
      <param name="publish_clock" value="true"/>
      <param name="wait_for_subscribers" value="$(var readers)"/>
      <remap from="/tf" to="tf"/>
    </node>

    <include file="$(find-pkg-share contour_tracker_ros)/launch/tracker.launch.xml">
      <arg name="image" value="image"/>
      <arg name="depth" value="depth"/>
      <arg name="cloud" value="cloud"/>
      <arg name="scan" value="scan"/>
      <arg name="camera_info" value="camera_info"/>
      <arg name="tf" value="tf"/>
      <arg name="tf_static" value="tf_static"/>
      <arg name="overrides_file" value="$(find-pkg-share contour_tracker_ros)/config/replay.yaml"/>
      <arg name="use_sim_time" value="true"/>
    </include>
  </group>
</launch>
