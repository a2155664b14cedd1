"""Boxes and clicks for any frames of a run, from a CSV file."""

import csv
import difflib
import math
import re
from collections import defaultdict, deque
from contextlib import suppress
from pathlib import Path

from contour_tracker_ros.io.files.folders import NameKey, natural_key, number_in
from contour_tracker_ros.io.files.text import ENCODING, is_comment, naming, number
from contour_tracker_ros.prompt import Prompt

COLUMNS = ("frame", "time", "x", "y", "width", "height", "id", "positive", "label", "score")
DELIMITERS = ",;\t"
_SHORT_NAMES = {"w": "width", "h": "height"}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class PromptFile:
    """Hands each prompt out once, at its frame. Raises ValueError with the line and the cause."""

    def __init__(self, path: Path) -> None:
        self._unused: dict[int, Prompt] = {}  # by line
        self._by_name: dict[NameKey, list[int]] = defaultdict(list)
        timed: list[tuple[float, int]] = []
        with naming(path), path.open(encoding=ENCODING) as file:
            for line, row in _rows(file.readlines()).items():
                with naming(f"line {line}"):
                    if ("frame" in row) == ("time" in row):
                        raise ValueError("it needs either a frame or a time")
                    if "frame" in row:
                        self._by_name[_key(row["frame"])].append(line)
                    else:
                        timed.append((_number(row, "time"), line))
                    self._unused[line] = _prompt(row)
            places = [x for each in self._unused.values() for x in each.box or each.point or ()]
            if max(map(abs, places)) <= 1 and any(place % 1 for place in places):
                raise ValueError("all its places are from 0 to 1; give pixels, not fractions")
        self._by_time = deque(sorted(timed))

    def take(self, name: str, time: float, interval: float) -> list[tuple[int, Prompt]]:
        """This frame's prompts, with their lines. `interval` is the usual time between frames."""
        due = self._by_name.pop(_key(name), [])
        if (last_number := number_in(name)) is not None:
            due += self._by_name.pop(_key(str(last_number)), [])
        while self._by_time and self._by_time[0][0] <= time + interval / 2:
            when, line = self._by_time.popleft()
            due += [line] if when > time - 1.5 * interval else []
        return [(line, self._unused.pop(line)) for line in sorted(due)]

    def unused_lines(self) -> list[int]:
        return list(self._unused)


def _key(name: str) -> NameKey:
    """A spreadsheet drops leading zeros, and a data frame adds `.0`."""
    stem = re.sub(r"(?<=\d)[.,]0+$|\.(png|jpe?g|bmp|tiff?|webp|p[gp]m)$", "", name, flags=re.I)
    return natural_key(stem)


def _rows(lines: list[str]) -> dict[int, dict[str, str]]:
    """The cells that are not empty, by line and column. A title may stand above the header."""
    start, delimiter, header = _header(lines)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = {}
    try:
        for cells in reader:
            cells, line = [cell.strip() for cell in cells], start + reader.line_num
            if not any(cells) or is_comment(cells[0]) or _names(cells) == header:
                continue
            if any(cells[len(header) :]):
                raise ValueError(f"line {line}: it has more cells than the header")
            rows[line] = {name: cell for name, cell in zip(header, cells, strict=False) if cell}
    except csv.Error as error:
        raise ValueError(f"line {start + reader.line_num}: {error}") from error
    if not rows:
        raise ValueError("it has no prompts")
    return rows


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    """Its line number, the delimiter and the columns' names."""
    for line, text in enumerate(lines, 1):
        for delimiter in DELIMITERS:
            names = _names(text.split(delimiter))
            if not {"x", "y"} <= set(names):
                continue
            for name in filter(None, names):
                close = difflib.get_close_matches(name, COLUMNS, 1, 0.8)
                if name not in COLUMNS and close:
                    raise ValueError(f"line {line}: is the column {name!r} meant as {close[0]}?")
                if name in COLUMNS and names.count(name) > 1:
                    raise ValueError(f"line {line}: there are two columns named {name}")
            return line, delimiter, names
    raise ValueError(f"it has no header line with x and y; the columns are {','.join(COLUMNS)}")


def _names(cells: list[str]) -> list[str]:
    names = (cell.strip().strip('"# ').lower() for cell in cells)
    return [_SHORT_NAMES.get(name, name) for name in names]


def _prompt(row: dict[str, str]) -> Prompt:
    x, y = _number(row, "x"), _number(row, "y")
    is_box = "width" in row or "height" in row
    track = _number(row, "id") if "id" in row else None
    if track is not None and track % 1:
        raise ValueError(f"id must be a whole number, not {row['id']}")
    if (positive := _BOOLEANS.get(row.get("positive", "true").lower())) is None:
        raise ValueError(f"positive must be true or false, not {row['positive']!r}")
    return Prompt(
        box=(x, y, _number(row, "width"), _number(row, "height")) if is_box else None,
        point=None if is_box else (x, y),
        id=None if track is None else int(track),
        positive=positive,
        label=row.get("label", ""),
        score=min(max(_number(row, "score"), 0), 1) if "score" in row else None,
    )


def _number(row: dict[str, str], column: str) -> float:
    text = row.get(column, "")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"the comma in {column}, {text}, may part thousands; use a decimal point")
    with suppress(ValueError):
        if math.isfinite(value := number(text.replace(",", "."))):
            return value
    raise ValueError(f"{column} must be a number, not {text!r}")
