"""Pairs results with depth images, whichever comes first. Imports no ROS."""

from collections import deque
from typing import Generic, TypeVar

Left = TypeVar("Left")
Right = TypeVar("Right")

BACKLOG = 8  # frames by which either stream may lag the other


class Pairing(Generic[Left, Right]):
    """Two short queues of (stamp, item)."""

    def __init__(self) -> None:
        self.left: deque[tuple[float, Left]] = deque(maxlen=BACKLOG)
        self.right: deque[tuple[float, Right]] = deque(maxlen=BACKLOG)

    def take(self, tolerance: float) -> tuple[Left, Right] | None:
        """The newest left item that has a right one near enough. Older items go with them."""
        for left in reversed(range(len(self.left))):
            gaps = [abs(stamp - self.left[left][0]) for stamp, _ in self.right]
            if gaps and min(gaps) <= tolerance:
                right = len(gaps) - 1 - gaps[::-1].index(min(gaps))  # the newest of equals
                return _pop_through(self.left, left), _pop_through(self.right, right)
        return None


def _pop_through(queue: deque[tuple[float, Left]], index: int) -> Left:
    for _ in range(index):
        queue.popleft()
    return queue.popleft()[1]
