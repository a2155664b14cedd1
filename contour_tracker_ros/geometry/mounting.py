"""Which way is down in the image of a camera that may be on its side or upside down."""

import numpy as np

EDGES = {"bottom": (0, 1), "left": (-1, 0), "top": (0, -1), "right": (1, 0)}
PARALLEL = 0.5  # cosine between the image's y and the fixed frame's
SQUARE = 0.94  # cosine between gravity in the image and one of its axes
LEAST_LEVEL = 0.4  # sine between the optical axis and the vertical


class Mounting:
    """ROS's fixed frames have z up, while those of visual odometry have y along the image's.

    So z is believed only once the poses have shown that they are not of the second kind.
    """

    def __init__(self) -> None:
        self._downward, self._has_z_up = EDGES["bottom"], False

    def update(self, pose: np.ndarray | None, edge: str) -> tuple[int, int]:
        """`edge` is the setting `ground_edge`."""
        if edge in EDGES:
            return EDGES[edge]
        if pose is not None:
            self._has_z_up |= abs(pose[1, 1]) < PARALLEL
            x, y = (-pose[2, :2]).tolist()
            least = max(SQUARE * (x * x + y * y) ** 0.5, LEAST_LEVEL)
            for across, down in EDGES.values() if self._has_z_up else ():
                if across * x + down * y > least:
                    self._downward = across, down
        return self._downward
