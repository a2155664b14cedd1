# For Nav2's following server, which launch/recipes/following.launch.xml starts.
/**:
  ros__parameters:
    desired_distance: 2.0  # m; outside the slow zone of collision_monitor.yaml
    skip_orientation: true  # the target has no heading
    detection_timeout: 2.0  # s for which it drives on to a silent target's last place
    base_frame: base_link
    fixed_frame: odom
    odom_topic: /odom
