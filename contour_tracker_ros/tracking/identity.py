"""Hand out ids, and give an object that comes back its old one."""

from collections.abc import Iterable

from contour_tracker_ros.tracking.shape_memory import normalised
from contour_tracker_ros.tracking.target import Target

LAST_ID = 65535
SAME_COLOURS = 0.75  # Bhattacharyya coefficient
SAME_SHAPE = 0.55  # Dice with the best remembered shape, facing either way
MOST_DEPARTED = 32


class Identities:
    def __init__(self) -> None:
        self._last_id = 0
        self.departed: list[Target] = []

    def new_id(self, living: Iterable[Target]) -> int:
        taken = {each.id for each in (*living, *self.departed)}
        while True:
            self._last_id = self._last_id % LAST_ID + 1
            if self._last_id not in taken:
                return self._last_id

    def remember(self, target: Target) -> None:
        target.hidden_for = 0.0
        self.departed = [*self.departed, target][-MOST_DEPARTED:]

    def age(self, seconds: float, timeout: float) -> None:
        for target in self.departed:
            target.hidden_for += seconds
        self.departed = [each for each in self.departed if each.hidden_for <= timeout]

    def recognise(self, newcomer: Target, hidden: list[Target]) -> Target | None:
        """The hidden or departed target that the newcomer is, if any."""
        likeness = {each: resemblance(each, newcomer) for each in (*hidden, *self.departed)}
        best = max(likeness, key=likeness.__getitem__, default=None)
        if best is None or likeness[best] < SAME_COLOURS:
            return None
        self.departed = [each for each in self.departed if each is not best]
        return best


def resemblance(known: Target, newcomer: Target) -> float:
    """The likeness of their colours, or 0 if the newcomer has a shape that the other never had."""
    # What emerges from behind something, or at the image's edge, shows only a part.
    if newcomer.visible.size > 0.8 * known.size:
        shape = normalised(newcomer.visible)
        recalled = [known.memory.recall(each) for each in (shape, shape[:, ::-1].copy())]
        if all(each and each.match < SAME_SHAPE for each in recalled):
            return 0.0
    return known.appearance.likeness(newcomer.appearance)
