"""A camera that feeds both nodes at a steady rate, and times the masks that come back."""

import argparse
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from contour_tracker_ros.ros import messages
from live_rig import LARGE_IMAGES_PROFILE, NodeProcess, Probe, private_ros, wait_until

NAMESPACE = "/benchmark"
NODES = "bootstrap_node", "tracker_node"
FIRST_STAMP = 1000.0  # s; not zero, which means unstamped
DRAIN = 1.0  # s for the last masks to arrive


@dataclass(frozen=True)
class Delivery:
    sent: int
    latencies: dict[int, float]  # s from publishing a frame to hearing its mask, by frame
    masks: dict[int, Image]

    COLUMNS = ("delivered", "median ms", "95% ms", "worst ms")

    def cells(self) -> list[str]:
        latencies = np.percentile(list(self.latencies.values()) or [np.nan], [50, 95, 100])
        return [f"{len(self.latencies) / self.sent:.1%}", *(f"{1000 * s:.0f}" for s in latencies)]


def add_transport_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--large-images", action="store_true", help="use the Fast DDS profile in config/"
    )
    parser.add_argument("--best-effort", action="store_true", help="the camera's reliability")


def as_messages(images: Iterable[np.ndarray]) -> list[Image]:
    return [messages.image(image, Header()) for image in images]


def to_and_fro(frames: Sequence[Image], index: int) -> Image:
    """A short film that runs forwards and backwards for ever, so that nothing jumps."""
    last = len(frames) - 1
    return frames[last - abs(index % (2 * last) - last)]


def megabytes(node: NodeProcess, field: str) -> float:
    """A figure of Linux's /proc/PID/status."""
    status = Path(f"/proc/{node.process.pid}/status").read_text().split()
    return int(status[status.index(f"{field}:") + 1]) * 1024 / 1e6


class LiveCamera:
    def __init__(self, probe: Probe, nodes: list[NodeProcess], reliable: bool) -> None:
        self.probe, self.nodes = probe, nodes
        self.publisher = probe.advertise("image", Image, reliable)
        self._keep_masks = False
        self._heard = probe.listen("masks", Image, self._note)

    def play(
        self,
        frames: Iterable[tuple[Image, float]],
        rate: float,
        keep_masks: bool = False,
        drain: float = DRAIN,
    ) -> Delivery:
        """Publishes each frame with its stamp in seconds, at `rate` frames a second."""
        self._keep_masks = keep_masks
        self._heard.clear()
        began, sent = time.monotonic(), {}
        for index, (frame, stamp) in enumerate(frames):
            frame.header.stamp = messages.time_of(round((FIRST_STAMP + stamp) * 1e9))
            frame.header.frame_id = f"{began}/{index}"
            time.sleep(max(began + index / rate - time.monotonic(), 0))
            sent[frame.header.frame_id] = index, time.monotonic()
            self.publisher.publish(frame)
        time.sleep(drain)
        heard = [(*sent[name], when, mask) for name, when, mask in self._heard[:] if name in sent]
        latencies = {index: when - start for index, start, when, _ in heard}
        return Delivery(len(sent), latencies, {index: mask for index, *_, mask in heard if mask})

    def reset(self) -> None:
        for node in self.nodes:
            self.probe.call(f"{node.name}/reset", Trigger)

    def _note(self, mask: Image) -> tuple[str, float, Image | None]:
        return mask.header.frame_id, time.monotonic(), mask if self._keep_masks else None


@contextmanager
def live_camera(arguments: argparse.Namespace) -> Iterator[LiveCamera]:
    """With both nodes running and listening."""
    with (
        private_ros(LARGE_IMAGES_PROFILE if arguments.large_images else None),
        Probe(NAMESPACE) as probe,
        NodeProcess(NODES[0], NAMESPACE) as bootstrapper,
        NodeProcess(NODES[1], NAMESPACE) as tracker,
    ):
        camera = LiveCamera(probe, [bootstrapper, tracker], not arguments.best_effort)
        for node in camera.nodes:
            node.await_log("ready for images")
        probe.await_readers(camera.publisher, len(NODES))
        wait_until(lambda: probe.count_publishers("masks"), "the masks' publisher")
        time.sleep(DRAIN)  # for the other side of each match
        yield camera
