"""Limits on the input. They stand apart, so that reading a file need not load the kernels."""

MAX_SIDE = 8192  # pixels
LEAST_DEPTH = 0.01  # share of its pixels that a depth image must have measured
