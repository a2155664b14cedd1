"""Limits on the input. They stand apart, so that reading a file need not load the kernels."""

MAX_SIDE = 8192  # pixels
