"""Make the README's picture: the demo scene, tracked with depth and poses on the defaults.

python benchmarks/readme_picture.py
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from contour_tracker_ros import Camera, ContourTracker, draw_overlay, scenes

FRAMES = 46, 106  # a walker half behind the pillar, and all three in the open
GAP = 8  # px


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs/demo.jpg")
    out = parser.parse_args().out
    tracker, overlays = ContourTracker(), []
    for index, shot in enumerate(scenes.render("demo", frames=FRAMES[-1] + 1)):
        result = tracker.update(
            shot.image, shot.stamp, camera=Camera(shot.matrix), depth=shot.depth, pose=shot.pose
        )
        if index in FRAMES:
            overlays.append(draw_overlay(shot.image, result))
    first, second = overlays
    picture = np.hstack([first, np.full((len(first), GAP, 3), 255, np.uint8), second])
    out.write_bytes(cv2.imencode(out.suffix, picture)[1].tobytes())


if __name__ == "__main__":
    main()
