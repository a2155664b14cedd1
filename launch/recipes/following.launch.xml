<!-- Nav2's following server, for the tracker's target. Run it beside Nav2 and the tracker. -->
<launch>
  <group>
    <arg name="cmd_vel" default="/cmd_vel_nav" description="The input of Nav2's velocity smoother, which feeds the collision monitor"/>
    <arg name="following_params" default="$(find-pkg-share contour_tracker_ros)/config/recipes/following.yaml" description="The server's parameters"/>
    <arg name="use_sim_time" default="false" description="Take the time from /clock"/>

    <!-- Lyrical's bringup starts a server whose commands bypass the collision monitor. The namespace
         keeps this one's action apart from that one's. -->
    <node pkg="opennav_following" exec="opennav_following" name="following_server" namespace="following" output="screen">
      <param from="$(var following_params)"/>
      <param name="use_sim_time" value="$(var use_sim_time)"/>
      <remap from="cmd_vel" to="$(var cmd_vel)"/>
    </node>

    <node pkg="nav2_lifecycle_manager" exec="lifecycle_manager" name="lifecycle_manager" namespace="following" output="screen">
      <param name="node_names" value="[following_server]"/>
      <param name="autostart" value="true"/>
      <param name="use_sim_time" value="$(var use_sim_time)"/>
    </node>
  </group>
</launch>
