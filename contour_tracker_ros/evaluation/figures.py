"""The report's plots and pictures, each as a data URI."""

import base64
import io
from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from contour_tracker_ros.evaluation.metrics import similarity_matrix
from contour_tracker_ros.evaluation.runs import Sighting
from contour_tracker_ros.evaluation.scoring import FrameScore
from contour_tracker_ros.io.drawing import track_colour, trim_margin

WIDTH = 11.0  # inches, of a plot across the page
DPI = 130
PICTURE_WIDTH = 560  # px
FOUND, TRUE = (255, 64, 255), (80, 255, 80)  # BGR; the template's legend has the same
_INK, _FAINT, _BLUE, _RED, _AMBER = "#1f2933", "#d9dee3", "#1c64b4", "#c62f3e", "#d98500"

Timelines = Mapping[int, Mapping[int, Sighting]]  # by track, then by position in the clip


def plot_scores(frames: Sequence[FrameScore], length: int) -> str:
    """Dice over time (Chiverton's Fig. 8), with F, and the frames that went wrong."""
    axes = _time_axes(2.7, length)
    positions = np.array([frame.position for frame in frames])
    dot = "." if np.ptp(positions) >= len(frames) or len(frames) == 1 else ""  # sparse truth
    dices = [frame.dice for frame in frames]
    axes.plot(positions, dices, color=_BLUE, linewidth=1.8, marker=dot, label="Dice", zorder=3)
    axes.plot(positions, [f.f for f in frames], color="#8996a3", linewidth=1, label="boundary F")
    axes.axhline(float(np.mean(dices)), color=_BLUE, linewidth=0.8, ls="--", label="mean Dice")
    for flags, label, colour, marker in (
        ([frame.missing for frame in frames], "no result", _RED, "x"),
        ([frame.false_alarm for frame in frames], "false alarm", _AMBER, "|"),
    ):
        if any(flags):
            axes.plot(positions[flags], [-0.04] * sum(flags), marker, color=colour, label=label)
    axes.set_ylim(-0.08, 1.02)
    axes.grid(axis="y", color=_FAINT, linewidth=0.6)
    axes.legend(ncol=5, frameon=False, loc="lower left", bbox_to_anchor=(0, 1))
    return _png(axes)


def plot_timelines(timelines: Timelines, length: int) -> str:
    """A lane for each track: its state as shading, its confidence as a line."""
    axes = _time_axes(1.1 + 0.42 * len(timelines), length)
    for lane, (track_id, sightings) in enumerate(timelines.items()):
        colour = _rgb(track_id)
        for state, style in (
            ("tracking", {"facecolor": (*colour, 0.55)}),
            ("occluded", {"facecolor": "white", "edgecolor": colour, "hatch": "/////"}),
        ):
            spans = _spans([at for at, seen in sightings.items() if seen.state == state])
            axes.broken_barh(spans, (lane - 0.4, 0.8), linewidth=0, **style)
        confidence = np.full(length, np.nan)
        confidence[list(sightings)] = [seen.confidence for seen in sightings.values()]
        axes.plot(lane + 0.4 - 0.8 * confidence, color=_INK, linewidth=0.9)
    axes.set_yticks(range(len(timelines)), [f"#{track_id}" for track_id in timelines])
    axes.set_ylim(len(timelines) - 0.45, -0.55)
    key = [
        Patch(facecolor="#b8c1ca", label="tracking"),
        Patch(facecolor="white", edgecolor="#8996a3", hatch="/////", label="occluded"),
        *axes.plot([], color=_INK, linewidth=0.9, label="confidence, 0 to 1"),
    ]
    axes.legend(handles=key, ncol=3, frameon=False, loc="lower left", bbox_to_anchor=(0, 1))
    return _png(axes)


def plot_memory(rows: Mapping[int, Sequence[np.ndarray]], track_id: int) -> str:
    """The remembered shapes at several frames, a row for each (Chiverton's Fig. 9)."""
    counts = [len(shapes) for shapes in rows.values()]
    tiles = trim_margin(np.concatenate(list(rows.values())))
    side, columns = tiles.shape[1], max(counts)
    sheet = np.ones((len(rows) * side, columns * side, 3))
    for row, shapes in enumerate(np.split(tiles, np.cumsum(counts)[:-1])):
        strip = np.hstack(list(shapes))
        sheet[row * side : (row + 1) * side, : strip.shape[1]][strip] = _rgb(track_id)
    axes = _axes(WIDTH, 0.7 + len(rows) * min((WIDTH - 0.8) / columns, 0.55))
    axes.imshow(sheet, extent=(0.5, columns + 0.5, len(rows) - 0.5, -0.5))
    axes.set_yticks(range(len(rows)), [str(position) for position in rows])
    axes.xaxis.set_major_locator(MaxNLocator(20, integer=True, min_n_ticks=1))
    axes.set(xlabel="priority, highest first", ylabel="frame", anchor="W")
    return _png(axes)


def plot_similarity(shapes: Mapping[int, np.ndarray], label: str) -> str:
    """The Dice overlap of each shape with each other (Chiverton's Fig. 2)."""
    axes, names = _axes(4.6, 3.9), list(shapes)
    image = axes.imshow(similarity_matrix(list(shapes.values())), cmap="viridis", vmax=1)
    ticks = list(range(0, len(names), max(len(names) // 6, 1)))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_ticks(ticks, [str(names[tick]) for tick in ticks])
        axis.set_label_text(label)
    axes.figure.colorbar(image, label="Dice", shrink=0.9)
    return _png(axes)


def draw_outlines(backdrop: np.ndarray | None, found: np.ndarray, truth: np.ndarray) -> str:
    """Both masks' outlines over the frame in grey, or over a plain ground if there is none."""
    size = PICTURE_WIDTH, max(round(PICTURE_WIDTH * truth.shape[0] / truth.shape[1]), 1)
    picture = np.full((size[1], size[0], 3), 48, np.uint8)
    if backdrop is not None:
        grey = cv2.cvtColor(cv2.resize(backdrop, size), cv2.COLOR_BGR2GRAY)
        picture[:] = 0.8 * grey[..., None]
    for mask, colour in (truth, TRUE), (found, FOUND):
        edges, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        scaled = [((edge + 0.5) * size[0] / mask.shape[1]).astype(np.int32) for edge in edges]
        cv2.polylines(picture, scaled, True, colour, 2, cv2.LINE_AA)
    return encode_picture(picture)


def encode_picture(picture: np.ndarray) -> str:
    if picture.shape[1] > PICTURE_WIDTH:
        height = max(round(PICTURE_WIDTH * picture.shape[0] / picture.shape[1]), 1)
        picture = cv2.resize(picture, (PICTURE_WIDTH, height), interpolation=cv2.INTER_AREA)
    return _uri("jpeg", cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes())


def _axes(width: float, height: float) -> Axes:
    axes = Figure((width, height), DPI, constrained_layout=True).subplots()
    for side, spine in axes.spines.items():
        spine.set(visible=side in ("left", "bottom"), color=_FAINT)
    axes.tick_params(color=_FAINT, labelcolor=_INK, labelsize=9)
    return axes


def _time_axes(height: float, length: int) -> Axes:
    """With fixed margins, so that a frame is at the same place in each plot of a clip."""
    axes = _axes(WIDTH, height)
    axes.set_position((0.06, 0.5 / height, 0.93, 1 - 0.9 / height))
    axes.set(xlim=(-0.5, length - 0.5), xlabel="frame")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return axes


def _spans(positions: list[int]) -> list[tuple[float, float]]:
    """The start and length of each run of consecutive positions."""
    runs = np.split(np.array(positions), np.flatnonzero(np.diff(positions) > 1) + 1)
    return [(run[0] - 0.5, len(run)) for run in runs if len(run)]


def _rgb(track_id: int) -> tuple[float, float, float]:
    """The overlay's colour, darkened for white paper."""
    blue, green, red = np.array(track_colour(track_id)) / 255 * 0.8
    return red, green, blue


def _png(axes: Axes) -> str:
    file = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(file, format="png", metadata={"Software": None})
    return _uri("png", file.getvalue())


def _uri(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
