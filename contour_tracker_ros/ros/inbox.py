"""Chooses which of the bootstrapper's proposals the tracker gets. Imports no ROS."""

from collections import deque
from collections.abc import Iterable

from contour_tracker_ros.proposals import Proposals

WAITING = 16  # proposals that may arrive during one of the tracker's frames
REMEMBERED = 60  # of the tracker's frames, by which the bootstrapper may lag


class Inbox:
    """The two nodes skip different frames, so the newest proposals are often of no use.

    The tracker can only carry regions forward from a frame that it has seen itself.
    """

    def __init__(self) -> None:
        self._seen: deque[int] = deque(maxlen=REMEMBERED)
        self._waiting: deque[Proposals] = deque(maxlen=WAITING)

    def take(self, fingerprint: int, arrivals: Iterable[Proposals]) -> Proposals | None:
        """The newest proposals about this frame or an earlier one that was given here.

        Older ones go with them. Newer ones stay, since their frame may be the next.
        """
        self._seen.append(fingerprint)
        self._waiting.extend(arrivals)
        chosen = None
        while any(each.fingerprint in self._seen for each in self._waiting):
            chosen = self._waiting.popleft()
        return chosen
