"""Times both nodes from their start to the first mask, with a camera already running.

    .venv-robot/bin/python benchmarks/live_start.py

The first start is cold, with an empty cache of kernels; the others are warm. All use the Fast DDS
profile in config/.
"""

import argparse
import os
import tempfile
import time

from sensor_msgs.msg import Image

from contour_tracker_ros import scenes
from footage import print_table
from live_camera import NAMESPACE, NODES, as_messages
from live_rig import LARGE_IMAGES_PROFILE, NodeProcess, Probe, private_ros, wait_until

WARM_STARTS = 3


def start(frame: Image, namespace: str) -> list[str]:
    with Probe(namespace) as probe:
        camera = probe.advertise("image", Image)
        probe.create_timer(1 / scenes.FPS, lambda: camera.publish(frame))
        arrivals = [
            probe.listen(t, Image, lambda _: time.monotonic()) for t in ("regions", "masks")
        ]
        began = time.monotonic()
        with NodeProcess(NODES[0], namespace), NodeProcess(NODES[1], namespace) as tracker:
            wait_until(lambda: all(arrivals), "the first results")
            announced = "yes" if "compiling" in tracker.log.lower() else "no"
    return [*(f"{times[0] - began:.1f}" for times in arrivals), announced]


def main() -> None:
    argparse.ArgumentParser(description=__doc__.splitlines()[0]).parse_args()
    [frame] = as_messages(shot.image for shot in scenes.render("demo", (640, 480), frames=1))
    with private_ros(LARGE_IMAGES_PROFILE), tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        kinds = ["cold"] + ["warm"] * WARM_STARTS
        rows = [[kind, *start(frame, f"{NAMESPACE}_{n}")] for n, kind in enumerate(kinds)]
    print_table(["start", "s to first regions", "s to first mask", "says it compiles"], rows)


if __name__ == "__main__":
    main()
