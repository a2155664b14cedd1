"""How good an outline probably is, judged without the truth."""

import numpy as np

from contour_tracker_ros.segmentation.measurement import Measurement

NEAR = 8.0  # pixels outside the contour in which doubt counts
FAINT_EDGE = 2.0  # colour change a pixel
DOUBT_COST = 1.5
FAINT_COST = 3.0


def confidence_of(measurement: Measurement) -> float:
    """From 0 to 1: high if the evidence is clear, and the contour is steady and lies on edges."""
    phi, inside, carried = (
        measurement.visible.phi,
        measurement.visible.mask,
        measurement.motion.carried > 0,
    )
    if not (area := int(np.count_nonzero(inside))):
        return 0.0
    variances = (1 - np.tanh(measurement.odds[phi > -NEAR] / 2) ** 2) / 4
    # Enlarging a tiny object flattens its edges.
    faint = measurement.view.gradient[np.abs(phi) < 1] < FAINT_EDGE * min(
        measurement.view.window.scale, 1
    )
    steady = np.count_nonzero(inside & carried) / np.count_nonzero(inside | carried)
    cost = DOUBT_COST * variances.sum() / area + FAINT_COST * faint.sum() / (len(faint) + 1)
    return float(steady**0.5 * np.exp(-cost))
