"""Hand out ids, and give an object that comes back its old one."""

from collections.abc import Iterable

from contour_tracker_ros.tracking.shape_memory import normalised
from contour_tracker_ros.tracking.target import Target

LAST_ID = 65535
SAME_COLOURS = 0.6  # share of the newcomer's colours that the known object had
SAME_SHAPE = 0.55  # Dice with the best remembered shape, facing either way
WHOLE = 0.8  # share of the known size from which a newcomer's shape counts
MOST_DEPARTED = 32


class Identities:
    def __init__(self) -> None:
        self._last_id = 0
        self._departed: dict[Target, float] = {}  # with the seconds since each one's end

    def new_id(self, living: Iterable[Target]) -> int:
        taken = {each.id for each in (*living, *self._departed)}
        while True:
            self._last_id = self._last_id % LAST_ID + 1
            if self._last_id not in taken:
                return self._last_id

    def remember(self, target: Target) -> None:
        self._departed = dict([*self._departed.items(), (target, 0.0)][-MOST_DEPARTED:])

    def age(self, seconds: float, timeout: float) -> None:
        aged = ((each, gone + seconds) for each, gone in self._departed.items())
        self._departed = {each: gone for each, gone in aged if gone <= timeout}

    def forget(self) -> None:
        self._departed.clear()

    def recognise(self, newcomer: Target, hidden: list[Target]) -> Target | None:
        """The hidden or departed target that the newcomer is, if any."""
        likeness = {each: resemblance(each, newcomer) for each in (*hidden, *self._departed)}
        best = max(likeness, key=likeness.__getitem__, default=None)
        if best is None or likeness[best] < SAME_COLOURS:
            return None
        self._departed.pop(best, None)
        return best


def resemblance(known: Target, newcomer: Target) -> float:
    """How familiar the newcomer's colours are, or 0 if it has a shape that the other never had."""
    # What emerges from behind something, or at the image's edge, shows only a part.
    if newcomer.visible.size > WHOLE * known.extent.size:
        shape = normalised(newcomer.visible)
        recalled = [known.memory.recall(each) for each in (shape, shape[:, ::-1].copy())]
        if all(each and each.match < SAME_SHAPE for each in recalled):
            return 0.0
    return known.appearance.object.familiarity(newcomer.appearance.object.colour)
