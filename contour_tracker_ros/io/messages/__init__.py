"""The messages of the nodes and of a written bag, built in one place. Imports no ROS."""
