"""Decode RVL (Wilson 2017), the quicker of the two codecs in image_transport's compressedDepth.

The image is a series of runs: a count of zeros, a count of other pixels, and then each of those as
its difference from the last. A number is written in nibbles of three bits and a flag for more.
"""

import numpy as np

from contour_tracker_ros.vision.compiled import kernel, subroutine

MOST_BITS = 30  # of a number, which is enough to count the pixels of any image


def decode_rvl(data: bytes, width: int, height: int) -> np.ndarray:
    """A uint16 image. Raises ValueError if the data ends early or overruns the image."""
    words = np.frombuffer(data, "<u4", len(data) // 4).astype(np.uint32)
    pixels = np.zeros(width * height, np.uint16)
    if not _fill(words, pixels):
        raise ValueError(f"the {width}x{height} RVL image is truncated or corrupt")
    return pixels.reshape(height, width)


@subroutine
def _number(words: np.ndarray, nibble: int) -> tuple[int, int]:
    """The number that begins at that nibble, or -1, and where the next begins."""
    value = bits = 0
    while nibble < 8 * len(words) and bits < MOST_BITS:
        digit = int(words[np.uint64(nibble >> 3)]) >> (28 - 4 * (nibble & 7))
        value |= (digit & 7) << bits
        nibble, bits = nibble + 1, bits + 3
        if not digit & 8:
            return value, nibble
    return -1, nibble


@kernel
def _fill(words: np.ndarray, pixels: np.ndarray) -> bool:
    nibble = done = level = 0
    while done < len(pixels):
        zeros, nibble = _number(words, nibble)
        count, nibble = _number(words, nibble)
        if min(zeros, count) < 0 or done + zeros + count > len(pixels):
            return False
        done += zeros + count
        for k in range(done - count, done):
            step, nibble = _number(words, nibble)
            if step < 0:
                return False
            level += (step >> 1) ^ -(step & 1)  # the lowest bit is the sign
            pixels[np.uint64(k)] = level
    return True
