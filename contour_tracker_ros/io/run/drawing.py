"""Pictures of results: outlines over the frame, and the shape memory as a strip."""

import colorsys
import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from contour_tracker_ros.result import Debug, Result, Track

Colour = tuple[int, int, int]  # blue, green, red

GOLDEN_TURN = 0.618034  # steps of this size round the hue circle keep any run of ids far apart
FIRST_HUE = 0.52  # cyan, which few scenes contain
SATURATION = 0.8
TAG_PALENESS = 0.3  # share of white in a tag, so that blue and violet ones can be read
INK: Colour = (28, 24, 22)
AMBER: Colour = (30, 165, 255)  # problems and rejected candidates
STILL: Colour = (90, 230, 90)  # features that agree with the static scene
MOVING: Colour = (60, 60, 255)
TRAIL = 0.1  # s of a feature's motion that is drawn behind it
TINT = 0.3  # opacity of the colour over the visible part
HATCH = 0.65  # opacity of the stripes over the hidden part
PLAIN_HEIGHT = 400  # px; in taller images, lines and text grow in proportion
OUTLINE_TOLERANCE = 0.9  # px by which a drawn outline may leave the mask; under half its width
HATCH_PERIOD = 8  # px
SLIVER = 5  # px; thinner gaps between a polygon and its labels are rounding, not occlusion
TILE = 48  # px a side, of one remembered shape
TILES_A_ROW = 20
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SUBPIXEL_BITS = 4


def track_colour(track_id: int) -> Colour:
    """The colour that an id has in every picture and marker."""
    hue = (FIRST_HUE + (int(track_id) - 1) * GOLDEN_TURN) % 1
    red, green, blue = colorsys.hsv_to_rgb(hue, SATURATION, 255)
    return round(blue), round(green), round(red)


def draw_overlay(image: np.ndarray, result: Result, debug: Debug | None = None) -> np.ndarray:
    """A copy of an 8-bit BGR image with each track on it.

    What is visible is tinted and has a solid outline. What the tracker recovered behind an
    occluder is hatched and has a thin one. `debug`, from `ContourTracker.debug`, adds the
    features, the rejected candidates and the ignored areas.
    """
    canvas = image.copy()
    zoom = max(min(image.shape[:2]) / PLAIN_HEIGHT, 1.0)
    for track in result.tracks:
        _draw_body(canvas, result.labels, track, zoom)
    if debug:
        _draw_debug(canvas, debug, zoom)
    taken = result.labels != 0
    if result.problems:
        text = ", ".join(sorted(result.problems))
        _draw_tag(canvas, [text], (0, 0, 0, 0), (AMBER, INK), zoom, taken)
    for track in result.tracks:
        _draw_tag(canvas, _caption(track), track.box, _tag_colours(track), zoom, taken)
    for candidate in debug.candidates if debug else ():
        _draw_tag(canvas, [candidate.reason], candidate.box, (INK, AMBER), zoom, taken)
    return canvas


def draw_memory(remembered_shapes: Mapping[int, Sequence[np.ndarray]]) -> np.ndarray:
    """A BGR image with a row for each track: its id, then its shapes from first priority on."""
    rows = []
    for track_id, remembered in sorted(remembered_shapes.items()):
        colour = track_colour(track_id)
        shades = np.linspace(2 * np.array(INK), colour, 256).astype(np.uint8)
        shapes = trim_margin(np.array(remembered)) if len(remembered) else np.empty(0)
        for first in range(0, max(len(shapes), 1), TILES_A_ROW):
            row = _blank_row(str(track_id) if first == 0 else "", colour)
            for column, shape in enumerate(shapes[first : first + TILES_A_ROW], 1):
                cover = cv2.resize(shape.astype(np.uint8) * 255, (TILE - 2, TILE - 2))
                row[1:-1, column * TILE + 1 : (column + 1) * TILE - 1] = shades.take(cover, axis=0)
            rows.append(row)
    return np.vstack(rows) if rows else _blank_row("no tracks", (160, 160, 160))


def trim_margin(shapes: np.ndarray) -> np.ndarray:
    """A stack of square shapes without the margin that they all leave empty."""
    rows, columns = np.nonzero(shapes.any(axis=0))
    side = shapes.shape[1]
    places = np.concatenate([rows, columns])
    margin = max(np.minimum(places, side - 1 - places).min() - 1, 0) if len(places) else 0
    return shapes[:, margin : side - margin, margin : side - margin]


def _blank_row(text: str, colour: Colour) -> np.ndarray:
    row = np.tile(np.array(INK, np.uint8), (TILE, (TILES_A_ROW + 1) * TILE, 1))
    cv2.putText(row, text, (3, TILE // 2 + 5), _FONT, 0.42, colour, 1, cv2.LINE_AA)
    return row


def _draw_body(canvas: np.ndarray, labels: np.ndarray, track: Track, zoom: float) -> None:
    line = round(2 * zoom)
    x, y, width, height = track.box
    corners = [[x - 2 * line, y - 2 * line], [x + width + 2 * line, y + height + 2 * line]]
    (left, top), (right, bottom) = np.clip(corners, 0, canvas.shape[1::-1]).astype(int)
    crop = canvas[top:bottom, left:right]
    if not crop.size:
        return
    colour = track_colour(track.id)
    visible = (labels[top:bottom, left:right] == track.id).astype(np.uint8)
    _blend(crop, visible, colour, TINT)

    rings = [
        np.round((polygon - (left, top)) * 2**_SUBPIXEL_BITS).astype(np.int32)
        for polygon in track.polygons
        if len(polygon)
    ]
    edges, _ = cv2.findContours(visible, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    hidden = _hidden_part(rings, edges, visible.shape, round(SLIVER * zoom))
    if hidden.any():
        period = round(HATCH_PERIOD * zoom)
        diagonals = np.add.outer(np.arange(top, bottom), np.arange(left, right))
        _blend(crop, hidden * (diagonals % period < line), colour, HATCH)
        cv2.polylines(crop, rings, True, colour, max(line // 2, 1), cv2.LINE_AA, _SUBPIXEL_BITS)
    # Each corner of a thick line is slow to draw, and a pixel's stairs hardly show under it.
    edges = [cv2.approxPolyDP(edge, OUTLINE_TOLERANCE * zoom, True) for edge in edges]
    # A dark casing keeps the line readable on a background of its own colour.
    cv2.polylines(crop, edges, True, INK, line + 1, cv2.LINE_AA)
    cv2.polylines(crop, edges, True, colour, line, cv2.LINE_AA)


def _hidden_part(
    rings: list[np.ndarray], edges: Sequence[np.ndarray], shape: tuple[int, ...], sliver: int
) -> np.ndarray:
    """What the polygons enclose and the visible outline does not; so a hole is not hidden."""
    hidden = np.zeros(shape, np.uint8)
    for ring in rings:
        cv2.fillPoly(hidden, [ring], (1,), cv2.LINE_8, _SUBPIXEL_BITS)
    if not edges:
        return hidden
    for edge in edges:
        cv2.fillPoly(hidden, [edge], (0,))
    return cv2.morphologyEx(hidden, cv2.MORPH_OPEN, np.ones((sliver | 1, sliver | 1), np.uint8))


def _blend(image: np.ndarray, mask: np.ndarray, colour: Colour, opacity: float) -> None:
    matrix = np.column_stack([np.eye(3) * (1 - opacity), np.multiply(colour, opacity)])
    cv2.copyTo(cv2.transform(image, matrix), (mask > 0).view(np.uint8), image)


def _draw_debug(canvas: np.ndarray, debug: Debug, zoom: float) -> None:
    line, scale = round(zoom), 2**_SUBPIXEL_BITS
    if debug.ignored is not None:
        _blend(canvas, debug.ignored, INK, 0.65)
    features = debug.features
    heads = np.rint(scale * features.positions).astype(int).tolist()
    tails = np.rint(scale * (features.positions - TRAIL * features.velocities)).astype(int).tolist()
    for head, tail, is_moving in zip(heads, tails, features.moving, strict=True):
        colour, radius = MOVING if is_moving else STILL, round(1.6 * zoom * scale)
        cv2.line(canvas, tail, head, colour, line, cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.circle(canvas, head, radius, colour, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)
    for candidate in debug.candidates:
        box = [round(value) for value in candidate.box]
        cv2.rectangle(canvas, box, INK, line + 2)
        cv2.rectangle(canvas, box, AMBER, line)


def _caption(track: Track) -> list[str]:
    lines = [f"#{track.id} {track.label[:24] or track.state} {track.confidence:.0%}"]
    if track.range is not None and track.linear_velocity is not None:
        lines.append(f"{track.range:.1f} m, {math.hypot(*track.linear_velocity):.1f} m/s")
    return lines


def _tag_colours(track: Track) -> tuple[Colour, Colour]:
    """Background and text; an occluded track has them the other way round."""
    blue, green, red = (round(c + TAG_PALENESS * (255 - c)) for c in track_colour(track.id))
    return ((blue, green, red), INK) if track.state == "tracking" else (INK, (blue, green, red))


def _draw_tag(
    canvas: np.ndarray,
    lines: list[str],
    box: Sequence[float],
    colours: tuple[Colour, Colour],
    zoom: float,
    taken: np.ndarray,
) -> None:
    """Text above a box, unless it hides fewer `taken` pixels elsewhere. It then takes its own."""
    scale, weight, pad = 0.42 * zoom, round(zoom), round(4 * zoom)
    sizes = [cv2.getTextSize(line, _FONT, scale, weight)[0] for line in lines]
    pitch = sizes[0][1] + pad
    width, height = max(size[0] for size in sizes) + 2 * pad, len(lines) * pitch + pad
    x, y, box_width, box_height = box
    left = max(min(round(x + (box_width - width) / 2), canvas.shape[1] - width), 0)
    rows = y - height - pad, y + box_height + pad, y - 2 * (height + pad)
    tops = [max(min(round(row), canvas.shape[0] - height), 0) for row in rows]
    top = min(tops, key=lambda row: taken[row : row + height, left : left + width].sum())
    taken[top : top + height, left : left + width] = True
    cv2.rectangle(canvas, (left, top), (left + width, top + height), colours[0], cv2.FILLED)
    for number, line in enumerate(lines, 1):
        origin = left + pad, top + number * pitch
        cv2.putText(canvas, line, origin, _FONT, scale, colours[1], weight, cv2.LINE_AA)
