<!-- The tracker for an rgbd_camera in Gazebo. The simulation must already give ROS /clock and TF. -->
<launch>
  <group>
    <arg name="camera" default="/camera" description="The sensor's topic in Gazebo"/>
    <arg name="camera_link" default="camera_link" description="The TF frame at the sensor, with x forward and z up"/>
    <arg name="bridge" default="true" description="False if the simulation bridges the camera's topics itself"/>
    <arg name="params_file" default="$(find-pkg-share contour_tracker_ros)/config/recipes/gazebo.yaml" description="The nodes' parameters"/>

    <node if="$(var bridge)" pkg="ros_gz_bridge" exec="parameter_bridge" name="camera_bridge" output="screen"
          args="$(var camera)/image@sensor_msgs/msg/Image[gz.msgs.Image
                $(var camera)/depth_image@sensor_msgs/msg/Image[gz.msgs.Image
                $(var camera)/camera_info@sensor_msgs/msg/CameraInfo[gz.msgs.CameraInfo"/>

    <!-- Which frame Gazebo's images name depends on its version and on the model, so this one
         takes its place. -->
    <node pkg="tf2_ros" exec="static_transform_publisher" name="gazebo_optical_frame"
          args="--qx -0.5 --qy 0.5 --qz -0.5 --qw 0.5 --frame-id $(var camera_link) --child-frame-id gazebo_optical_frame"/>

    <include file="$(find-pkg-share contour_tracker_ros)/launch/tracker.launch.xml">
      <arg name="image" value="$(var camera)/image"/>
      <arg name="depth" value="$(var camera)/depth_image"/>
      <arg name="camera_frame" value="gazebo_optical_frame"/>
      <arg name="use_sim_time" value="true"/>
    </include>
  </group>
</launch>
