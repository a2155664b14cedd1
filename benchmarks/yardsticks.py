"""Fixed work that is timed beside the nodes, so that figures from two machines can be compared.

Each gives the CPU seconds of one frame on one thread, as the machine is now.
"""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from contour_tracker_ros import scenes

SIZE = 640, 480
FRAMES = 10  # that are timed


def flow_time() -> float:
    """OpenCV's medium DIS optical flow."""
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    greys = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in _images()]
    return _mean_time(lambda index: flow.calc(greys[index], greys[index + 1], None))


def network_time(model: Path) -> float:
    """The forward pass of an ONNX model with a fixed input size, and nothing before or after it."""
    import onnxruntime  # no other benchmark needs it

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    [image] = session.get_inputs()
    size = image.shape[3], image.shape[2]
    blobs = [cv2.dnn.blobFromImage(each, 1 / 255, size, swapRB=True) for each in _images()]
    return _mean_time(lambda index: session.run(None, {image.name: blobs[index]}))


@cache
def _images() -> list[np.ndarray]:
    return [shot.image for shot in scenes.render(size=SIZE, frames=FRAMES + 1)]


def _mean_time(work: Callable[[int], object]) -> float:
    work(0)  # the first call allocates
    began = time.thread_time()
    for index in range(FRAMES):
        work(index)
    return (time.thread_time() - began) / FRAMES
