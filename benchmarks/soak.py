"""Loops a rendered scene through both nodes faster than they can follow, with all outputs on.

    .venv-robot/bin/python benchmarks/soak.py

Each row is one stretch of the run, after which time rewinds as in a looping bag. Memory is
resident, with the part that is the process's own, and not shared libraries or DDS, in brackets.
"""

import argparse
import sys

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PolygonInstanceStamped
from sensor_msgs.msg import Image
from visualization_msgs.msg import MarkerArray

from contour_tracker_ros import scenes
from footage import print_table
from live_camera import (
    NODES,
    Delivery,
    add_transport_arguments,
    as_messages,
    live_camera,
    megabytes,
    to_and_fro,
)

STRETCHES = 10
OUTPUTS = {
    **dict.fromkeys(["regions", "shapes", "overlay", "shape_memory/image"], Image),
    "contours": PolygonInstanceStamped,
    "shape_memory": DiagnosticArray,
    "markers": MarkerArray,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=10.0)
    parser.add_argument("--rate", type=float, default=60.0, help="frames a second (default 60)")
    add_transport_arguments(parser)
    arguments = parser.parse_args()
    film = as_messages(shot.image for shot in scenes.render("demo", (640, 480)))
    minutes = arguments.minutes / STRETCHES
    count, rows = max(round(60 * minutes * arguments.rate), 1), []
    with live_camera(arguments) as camera:
        for topic, kind in OUTPUTS.items():
            camera.probe.create_subscription(kind, topic, lambda _: None, 1, raw=True)
        for stretch in range(1, STRETCHES + 1):
            frames = ((to_and_fro(film, index), index / scenes.FPS) for index in range(count))
            delivery = camera.play(frames, arguments.rate)
            memory = [
                f"{megabytes(node, 'VmRSS'):.0f} ({megabytes(node, 'RssAnon'):.0f})"
                for node in camera.nodes
            ]
            rows.append([f"{stretch * minutes:.3g}", *delivery.cells(), *memory])
            print(*rows[-1], file=sys.stderr)
    print_table(["minute", *Delivery.COLUMNS, *(f"{name} MB" for name in NODES)], rows)


if __name__ == "__main__":
    main()
