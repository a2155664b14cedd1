"""`python -m contour_tracker_ros` is `contour-tracker`."""

import sys

from contour_tracker_ros.cli import main

if __name__ == "__main__":
    sys.exit(main())
