"""Limits on the input. They stand apart, so that reading a file need not load the kernels."""

MAX_SIDE = 8192  # pixels
PLAUSIBLE_DEPTH = 0.03, 150.0  # m; with nine tenths of an image beyond either, its unit is wrong
