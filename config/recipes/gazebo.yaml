# For the tracker's nodes. launch/recipes/gazebo.launch.xml puts this frame on TF.
/**:
  ros__parameters:
    optical_frame: gazebo_optical_frame
