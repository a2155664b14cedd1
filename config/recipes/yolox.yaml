# For YOLOX-ROS's yolox_ros_cpp with its TensorFlow Lite model, which finds only people.
/**:
  ros__parameters:
    model_type: tflite
    num_classes: 1
    conf: 0.3
    imshow_isshow: false
    src_image_topic_name: /camera/camera/color/image_raw
    use_bbox_ex_msgs: false  # so that the boxes are a vision_msgs/Detection2DArray
    publish_boundingbox_topic_name: /contour_tracker/prompts
