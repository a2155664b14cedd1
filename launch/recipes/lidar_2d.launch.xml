<!-- The tracker for a calibrated plain camera, with ranges from a 2-D lidar. -->
<launch>
  <group>
    <arg name="image" default="/camera/image_raw" description="The camera's topic, with its camera_info beside it"/>
    <arg name="scan" default="/scan" description="The lidar's topic"/>

    <include file="$(find-pkg-share contour_tracker_ros)/launch/tracker.launch.xml"/>
  </group>
</launch>
