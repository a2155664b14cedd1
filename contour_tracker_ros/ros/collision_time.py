"""An example of reading `objects`: the seconds until the robot would first touch a mover.

The robot and the movers are discs on the floor that keep their velocities. The answer is infinite
if none is on a collision course. It is 0 when the node cannot tell, so that never reads as clear.
"""

import math
from contextlib import suppress

import numpy as np
import rclpy
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float32, Header

PERIOD = 0.1  # s between answers
TIMEOUT = 0.5  # s after which a message is too old to act on


def time_to_touch(offset: np.ndarray, velocity: np.ndarray, reach: float) -> float:
    """When a point at `offset` first comes within `reach` of the origin."""
    excess, closing = offset @ offset - reach**2, -offset @ velocity
    discriminant = closing**2 - excess * (velocity @ velocity)
    if excess <= 0 or math.isnan(discriminant):
        return 0.0
    if closing <= 0 or discriminant < 0:  # it moves away, or passes by
        return math.inf
    return float(excess / (closing + math.sqrt(discriminant)))


def time_to_collision(movers: np.ndarray, robot: Odometry, radius: float, lag: float) -> float:
    """The movers were seen `lag` seconds before the odometry, and are in its frame."""
    pose, twist = robot.pose.pose, robot.twist.twist.linear
    yaw = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
    turn = np.array([[math.cos(yaw), -math.sin(yaw)], [math.sin(yaw), math.cos(yaw)]])
    own_velocity = turn @ (twist.x, twist.y)  # a twist is along the robot's own axes

    soonest = math.inf
    for mover in movers:
        velocity = np.array([mover["vx"], mover["vy"]])
        offset = lag * velocity + (mover["x"] - pose.position.x, mover["y"] - pose.position.y)
        reach = radius + max(mover["size_x"], mover["size_y"]) / 2
        soonest = min(soonest, time_to_touch(offset, velocity - own_velocity, reach))
    return soonest


class CollisionTime(Node):
    def __init__(self) -> None:
        super().__init__("collision_time")
        self.radius = self.declare_parameter("robot_radius", 0.3).value
        self.objects, self.odometry = PointCloud2(), Odometry()
        self.create_subscription(PointCloud2, "objects", self.on_objects, 1)
        self.create_subscription(Odometry, "odom", self.on_odometry, qos_profile_sensor_data)
        publisher = self.create_publisher(Float32, "collision_time", 1)
        # On a timer, because a blind tracker publishes nothing.
        self.create_timer(PERIOD, lambda: publisher.publish(Float32(data=self.answer())))

    def on_objects(self, message: PointCloud2) -> None:
        self.objects = message

    def on_odometry(self, message: Odometry) -> None:
        self.odometry = message

    def answer(self) -> float:
        seen, driven = self.objects.header, self.odometry.header
        if abs(self.age(seen)) > TIMEOUT:
            return self.unknown("no recent objects")
        if abs(self.age(driven)) > TIMEOUT:
            return self.unknown("no recent odometry")
        if seen.frame_id != driven.frame_id:  # without a pose, they are in the camera's frame
            return self.unknown(f"the objects are in {seen.frame_id}, not in {driven.frame_id}")

        from sensor_msgs_py.point_cloud2 import read_points  # here, so the rest is tested without

        lag = self.age(seen) - self.age(driven)
        return time_to_collision(read_points(self.objects), self.odometry, self.radius, lag)

    def age(self, header: Header) -> float:
        if not header.frame_id:  # nothing has come yet
            return math.inf
        return (self.get_clock().now() - Time.from_msg(header.stamp)).nanoseconds / 1e9

    def unknown(self, reason: str) -> float:
        self.get_logger().warning(reason, throttle_duration_sec=5.0)
        return 0.0


def main() -> None:
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(CollisionTime())
    rclpy.try_shutdown()
