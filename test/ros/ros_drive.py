"""The demo scene as a robot's drivers publish it, and what the nodes make of it."""

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image, PointCloud2
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from contour_tracker_ros import scenes
from contour_tracker_ros.io.messages.decoding import decode_labels, seconds
from live_rig import Robot, wait_until
from ros_bench import NODES, header_of, raw, xyz

SIZE, FPS = (480, 270), 15
LAP = 20.0  # s between the starts of two drives
OUTPUTS = {
    **dict.fromkeys(["masks", "static_mask", "static_depth", "regions"], Image),
    **dict.fromkeys(["objects", "points", "predicted_points", "features"], PointCloud2),
    "detections": Detection2DArray,
    "detections_3d": Detection3DArray,
    "motions": Odometry,
    "target": PoseStamped,
    "markers": MarkerArray,
}
METRIC = (
    "detections_3d",
    "points",
    "motions",
    "target",
    "objects",
    "predicted_points",
    "static_depth",
)
ONCOMING, CROSSING = 1, 2  # the scene's actors; the second passes behind a pillar
SETTLED = 8  # frames after which seeded tracks have a steady range


class Drive:
    """Shows the scene frame by frame, each once both nodes are done with the last."""

    def __init__(self, bench):
        self.bench, self.robot = bench, Robot(bench.probe)
        self.shots = list(scenes.render("demo", SIZE, fps=FPS))
        self.ticks = np.arange(round(self.shots[-1].stamp * Robot.TF_RATE) + 2) / Robot.TF_RATE
        self.poses = scenes.poses(self.ticks.tolist())
        self.start = 0.0
        self.heard = {
            name: bench.probe.listen(name, OUTPUTS[name], self._number) for name in OUTPUTS
        }

    def _number(self, message):
        when = seconds(header_of(message).stamp) - Robot.EPOCH
        return round((when - self.start) * FPS), message

    def restart(self):
        for node in NODES:
            self.bench.reset(node)
        self.start += LAP
        for heard in self.heard.values():
            heard.clear()

    def time(self, index):
        return self.start + index / FPS

    def odometry(self, index, jump=0.0):
        """The transforms since the last frame, up to the first after this one."""
        first, last = np.searchsorted(self.ticks, [(index - 1) / FPS, index / FPS])
        shift = np.eye(4)
        shift[1, 3] = jump
        return [
            self.robot.odometry(self.start + self.ticks[tick], shift @ self.poses[tick])
            for tick in range(first + (index > 0), last + 1)
        ]

    def depth(self, index):
        return self.robot.depth(self.shots[index], self.time(index))

    def picture(self, index):
        return self.robot.picture(self.shots[index], self.time(index))

    def show(self, index, **instead):
        parts = {name: getattr(self, name)(index) for name in ("odometry", "depth", "picture")}
        self.robot.publish(each for part in (parts | instead).values() for each in part)
        for topic in "regions", "masks", "markers":
            wait_until(
                lambda topic=topic: self.about(topic, index), f"{topic} of frame {index}", 60
            )

    def settle(self):
        """Starts a track on each mover, and makes the oncoming one the target."""
        seed = raw(self.shots[1].visible, "mono8")
        seed.header = self.robot.header(self.time(1))
        self.bench.send("seed", seed)
        for index in range(SETTLED):
            self.show(index)
        assert self.bench.set(target_id=self.track_on(ONCOMING, SETTLED - 1)).successful

    def about(self, topic, *indices):
        return [message for index, message in self.heard[topic][:] if index in indices]

    def await_about(self, topic, index):
        return wait_until(lambda: self.about(topic, index), f"{topic} of frame {index}", 30)[0]

    def track_on(self, actor, index):
        """The id that covers most of the actor, or 0."""
        labels = decode_labels(self.about("masks", index)[0])[self.shots[index].visible == actor]
        return int(np.bincount(labels, minlength=1).argmax())

    def errors(self, actor, indices, jump=0.0):
        """A row for each frame with the actor's motion: the errors in metres, and in m/s."""
        count = len(self.await_about("detections_3d", indices[-1]).detections)
        wait_until(lambda: len(self.about("motions", indices[-1])) == count, "the last motions", 30)
        rows = []
        for index in indices:
            shot, name = self.shots[index], f"track_{self.track_on(actor, index)}"
            for motion in self.about("motions", index):
                if motion.child_frame_id == name:
                    assert motion.header.frame_id == "odom"
                    place = shot.places[actor - 1] + (0, jump, 0) - xyz(motion.pose.pose.position)
                    speed = shot.velocities[actor - 1] - xyz(motion.twist.twist.linear)
                    rows.append(np.linalg.norm([place, speed], axis=1))
        return np.reshape(rows, (-1, 2))

    def fault(self, subject):
        status = self.bench.diagnosis(lambda status: subject in status.message)
        assert status.level != DiagnosticStatus.OK
        return status.message
