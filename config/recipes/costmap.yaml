# Marks where movers are and will be. Merge it into your Nav2 parameters, in place of the voxel layer.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: ["obstacle_layer", "inflation_layer"]
      obstacle_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        observation_sources: scan movers
        scan:
          topic: /scan
          data_type: "LaserScan"
          marking: true
          clearing: true
          inf_is_valid: true
          max_obstacle_height: 2.0
          raytrace_max_range: 6.0
        movers:
          topic: /contour_tracker/predicted_points
          data_type: "PointCloud2"
          marking: true
          clearing: false
          max_obstacle_height: 2.0
          obstacle_max_range: 5.0  # within the laser's raytrace_max_range, so that it can be cleared
          observation_persistence: 0.5  # s; at 0 the last cloud is marked for as long as none follows
