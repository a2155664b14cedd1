"""Chooses which of the bootstrapper's proposals the tracker gets. Imports no ROS."""

from collections import deque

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
        self._latest: int | None = None  # the fingerprint of the last arrival

    def put(self, proposals: Proposals) -> None:
        """Those about a repeated picture are empty, and must not replace the first ones."""
        if proposals.fingerprint != self._latest:
            self._waiting.append(proposals)
        self._latest = proposals.fingerprint

    def take(self, fingerprint: int) -> Proposals | None:
        """The newest proposals about this frame or an earlier one that was given here.

        Older ones go with them. Newer ones stay, since their frame may be the next.
        """
        self._seen.append(fingerprint)
        chosen = None
        while any(each.fingerprint in self._seen for each in self._waiting):
            chosen = self._waiting.popleft()
        return chosen
