"""In a crowd, tracks take turns to be measured, so that a frame's time stays bounded."""

import math
from collections.abc import Sequence

import numpy as np

from contour_tracker_ros.geometry.transforms import mapped
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.tracks.track import TrackedObject
from contour_tracker_ros.vision import flow

FEWEST = 2  # tracks that are measured in every frame
PERIOD = 0.11  # s within which every track is measured
POINTS = 24


def carried_steps(
    scene: SceneMotion, tracks: Sequence[TrackedObject]
) -> dict[TrackedObject, np.ndarray]:
    """The step of each track that only moves along in this frame. The others are measured."""
    seconds = scene.frame.step
    spare = len(tracks) - max(FEWEST, math.ceil(len(tracks) * seconds / PERIOD))
    steady = [
        each
        for each in tracks
        if each.life.published
        and each.settled
        and each.whole is each.visible
        and each.carried_for + 2 * seconds < PERIOD
    ]
    chosen = sorted(steady, key=lambda each: each.carried_for)[: max(spare, 0)]
    return {each: _step(scene, each) for each in chosen}


def _step(scene: SceneMotion, track: TrackedObject) -> np.ndarray:
    assert scene.previous
    shape, grid = track.visible, scene.frame.grid
    inner = np.flatnonzero(shape.phi > shape.phi.max() / 3)
    cells = np.divmod(inner[:: len(inner) // POINTS + 1], shape.window.width)
    points = mapped(grid.from_input @ shape.window.to_input, np.column_stack(cells[::-1]))
    return flow.common_step(scene.previous.pyramid, scene.frame.pyramid, points) * grid.scale
