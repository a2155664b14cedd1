"""A camera's trajectory, from a file of TUM or KITTI lines, or a folder of matrices."""

import math
import re
from pathlib import Path

import numpy as np

from contour_tracker_ros.geometry.transform_buffer import TransformBuffer
from contour_tracker_ros.geometry.transforms import checked_pose
from contour_tracker_ros.io.files.folders import visible_entries
from contour_tracker_ros.io.files.text import ENCODING, is_comment, naming, number
from contour_tracker_ros.io.stamps import SECOND, unix_unit

TUM, KITTI, MATRIX = 8, 12, 16  # numbers in a line
TUM_COLUMNS = ("t|time|(time)?stamp", "[tp]?x", "[tp]?y", "[tp]?z", "qx", "qy", "qz", "qw")
# As in `q_w q_x`, `orientation.w orientation.x` and a bare `w x y z`.
_SCALAR_FIRST = r"q\w*w\b.*q\w*x\b|\b(\w*)w\b.*\b\1x\b.*\b\1y\b.*\b\1z\b\W*$"
_FORMATS = "TUM has 8 (stamp x y z qx qy qz qw), and KITTI 12 (a 3x4 matrix by rows)"
_FRAMES = "the fixed frame", "the camera"
VERTICAL = 0.9  # cosine to the fixed frame's z
LEVEL = 0.1  # m, and share of the distance from the origin, by which a level path may rise


class Trajectory:
    """Raises ValueError with the line and the cause if the file is unusable."""

    def __init__(self, path: Path) -> None:
        self._buffer = TransformBuffer(history=math.inf)
        with naming(path):
            rows, self.poses = _read(_lines(path))  # a pose is None where odometry was lost
        self.places = np.array([p[:3, 3] for p in self.poses if p is not None] or [np.zeros(3)])
        stamps = [row[0] for row in rows if len(row) == TUM]  # KITTI has none
        self.stamps = [each / (SECOND // (unix_unit(each) or SECOND)) for each in stamps]  # s
        for index in np.argsort(self.stamps, kind="stable"):
            if self.poses[index] is not None:
                self._buffer.add(*_FRAMES, rows[index][1:4], rows[index][4:], self.stamps[index])

    @property
    def looks_up(self) -> bool:
        """Whether z or y is up along a level path, as a body frame's or OpenGL's is."""
        is_level = np.ptp(self.places[:, 2]) < LEVEL * min(np.abs(self.places).max(), 1)
        return is_level and all(max(p[2, 1:3]) > VERTICAL for p in self.poses if p is not None)

    def at(self, stamp: float) -> np.ndarray:
        """Interpolated. Raises ValueError outside the trajectory, or in a gap."""
        return self._buffer.at(*_FRAMES, stamp)


def _lines(path: Path) -> dict[str, str]:
    """By what a message calls them. Each text file in a folder counts as one."""
    if path.is_dir():
        return {f.name: f.read_text(ENCODING) for f in visible_entries(path) if f.suffix == ".txt"}
    return {f"line {n}": line for n, line in enumerate(path.read_text(ENCODING).splitlines(), 1)}


def _read(lines: dict[str, str]) -> tuple[list[list[float]], list[np.ndarray | None]]:
    """Each line's numbers and pose. Lines of words before the first are a title or a header."""
    rows: list[list[float]] = []
    poses: list[np.ndarray | None] = []
    header: list[str] = []
    is_prose = False  # a comment may say more than the columns' names
    for place, whole in lines.items():
        cells = [] if is_comment(whole) else _cells(whole.partition(" #")[0])
        fields = list(filter(None, cells))
        with naming(place):
            if not rows and sum(map(_is_number, fields)) <= len(fields) / 2:
                if names := _header(whole):
                    header, is_prose = names, is_comment(whole)
                continue
            if not fields:
                continue
            if is_prose and not rows and len(fields) == TUM:
                header = [name for name in header if re.fullmatch("|".join(TUM_COLUMNS), name)]
            if len(fields) < len(header) and not any(cells[len(header) :]):
                fields = cells[: len(header)]  # columns that are not TUM's may be empty
            if header and len(fields) != len(header):
                raise ValueError(f"it has {len(fields)} values, and the header {len(header)}")
            rows.append([number(field) for field in _in_tum_order(fields, header) or fields])
            poses.append(_pose(rows[-1]))
            if len(rows[-1]) != len(rows[0]):
                raise ValueError(f"it has {len(rows[-1])} numbers, unlike the lines before")
    if not rows:
        raise ValueError(f"it has no poses; of numbers in a line or a .txt file, {_FORMATS}")
    return rows, poses


def _header(line: str) -> list[str]:
    """The columns' names, if they say where each of TUM's numbers is."""
    names = [name.lower().replace("_", "") for name in _cells(line.lstrip("# ")) if name]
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


def _cells(line: str) -> list[str]:
    """Where something else parts the numbers, a comma between digits is a decimal one."""
    fields = re.findall(r'[^\s;"]+', line)
    if len(fields) >= TUM and all(field.strip(",").count(",") <= 1 for field in fields):
        line = re.sub(r"(?<=\d),(?=\d)", ".", line)
    return re.split(r" *[,;\t] *|\s+", line.replace('"', " ").strip(" "))


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+\N{MINUS SIGN}]?([\d.]+(e[-+]?\d+)?|nan|inf)", text.lower()))


def _pose(row: list[float]) -> np.ndarray | None:
    if len(row) not in (TUM, KITTI, MATRIX):
        raise ValueError(f"it has {len(row)} numbers; {_FORMATS}")
    if len(row) == TUM and not math.isfinite(row[0]):
        raise ValueError(f"the stamp is {row[0]}")
    values = row[1:] if len(row) == TUM else row[:KITTI]
    if not (np.isfinite(values).all() and any(values)):
        return None
    if len(row) != TUM:
        return checked_pose(np.reshape([*row, 0, 0, 0, 1][:MATRIX], (4, 4)))
    single = TransformBuffer()
    single.add(*_FRAMES, values[:3], values[3:])
    return single.at(*_FRAMES, 0)
