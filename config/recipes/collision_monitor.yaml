# Slows the robot while a mover is near, or is about to be. Merge it into your Nav2 parameters.
# The two lists keep the entries of Nav2's default file; keep whichever yours has.
collision_monitor:
  ros__parameters:
    polygons: ["FootprintApproach", "NearMovers"]
    NearMovers:
      type: "circle"
      radius: 1.5
      action_type: "slowdown"
      slowdown_ratio: 0.3
      min_points: 20
      sources_names: ["movers"]  # or the walls that the laser sees would slow the robot
      enabled: true
    observation_sources: ["scan", "movers"]
    movers:
      type: "pointcloud"
      topic: "/contour_tracker/predicted_points"
      min_height: 0.1
      max_height: 2.0
      source_timeout: 1.0  # s of silence after which the robot stops; 0 would turn that off
      enabled: true
