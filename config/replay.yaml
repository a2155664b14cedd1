# For the nodes behind player_node. It publishes metres and an optical frame whatever its input
# holds, so the nodes must not apply the parameter file's values for these.
/**:
  ros__parameters:
    optical_frame: ""
    camera_axes: optical
    depth_scale: 0.0
