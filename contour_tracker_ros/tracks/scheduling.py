"""In a crowd, tracks take turns to be measured, so that a frame's time stays bounded."""

import math
from collections.abc import Sequence

from contour_tracker_ros.tracks.track import TrackedObject

FEWEST = 3  # tracks that are measured in every frame
PERIOD = 0.07  # s within which every track is measured


def resting(tracks: Sequence[TrackedObject], seconds: float) -> list[TrackedObject]:
    """The tracks whose outlines the flow merely carries through a frame that lasts so long."""
    spare = len(tracks) - max(FEWEST, math.ceil(len(tracks) * seconds / PERIOD))
    steady = [
        each
        for each in tracks
        if each.life.published
        and each.settled
        and each.whole is each.visible  # nothing of it is hidden
        and not each.life.absent_for  # only measurements can tell whether that lasts
        and each.carried_for + 2 * seconds < PERIOD
    ]
    return sorted(steady, key=lambda each: each.carried_for)[: max(spare, 0)]
