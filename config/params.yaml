# The defaults, for both nodes and for `contour-tracker --params`. See docs/settings.md and
# docs/robots.md. `/**` applies under any namespace, which a bare node name does not.
/**:
  ros__parameters:
    automatic_births: true
    sensitivity: 0.5
    max_tracks: 10
    occlusion_timeout: 2.0  # s
    return_timeout: 30.0  # s
    memory_capacity: 20
    colour_model: kernel  # or mixture
    shape_extraction: sb_fb  # or mb_fb
    ground_edge: auto  # or bottom, left, top, right
    simulated: false  # use_sim_time turns it on
    ignore_mask: ""

    # These describe the sensors.
    fixed_frame: odom
    rectified: auto  # or true, or false
    cropped: false
    optical_frame: ""
    camera_axes: auto  # or optical, body, opengl
    depth_scale: 0.0  # values in a metre; 0 is 16-bit millimetres or float metres
    depth_tolerance: -1.0  # s; -1 is half the time between frames

    # Only the nodes use these.
    sensor_timeout: 0.05  # s
    max_depth_delay: 0.5  # s
    max_latency: 0.3  # s
    publish_clouds: true
    autostart: true
    target_id: 0
    prediction_time: 1.0  # s
    static_margin: 10  # px
    nominal_depth: 2.0  # m
    nominal_field_of_view: 60.0  # degrees
