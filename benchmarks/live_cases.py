"""The streams that live.py plays to the nodes."""

import array
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PolygonInstanceStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose
from visualization_msgs.msg import MarkerArray

from contour_tracker_ros import Camera, scenes
from contour_tracker_ros.geometry.transform_buffer import TransformBuffer
from contour_tracker_ros.io.run.records import label_boxes
from contour_tracker_ros.ros.outputs.messages import messages
from live_rig import Robot

SIZE = 640, 480
WIDEST_DEPTH = 1280  # px; larger images are enlarged from this width, and their depth is not
LARGE_FILM = 30  # frames of such images, which all stay in memory
DEPTH_FRAME, DEPTH_MARGIN = "camera_depth_optical_frame", 104  # px, which make 640 into 848
DEPTH_HEADER = bytes(12)  # of compressedDepth; millimetres need none of its values
FEW_OUTPUTS = {"points": PointCloud2, "motions": Odometry}  # beside masks and the detections
ALL_OUTPUTS = {
    **FEW_OUTPUTS,
    **dict.fromkeys(["regions", "shapes", "overlay", "shape_memory/image", "static_mask"], Image),
    "features": PointCloud2,
    "markers": MarkerArray,
    "contours": PolygonInstanceStamped,
    "shape_memory": DiagnosticArray,
}


@dataclass(frozen=True)
class Case:
    split: bool = False
    all_outputs: bool = False
    size: tuple[int, int] = SIZE
    walkers: int = 0  # in place of the demo scene
    unaligned: bool = False
    compressed: bool = False
    boxes: int = 0  # on `prompts` in every frame
    joints: int = 0  # transforms off the camera's chain, at 200 Hz

    @property
    def has_large_outputs(self) -> bool:
        return self.all_outputs or self.size > SIZE

    @property
    def executables(self) -> list[str]:
        return ["bootstrap_node", "tracker_node"] if self.split else ["pipeline_node"]


CASES = {
    "plain": Case(),
    "split": Case(split=True),
    "outputs": Case(all_outputs=True),
    "split-outputs": Case(split=True, all_outputs=True),
    "unaligned": Case(unaligned=True),
    "compressed": Case(compressed=True),
    "boxes": Case(boxes=20),
    "busy-tf": Case(joints=60),
    "walkers": Case(size=(854, 480), walkers=10),
    "walkers-outputs": Case(size=(854, 480), walkers=10, all_outputs=True),
    **{
        f"{width}x{height}": Case(size=(width, height))
        for width, height in [(320, 240), (1280, 720), (1920, 1080), (3840, 2160)]
    },
    "1920x1080-outputs": Case(size=(1920, 1080), all_outputs=True),
}


class Messages(NamedTuple):
    """Of one frame, each with its topic."""

    picture: list[tuple[str, Any]]
    depth: list[tuple[str, Any]]
    boxes: list[tuple[str, Any]]


class Film:
    """A case's scene, which runs forwards and backwards for ever."""

    def __init__(self, case: Case) -> None:
        scale = min(WIDEST_DEPTH / case.size[0], 1)
        size = round(case.size[0] * scale), round(case.size[1] * scale)
        self.shots = _shots(size, case.walkers)[: LARGE_FILM if scale < 1 else None]
        self._frames = [_messages(case, shot) for shot in self.shots]
        self._poses = TransformBuffer(history=np.inf)
        for shot in self.shots:
            turn = messages.quaternion(shot.pose[:3, :3])
            rotation = turn.x, turn.y, turn.z, turn.w
            self._poses.add("odom", "camera", shot.pose[:3, 3], rotation, shot.stamp)

    def pose(self, when: float) -> np.ndarray:
        return self._poses.lookup("odom", "camera", self._scene_time(when))

    def frame(self, when: float) -> Messages:
        frame = self._frames[round(self._scene_time(when) * scenes.FPS)]
        for _, message in *frame.picture, *frame.depth, *frame.boxes:
            message.header.stamp = Robot.header(when).stamp
        return frame

    def _scene_time(self, when: float) -> float:
        end = self.shots[-1].stamp
        return end - abs(when % (2 * end) - end)


@lru_cache(maxsize=1)
def _shots(size: tuple[int, int], walkers: int) -> list[scenes.Shot]:
    return list(scenes.crowd(walkers, size) if walkers else scenes.render(size=size))


def _messages(case: Case, shot: scenes.Shot) -> Messages:
    zoom = case.size[0] / shot.image.shape[1]
    matrix = Camera(shot.matrix).resized(zoom, zoom).matrix
    enlarged = replace(shot, image=cv2.resize(shot.image, case.size), matrix=matrix)
    picture, depth = Robot.picture(enlarged, 0), Robot.depth(shot, 0)
    if case.unaligned:
        values, wider = (
            np.pad(shot.depth, ((0, 0), (DEPTH_MARGIN,) * 2), "edge"),
            shot.matrix.copy(),
        )
        wider[0, 2] += DEPTH_MARGIN
        header = Robot.header(0, DEPTH_FRAME)
        info = messages.camera_info(Camera(wider), values.shape[::-1], header)
        depth = [(depth[0][0], info), (Robot.DEPTH, messages.depth(values, header))]
    if case.compressed:
        jpeg, png = cv2.imencode(".jpg", enlarged.image)[1], cv2.imencode(".png", shot.depth)[1]
        picture[1] = Robot.IMAGE, _compressed("jpeg", jpeg.tobytes())
        depth[1] = Robot.DEPTH, _compressed("16UC1; compressedDepth", DEPTH_HEADER + png.tobytes())
    boxes = Detection2DArray(detections=list(_detections(shot.visible))[: case.boxes])
    return Messages(picture, depth, [("prompts", boxes)] if case.boxes else [])


def _compressed(kind: str, data: bytes) -> CompressedImage:
    return CompressedImage(header=Robot.header(0), format=kind, data=array.array("B", data))


def _detections(labels: np.ndarray) -> Iterator[Detection2D]:
    """The movers' boxes, and then 20 on whatever is there."""
    step_x, step_y = labels.shape[1] / 5, labels.shape[0] / 4
    grid = [(x * step_x, y * step_y, step_x / 2, step_y / 2) for y, x in np.ndindex(4, 5)]
    for left, top, width, height in *label_boxes(labels).values(), *grid:
        detection = Detection2D(results=[ObjectHypothesisWithPose()])
        centre = detection.bbox.center.position
        centre.x, centre.y = left + width / 2, top + height / 2
        detection.bbox.size_x, detection.bbox.size_y = float(width), float(height)
        yield detection
