<?xml version="1.0" encoding="UTF-8"?>
<!-- fastdds_2.xml for Fast DDS 3, which spells the delay differently. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>3145728</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
  <data_reader profile_name="quick_repairs" is_default_profile="true">
    <times>
      <heartbeat_response_delay>
        <sec>0</sec>
        <nanosec>1000000</nanosec>
      </heartbeat_response_delay>
    </times>
  </data_reader>
</profiles>
