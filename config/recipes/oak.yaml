# For version 2 of depthai_ros_driver: colour and aligned depth, in step at 15 Hz.
/**:
  ros__parameters:
    camera:
      i_pipeline_type: RGBD
      i_nn_type: none
    pipeline_gen:
      i_enable_sync: true
    rgb:
      i_fps: 15.0
      i_synced: true
    left:
      i_fps: 15.0
    right:
      i_fps: 15.0
    stereo:
      i_align_depth: true
      i_subpixel: true
      i_synced: true
