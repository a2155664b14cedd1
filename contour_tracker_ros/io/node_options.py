"""The nodes' parameters besides the settings, described like those.

They are kept outside `ros`, since the command line reads the nodes' parameter files too.
"""

from dataclasses import dataclass, fields
from typing import Any

from contour_tracker_ros.geometry.camera_frame import AXES_CHOICES
from contour_tracker_ros.io.messages.calibration import RECTIFIED_CHOICES
from contour_tracker_ros.io.messages.static_mask import MARGIN
from contour_tracker_ros.io.sensors import OFF
from contour_tracker_ros.settings import check_fields, described


@dataclass(frozen=True)
class Options:
    """What the nodes, the player and `track` are told about sensors. Checked on construction."""

    fixed_frame: str = described(
        "odom", "The TF frame that positions are given in. Empty turns poses off.", live=False
    )
    rectified: str = described(
        "auto",
        "Whether the images are rectified; `auto` looks for `rect` in the topic's name.",
        choices=RECTIFIED_CHOICES,
        live=False,
    )
    cropped: bool = described(
        False, "The images are a crop, so their principal point may be far off centre.", live=False
    )
    optical_frame: str = described(
        "", "The camera's frame on TF, if its images name another.", live=False
    )
    camera_axes: str = described(
        "auto", "Those of that frame; a body has x ahead.", choices=AXES_CHOICES, live=False
    )
    depth_scale: float = described(
        0.0, "The depth's values in a metre; 0 is the usual unit.", limits=(0, 1e6), live=False
    )
    depth_tolerance: float = described(
        -1.0, "From depth's stamp to its frame's; -1 is half a frame.", unit="s", limits=(-1, 1)
    )

    def __post_init__(self) -> None:
        if isinstance(self.rectified, bool):  # what YAML makes of a bare true or false
            object.__setattr__(self, "rectified", str(self.rectified).lower())
        check_fields(self)

    def for_input(self, is_bag: bool, has_depth: bool) -> dict[str, Any]:
        """Those for `open_source` that are not the defaults, and that mean something there."""
        applies = {
            "fixed_frame": is_bag,
            "optical_frame": is_bag,
            "depth_scale": is_bag or has_depth,
        }
        changed = {n: v for n, v in vars(self).items() if v != vars(Options).get(n, v)}
        return {n: OFF if v == "" else v for n, v in changed.items() if applies.get(n, True)}


@dataclass(frozen=True)
class CameraOptions(Options):
    sensor_timeout: float = described(
        0.05,
        "The longest that a frame waits for its pose, or for ranges whose lag is not known yet.",
        unit="s",
        limits=(0, 1),
    )
    max_depth_delay: float = described(
        0.5,
        "The longest that a frame waits for depth, a cloud or a scan that is regularly late.",
        unit="s",
        limits=(0, 2),
    )
    max_latency: float = described(
        0.3,
        "The time from a frame's arrival to its last output, beyond which it counts as late.",
        unit="s",
        limits=(0, 60),
    )
    publish_clouds: bool = described(
        True, "Offer `features`, `points` and `predicted_points`.", live=False
    )
    autostart: bool = described(
        True, "Configure and activate at the start, without a lifecycle manager.", live=False
    )


@dataclass(frozen=True)
class TrackerOptions(CameraOptions):
    target_id: int = described(
        0, "The track that `target` follows; 0 is none. A click sets it.", limits=(0, 65535)
    )
    prediction_time: float = described(
        1.0, "How far `predicted_points` looks ahead.", unit="s", limits=(0, 10)
    )
    static_margin: int = described(
        MARGIN,
        "The margin round each mover in `static_mask` and `static_depth`.",
        unit="px",
        limits=(0, 500),
    )
    nominal_depth: float = described(
        2.0, "Where a marker stands while its object has no range.", unit="m", limits=(0.1, 100)
    )
    nominal_field_of_view: float = described(
        60.0,
        "The horizontal field of view that markers assume without a calibration.",
        unit="degrees",
        limits=(1, 170),
    )


@dataclass(frozen=True)
class PlayerOptions(Options):
    input: str = described(
        "", "A video, a folder of images or a bag. Empty plays the demo scene.", live=False
    )
    input_topic: str = described("", "The bag's image topic, if it has several.", live=False)
    input_depth: str = described(
        "", "The bag's depth topic, a folder of depth images, or `none`.", live=False
    )
    input_cloud: str = described("", "The bag's PointCloud2 topic, for ranges.", live=False)
    input_scan: str = described("", "The bag's LaserScan topic, for ranges.", live=False)
    input_camera_info: str = described("", "The bag's CameraInfo topic, or `none`.", live=False)
    input_camera: str = described("", "A calibration file of camera_calibration.", live=False)
    input_poses: str = described("", "A file of TUM or KITTI poses.", live=False)
    fps: float = described(
        0.0,
        "The rate of frames that have no times; 0 means 30, unless there are depth or poses.",
        unit="Hz",
        limits=(0, 1000),
        live=False,
    )
    speed: float = described(1.0, "Playback speed; 1 is real time.", limits=(0.01, 100))
    loop: bool = described(False, "Rewind at the end instead of exiting.")
    publish_clock: bool = described(False, "Publish each frame's stamp on `/clock`.", live=False)
    frame_id: str = described("", "Replaces the input's frame id, if not empty.", live=False)
    wait_for_subscribers: int = described(
        0, "Reliable subscribers to wait for before the first frame.", limits=(0, 100), live=False
    )


ROS_PARAMETERS = frozenset({"use_sim_time", "start_type_description_service"})  # of every node
NODE_OPTION_NAMES = ROS_PARAMETERS | {
    each.name for options in (TrackerOptions, PlayerOptions) for each in fields(options)
}
