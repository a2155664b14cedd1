<!-- RTAB-Map on depth without the movers, with the robot's own odometry. Run it beside the tracker. -->
<launch>
  <group>
    <arg name="image" default="/camera/camera/color/image_raw" description="The image that the tracker reads"/>
    <arg name="camera_info" default="/camera/camera/color/camera_info" description="That image's calibration"/>
    <arg name="static_depth" default="/contour_tracker/static_depth" description="The tracker's depth without the movers"/>
    <arg name="base_frame" default="base_link" description="The robot's frame"/>
    <arg name="odom_frame" default="odom" description="The frame of its odometry on TF"/>

    <include file="$(find-pkg-share rtabmap_launch)/launch/rtabmap.launch.py">
      <arg name="namespace" value="rtabmap"/>
      <arg name="rgb_topic" value="$(var image)"/>
      <arg name="camera_info_topic" value="$(var camera_info)"/>
      <arg name="depth_topic" value="$(var static_depth)"/>
      <arg name="approx_sync" value="true"/>
      <arg name="frame_id" value="$(var base_frame)"/>
      <arg name="odom_frame_id" value="$(var odom_frame)"/>
      <arg name="visual_odometry" value="false"/>
    </include>
  </group>
</launch>
