"""From a prediction and the evidence of one frame to a contour."""
