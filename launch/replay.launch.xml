<launch>
  <arg name="input" description="A bag, a video or a folder of images"/>
  <arg name="topic" default="" description="The bag's image topic, if it has several"/>
  <arg name="fps" default="30.0" description="The frame rate of a folder of images"/>
  <arg name="speed" default="1.0" description="Playback speed; 1 is real time"/>
  <arg name="loop" default="false" description="Rewind at the end"/>
  <arg name="record" default="false" description="Record the results with ros2 bag"/>
  <arg name="record_to" default="contour_tracker_results" description="The recording's folder, which must be new"/>
  <arg name="namespace" default="contour_tracker" description="Of the nodes and their topics"/>
  <arg name="params_file" default="$(find-pkg-share contour_tracker_ros)/config/params.yaml" description="The nodes' parameters"/>
  <arg name="rviz" default="false" description="Also start RViz"/>
  <arg name="camera_frame" default="camera" description="The frame id given to the images, and RViz's fixed frame"/>

  <!-- The player waits for both nodes and the recorder, so that none misses the start. -->
  <let name="readers" value="2" unless="$(var record)"/>
  <let name="readers" value="3" if="$(var record)"/>

  <include file="$(find-pkg-share contour_tracker_ros)/launch/tracker.launch.xml">
    <arg name="namespace" value="$(var namespace)"/>
    <arg name="params_file" value="$(var params_file)"/>
    <arg name="use_sim_time" value="true"/>
    <arg name="rviz" value="$(var rviz)"/>
    <arg name="camera_frame" value="$(var camera_frame)"/>
  </include>

  <node pkg="contour_tracker_ros" exec="player_node" namespace="$(var namespace)" output="screen">
    <param name="input" value="$(var input)" type="str"/>
    <param name="input_topic" value="$(var topic)" type="str"/>
    <param name="fps" value="$(var fps)"/>
    <param name="speed" value="$(var speed)"/>
    <param name="loop" value="$(var loop)"/>
    <param name="frame_id" value="$(var camera_frame)" type="str"/>
    <param name="publish_clock" value="true"/>
    <param name="wait_for_subscribers" value="$(var readers)"/>
  </node>

  <!-- A pattern is the one way to name topics that every distribution's recorder takes. -->
  <executable if="$(var record)" output="screen"
              cmd="ros2 bag record --output $(var record_to) --regex ^/?$(var namespace)/?(image|masks|contours|shape_memory)$"/>
</launch>
