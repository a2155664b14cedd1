"""The parameters that only the nodes have, described like the settings. Imports no ROS."""

from dataclasses import dataclass, fields

from contour_tracker_ros.settings import described


@dataclass(frozen=True)
class Options:
    """Checked on construction: a bad value raises ValueError with its name and the reason."""

    def __post_init__(self) -> None:
        for each in fields(self):
            value, kind = getattr(self, each.name), type(each.default)
            if type(value) is not kind and (type(value), kind) != (int, float):
                raise ValueError(f"{each.name} must be of type {kind.__name__}, not {value!r}")
            limits = each.metadata["description"].limits
            if limits and not limits[0] <= value <= limits[1]:
                raise ValueError(
                    f"{each.name} must be from {limits[0]} to {limits[1]}, not {value}"
                )


@dataclass(frozen=True)
class BootstrapOptions(Options):
    publish_clouds: bool = described(
        False, "Publish `features` and `points`, which needs sensor_msgs_py.", live=False
    )


@dataclass(frozen=True)
class TrackerOptions(BootstrapOptions):
    depth_tolerance: float = described(
        0.02, "How far a depth image's stamp may be from its frame's.", unit="s", limits=(0, 1)
    )
    nominal_depth: float = described(
        2.0, "Where a marker stands until its object's depth is known.", unit="m", limits=(0.1, 100)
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
    fps: float = described(
        30.0, "The frame rate of a folder of images.", unit="Hz", limits=(0.01, 1000), live=False
    )
    speed: float = described(1.0, "Playback speed; 1 is real time.", limits=(0.01, 100))
    loop: bool = described(False, "Rewind at the end instead of exiting.")
    publish_clock: bool = described(False, "Publish each frame's stamp on `/clock`.", live=False)
    frame_id: str = described("", "Replaces the input's frame id, if not empty.", live=False)
    wait_for_subscribers: int = described(
        0, "Reliable subscribers to wait for before the first frame.", limits=(0, 100), live=False
    )


NODE_OPTION_NAMES = frozenset(
    [each.name for options in (TrackerOptions, PlayerOptions) for each in fields(options)]
    + ["use_sim_time", "start_type_description_service"]  # every ROS node has these
)
