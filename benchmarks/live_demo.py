"""Runs the player and both nodes as three processes, and saves the overlay that they publish.

    .venv-robot/bin/python benchmarks/live_demo.py --out DIR [--input CLIP]

This is `demo.launch.xml` for a machine with neither `ros2 launch` nor RViz.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import cv2
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image

from contour_tracker_ros import scenes
from contour_tracker_ros.io.decoding import decode_image
from footage import prepare_process
from live_camera import DRAIN
from live_rig import NodeProcess, Probe, private_ros

NAMESPACE = "/contour_tracker"
SPEED = 0.5  # of real time, which leaves a small machine room for the overlay


class Film:
    """Writes overlays as they arrive."""

    def __init__(self, path: Path) -> None:
        self.path, self.video = path, cv2.VideoWriter()

    def add(self, overlay: Image) -> None:
        if not self.video.isOpened():
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            self.video.open(str(self.path), codec, scenes.FPS, (overlay.width, overlay.height))
        self.video.write(decode_image(overlay))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, required=True, help="a folder for overlay.mp4")
    parser.add_argument("--input", default="", help="a video, folder or bag (default: the demo)")
    arguments = parser.parse_args()
    film = Film(arguments.out / "overlay.mp4")
    if film.path.exists():
        sys.exit(f"{film.path} exists already")
    arguments.out.mkdir(parents=True, exist_ok=True)
    prepare_process()
    clip = json.dumps(arguments.input, ensure_ascii=False)  # quoted, since ROS reads it as YAML
    playing = ["-p", f"input:={clip}", "-p", f"speed:={SPEED}", "-p", "wait_for_subscribers:=2"]
    print("starting player_node, bootstrap_node and tracker_node", flush=True)
    with private_ros(), Probe(NAMESPACE) as probe:
        probe.listen("overlay", Image, film.add)
        frames = probe.listen("shape_memory", DiagnosticArray, lambda m: [s.name for s in m.status])
        with (
            NodeProcess("bootstrap_node", NAMESPACE) as bootstrapper,
            NodeProcess("tracker_node", NAMESPACE) as tracker,
        ):
            for node in bootstrapper, tracker:
                node.await_log("ready for images")
            with NodeProcess("player_node", NAMESPACE, playing) as player:
                if player.process.wait():
                    sys.exit("the player failed")
                print(player.log.splitlines()[-1])
            time.sleep(DRAIN)
    film.video.release()
    if not frames:
        sys.exit("the tracker published nothing")
    print(f"the tracker published {len(frames)} results")
    for name in dict.fromkeys(name for names in frames for name in names):
        print(f"  {name}: in {sum(name in names for names in frames)} of them")
    print(f"the overlay is in {film.path}")


if __name__ == "__main__":
    main()
