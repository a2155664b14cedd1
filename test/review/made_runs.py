"""Runs whose right answers are known, because they are made of boxes and not tracked."""

import json
from fractions import Fraction

import cv2
import numpy as np

from contour_tracker_ros import MemoryStatus, Result, Track, draw_overlay, result_record

SIZE = 160, 120
GREY = np.full((*SIZE[::-1], 3), 100, np.uint8)


def box_track(track_id, box, **fields):
    x, y, width, height = box
    ring = np.float32([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width - 1, height - 1) + (x, y)
    values = {"state": "tracking", "confidence": 0.9, "visible_box": box} | fields
    centre, memory = tuple(ring.mean(axis=0)), MemoryStatus(1, 20, 1.0, 1, 0)
    return Track(
        track_id, polygons=(ring,), box=box, centre=centre, velocity=(0, 0), memory=memory, **values
    )


def metric(position, velocity, distance):
    return {
        "position": position,
        "linear_velocity": velocity,
        "range": distance,
        "size": (0.3, 0.5, 1.7),
        "position_covariance": np.diag([0.01, 0.02, 0.03]),
        "velocity_covariance": np.diag([0.04, 0.05, 0.06]),
    }


def box_result(tracks, **fields):
    labels = np.zeros(SIZE[::-1], np.uint16)
    for track in tracks:
        x, y, width, height = track.visible_box
        labels[y : y + height, x : x + width] = track.id
    return Result(labels, tuple(tracks), **fields)


def driving_pose(x):
    """A level camera that looks along the x of a frame with z up."""
    return np.array([(0, 0, 1, x), (-1, 0, 0, 0), (0, -1, 0, 1), (0, 0, 0, 1)], float)


def write_run(folder, results, fps=10, start=0.0, video=False, **details):
    (folder / "masks").mkdir(parents=True)
    with (folder / "tracks.jsonl").open("w") as lines:
        for index, result in enumerate(results):
            name, time = f"{index:06d}", start + index / fps
            cv2.imwrite(str(folder / "masks" / f"{name}.png"), result.labels)
            line = {"frame": index, "name": name, "stamp_ns": round(time * 1e9), "time": time}
            print(json.dumps(line | result_record(result)), file=lines)
    details = {"format_version": 1, "complete": True, "fps": fps} | details
    (folder / "run.json").write_text(json.dumps(details))
    if video:
        write_video(folder / "overlay.mp4", (draw_overlay(GREY, each) for each in results), fps)
    return folder


def write_video(path, images, fps):
    import av

    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "h264", Fraction(fps).limit_denominator(), {"preset": "ultrafast"}
        )
        stream.width, stream.height = SIZE
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())
