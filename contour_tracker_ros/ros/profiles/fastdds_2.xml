<?xml version="1.0" encoding="UTF-8"?>
<!-- For the nodes, where the user has set no profile. The segment holds their own VGA images.
     A camera with the default segment loses parts of its images, and the nodes ask for those
     again after 1 ms and not 5. With no delay, the requests would disturb the sending. -->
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
      <heartbeatResponseDelay>
        <sec>0</sec>
        <nanosec>1000000</nanosec>
      </heartbeatResponseDelay>
    </times>
  </data_reader>
</profiles>
