"""A camera's trajectory, from a file of TUM or KITTI lines."""

import math
import re
from pathlib import Path

import numpy as np

from contour_tracker_ros.geometry.transform_buffer import UNIT_TOLERANCE, TransformBuffer
from contour_tracker_ros.io.files.text import is_comment, naming, number, read_text
from contour_tracker_ros.io.stamps import SECOND, unix_unit

TUM, KITTI, MATRIX = 8, 12, 16  # numbers in a line
TUM_COLUMNS = ("t|time|(time)?stamp", "[tp]?x", "[tp]?y", "[tp]?z", "qx", "qy", "qz", "qw")
# As in `q_w q_x`, `orientation.w orientation.x` and a bare `w x y z`.
_SCALAR_FIRST = r"q\w*w\b.*q\w*x\b|\b(\w*)w\b.*\b\1x\b.*\b\1y\b.*\b\1z\b\W*$"
_FORMATS = "TUM has 8 (stamp x y z qx qy qz qw), and KITTI 12 (a 3x4 matrix by rows)"


class Trajectory:
    """Raises ValueError with the line and the cause if the file is unusable."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.poses: list[np.ndarray | None] = []  # None where odometry was lost
        self.stamps: list[float] = []  # s; KITTI has none
        self._buffer = TransformBuffer(history=math.inf)
        with naming(path):
            rows = _rows(read_text(path))
            for line, row in rows.items():
                try:
                    self.poses.append(_pose(row))
                except ValueError as error:
                    raise ValueError(f"line {line}: {error}") from error
        self.stamps = [_seconds(row[0]) for row in rows.values() if len(row) == TUM]
        for stamp, pose, row in sorted(
            zip(self.stamps, self.poses, rows.values(), strict=False), key=lambda each: each[0]
        ):
            if pose is not None:
                self._buffer.add("the fixed frame", "the camera", row[1:4], row[4:], stamp)

    def at(self, stamp: float) -> np.ndarray:
        """Interpolated. Raises ValueError outside the trajectory, or in a gap."""
        return self._buffer.at("the fixed frame", "the camera", stamp)


def _rows(text: str) -> dict[int, list[float]]:
    """By line number. Lines of words before the first pose are a title or a header."""
    rows: dict[int, list[float]] = {}
    header: list[str] = []
    is_prose = False  # a comment may say more than the columns' names
    for line, whole in enumerate(text.splitlines(), 1):
        fields = [] if is_comment(whole) else _fields(whole.partition(" #")[0])
        try:
            if not rows and sum(map(_is_number, fields)) <= len(fields) / 2:
                if names := _header(whole):
                    header, is_prose = names, is_comment(whole)
                continue
            if not fields:
                continue
            if is_prose and not rows and len(fields) == TUM:
                header = [name for name in header if re.fullmatch("|".join(TUM_COLUMNS), name)]
            if header and len(fields) != len(header):
                raise ValueError(f"it has {len(fields)} values, and the header {len(header)}")
            row = [number(field) for field in _in_tum_order(fields, header) or fields]
            if len(row) not in (TUM, KITTI, MATRIX):
                raise ValueError(f"it has {len(row)} numbers; {_FORMATS}")
            if rows and len(row) != len(next(iter(rows.values()))):
                raise ValueError(f"it has {len(row)} numbers, unlike the lines before")
            if len(row) == TUM and not math.isfinite(row[0]):
                raise ValueError(f"the stamp is {row[0]}")
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from error
        rows[line] = row
    if not rows:
        raise ValueError(f"it has no poses; of numbers in a line, {_FORMATS}")
    return rows


def _header(line: str) -> list[str]:
    """The columns' names, if they say where each of TUM's numbers is."""
    names = [name.lower().replace("_", "") for name in _fields(line.lstrip("# "))]
    if _in_tum_order(names, names):
        return names
    if re.search(_SCALAR_FIRST, line, re.IGNORECASE):
        raise ValueError("the quaternion must be in the order qx qy qz qw")
    return []


def _in_tum_order(fields: list[str], header: list[str]) -> list[str]:
    found = [
        [field for field, name in zip(fields, header, strict=False) if re.fullmatch(column, name)]
        for column in TUM_COLUMNS
    ]
    return [each[0] for each in found] if all(len(each) == 1 for each in found) else []


def _fields(line: str) -> list[str]:
    """Where something else parts the numbers, a comma between digits is a decimal one."""
    fields = re.findall(r'[^\s;"]+', line)
    if len(fields) >= TUM and all(field.strip(",").count(",") <= 1 for field in fields):
        return [field.strip(",").replace(",", ".") for field in fields if field.strip(",")]
    return re.findall(r'[^\s;",]+', line)


def _is_number(text: str) -> bool:
    return (
        re.fullmatch(r"[-+\N{MINUS SIGN}]?([\d.]+(e[-+]?\d+)?|nan|inf)", text.lower()) is not None
    )


def _seconds(stamp: float) -> float:
    return stamp / (SECOND // (unix_unit(stamp) or SECOND))


def _pose(row: list[float]) -> np.ndarray | None:
    from scipy.spatial.transform import Rotation  # late, since it doubles a command's start-up

    values = row[1:] if len(row) == TUM else row[:KITTI]
    if not (np.isfinite(values).all() and any(values)):
        return None
    pose = np.eye(4)
    if len(row) == TUM:
        if abs(np.dot(values[3:], values[3:]) - 1) > UNIT_TOLERANCE:
            raise ValueError("its last four numbers are not a unit quaternion")
        pose[:3, 3], pose[:3, :3] = values[:3], Rotation.from_quat(values[3:]).as_matrix()
        return pose
    pose[:3] = np.reshape(values, (3, 4))
    rotation = pose[:3, :3]
    is_rigid = np.allclose(rotation @ rotation.T, np.eye(3), atol=UNIT_TOLERANCE)
    if not is_rigid or np.linalg.det(rotation) < 0 or row[KITTI:] not in ([], [0, 0, 0, 1]):
        raise ValueError("it is not a rotation and a translation, row by row")
    pose[:3, :3] = Rotation.from_matrix(rotation).as_matrix()  # without the file's rounding
    return pose
