"""Boxes and clicks for any frames of a run, from a CSV file."""

import csv
import difflib
import io
import math
import re
from collections import defaultdict, deque
from pathlib import Path

from contour_tracker_ros.io.files.folders import NameKey, natural_key, number_in
from contour_tracker_ros.io.files.text import is_comment, naming, number, read_text
from contour_tracker_ros.prompt import Prompt

COLUMNS = ("frame", "time", "x", "y", "width", "height", "id", "positive", "label", "score")
DELIMITERS = ",;\t"
_SHORT_NAMES = {"w": "width", "h": "height"}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

Numbered = tuple[int, Prompt]  # with its line in the file


class PromptFile:
    """Hands each prompt out once, at its frame. Raises ValueError with the line and the cause."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._by_name: dict[NameKey, list[Numbered]] = defaultdict(list)
        timed: list[tuple[float, Numbered]] = []
        with naming(path):
            for line, row in _rows(read_text(path)).items():
                try:
                    if ("frame" in row) == ("time" in row):
                        raise ValueError("it needs either a frame or a time")
                    if "frame" in row:
                        self._by_name[_key(row["frame"])].append((line, _prompt(row)))
                    else:
                        timed.append((_number(row, "time"), (line, _prompt(row))))
                except ValueError as error:
                    raise ValueError(f"line {line}: {error}") from error
        self._by_time = deque(sorted(timed, key=lambda each: each[0]))
        self._missed: list[Numbered] = []

    def take(self, name: str, time: float, interval: float) -> list[Numbered]:
        """The prompts for this frame. `interval` is the usual time between frames."""
        due = self._by_name.pop(_key(name), [])
        if (last_number := number_in(name)) is not None:
            due += self._by_name.pop(_key(str(last_number)), [])
        while self._by_time and self._by_time[0][0] <= time + interval / 2:
            when, prompt = self._by_time.popleft()
            (due if when > time - 1.5 * interval else self._missed).append(prompt)
        return sorted(due, key=lambda each: each[0])

    def unused_lines(self) -> list[int]:
        named = (each for prompts in self._by_name.values() for each in prompts)
        return sorted(line for line, _ in (*self._missed, *named, *(p for _, p in self._by_time)))


def _key(name: str) -> NameKey:
    """A spreadsheet drops leading zeros, and a data frame adds `.0`."""
    stem = re.sub(r"(?<=\d)[.,]0+$|\.(png|jpe?g|bmp|tiff?|webp|p[gp]m)$", "", name, flags=re.I)
    return natural_key(stem)


def _rows(text: str) -> dict[int, dict[str, str]]:
    """The cells that are not empty, by line and column. A title may stand above the header."""
    lines = io.StringIO(text).readlines()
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
    try:
        if math.isfinite(value := number(text.replace(",", "."))):
            return value
    except ValueError:
        pass
    raise ValueError(f"{column} must be a number, not {text!r}")
