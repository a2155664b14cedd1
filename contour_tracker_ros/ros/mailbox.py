"""Hands messages from the executor to the thread that does the work. Imports no ROS."""

import threading
from collections import deque
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Mailbox(Generic[Item]):
    """Keeps the newest few items. Putting never waits."""

    def __init__(self, capacity: int = 1) -> None:
        self._items: deque[Item] = deque(maxlen=capacity)
        self._changed = threading.Condition()

    def put(self, item: Item) -> bool:
        """Whether it pushed out an item that nobody had taken."""
        with self._changed:
            was_full = len(self._items) == self._items.maxlen
            self._items.append(item)
            self._changed.notify()
        return was_full

    def take(self, timeout: float = 0.0) -> list[Item]:
        """All that it holds, oldest first, after waiting up to `timeout` seconds for anything."""
        with self._changed:
            self._changed.wait_for(lambda: self._items, timeout)
            items = list(self._items)
            self._items.clear()
        return items
