<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's shared-memory segment is 512 kB, less than one VGA image, so frames get lost or
     delayed. The sender's segment is the one that counts: see docs/robots.md.

     Network transports are left to ROS, which adds them after this one. A UDP transport named here
     would listen on every interface, even under ROS_LOCALHOST_ONLY. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
