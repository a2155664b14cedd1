"""Images, videos, folders and bags in; results and pictures out. Imports no ROS."""
