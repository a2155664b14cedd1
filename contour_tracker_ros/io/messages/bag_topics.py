"""One frame's messages for a written bag: the nodes' topics, and the camera's for a viewer.

`markers` is left out, because Marker's layout differs between distributions.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from contour_tracker_ros.geometry.transforms import rigid
from contour_tracker_ros.io.messages.bag_types import messages
from contour_tracker_ros.io.messages.static_mask import static_mask
from contour_tracker_ros.io.messages.tracks import track_frame
from contour_tracker_ros.io.run.drawing import draw_memory
from contour_tracker_ros.io.run.step import Step

Messages = Iterator[tuple[str, Any]]  # each with its topic


def step_messages(step: Step, overlay: np.ndarray) -> Messages:
    source, labels, tracks = step.source, step.result.labels, step.result.tracks
    header = messages.header(messages.time_of(source.stamp_ns), source.frame_id)
    yield from _metric_messages(step, header)
    if source.camera:
        height, width = step.image.shape[:2]
        info = messages.camera_info(source.camera, (width, height), header, source.offset)
        yield "/camera_info", info
    yield "/image/compressed", messages.jpeg(step.image, header)
    yield "/overlay/compressed", messages.jpeg(overlay, header)
    movers = labels > 0 if step.movers is None else step.movers
    for topic, pixels in (
        ("/regions", step.regions),
        ("/shapes", step.shapes),
        ("/masks", labels),
        ("/static_mask", static_mask(movers, step.ignored)),
        ("/shape_memory/image", draw_memory(step.remembered)),
    ):
        if pixels is not None:
            yield topic, messages.image(pixels, header)
    for contour in messages.contours(tracks, header):
        yield "/contours", contour
    yield "/shape_memory", messages.shape_memory(tracks, header)
    yield "/detections", messages.detections(tracks, header)


def _metric_messages(step: Step, optical: Any) -> Messages:
    result, offset, fixed = step.result, step.source.offset, step.fixed_frame
    located, header = result.located, optical
    if result.frame == "fixed":
        header = messages.header(optical.stamp, fixed)
    elif offset is not None:
        located = tuple(replace(each, position=tuple(offset + each.position)) for each in located)
    if result.pose is not None:
        frame_pose = result.pose if offset is None else result.pose @ rigid(np.r_[0, 0, 0, -offset])
        links = [messages.transform(frame_pose, optical, fixed)]
        # Every viewer can draw a frame, while Rerun draws neither detections nor odometry.
        for track in located:
            child = messages.header(header.stamp, track_frame(track))
            links.append(messages.transform(rigid(np.r_[0.0, 0, 0, track.position]), child, fixed))
        yield "/tf", messages.type("tf2_msgs/TFMessage")(links)
    for track in located:
        yield "/motions", messages.motion(track, header)
    if result.is_complete:
        yield "/detections_3d", messages.detections_3d(located, header)
        yield "/objects", messages.objects(located, header)
