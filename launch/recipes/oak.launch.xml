<!-- The tracker for an OAK, whose driver runs with config/recipes/oak.yaml. -->
<launch>
  <group>
    <arg name="camera" default="oak" description="The `name` that the driver was launched with"/>

    <!-- The driver's depth is rectified, so with the rectified colour image it needs no registration. -->
    <include file="$(find-pkg-share contour_tracker_ros)/launch/tracker.launch.xml">
      <arg name="image" value="/$(var camera)/rgb/image_rect"/>
      <arg name="depth" value="/$(var camera)/stereo/image_raw"/>
      <arg name="camera_frame" value="$(var camera)_rgb_camera_optical_frame"/>
    </include>
  </group>
</launch>
