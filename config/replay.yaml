# For the nodes behind player_node. It has already applied these from the parameter file, and
# publishes metres and an optical frame, so the nodes must not apply them again.
/**:
  ros__parameters:
    optical_frame: ""
    camera_axes: optical
    depth_scale: 0.0
