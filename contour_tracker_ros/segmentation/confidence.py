"""How good an outline probably is, judged without the truth."""

import numpy as np

from contour_tracker_ros.segmentation.measurement import Measurement
from contour_tracker_ros.vision.compiled import f32, kernel

NEAR = 8.0  # pixels outside the contour in which unclear evidence counts
FAINT_EDGE = 2.0  # colour change a pixel
VARIANCE_COST = 1.5
FAINT_COST = 3.0


def confidence_of(measurement: Measurement) -> float:
    """From 0 to 1: high if the evidence is clear, and the contour is steady and lies on edges."""
    view, carried = measurement.view, measurement.motion.carried
    faint = FAINT_EDGE * min(view.window.scale, 1)  # enlarging a tiny object flattens its edges
    return _confidence(measurement.visible.phi, carried, measurement.odds, view.gradient, faint)


@kernel
def _confidence(
    phi: np.ndarray, carried: np.ndarray, odds: np.ndarray, gradient: np.ndarray, faint: float
) -> float:
    levels, past, evidence, edges = phi.ravel(), carried.ravel(), odds.ravel(), gradient.ravel()
    area = both = either = contour = weak = variance = f32(0)
    for k in range(len(levels)):
        inside, was_inside, on_contour = levels[k] > 0, past[k] > 0, abs(levels[k]) < 1
        area, both = area + f32(inside), both + f32(inside & was_inside)
        either, contour = either + f32(inside | was_inside), contour + f32(on_contour)
        weak += f32(on_contour & (edges[k] < f32(faint)))
        square = evidence[k] * evidence[k]
        cosh = f32(2) + square * (f32(1 / 4) + square * f32(1 / 160))
        variance += f32(levels[k] > f32(-NEAR)) / (cosh * cosh)  # p (1 - p)
    if not area:
        return 0.0
    cost = VARIANCE_COST * variance / area + FAINT_COST * weak / (contour + 1)
    return np.sqrt(both / either) * np.exp(-cost)
