"""Streams a rendered scene through both nodes: delivery, latency and peak memory.

.venv-robot/bin/python benchmarks/live_stream.py
"""

import argparse

from contour_tracker_ros import scenes
from footage import print_table
from live_camera import (
    Delivery,
    add_transport_arguments,
    as_messages,
    live_camera,
    megabytes,
    to_and_fro,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scene", choices=scenes.NAMES, default="demo")
    parser.add_argument("--size", type=int, nargs=2, default=(640, 480), metavar=("W", "H"))
    parser.add_argument("--rate", type=float, default=30.0, help="frames a second (default 30)")
    parser.add_argument("--seconds", type=float, default=30.0)
    add_transport_arguments(parser)
    arguments = parser.parse_args()
    film = as_messages(shot.image for shot in scenes.render(arguments.scene, tuple(arguments.size)))
    count = max(round(arguments.seconds * arguments.rate), 1)
    with live_camera(arguments) as camera:
        frames = ((to_and_fro(film, index), index / scenes.FPS) for index in range(count))
        delivery = camera.play(frames, arguments.rate)
        peaks = {f"{node.name} MB": f"{megabytes(node, 'VmHWM'):.0f}" for node in camera.nodes}
    stream = f"{arguments.size[0]}x{arguments.size[1]} at {arguments.rate:g} Hz"
    print_table(
        ["stream", *Delivery.COLUMNS, *peaks], [[stream, *delivery.cells(), *peaks.values()]]
    )


if __name__ == "__main__":
    main()
