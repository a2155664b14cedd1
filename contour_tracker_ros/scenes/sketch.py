"""Paint flat, textured cut-outs. Lengths are metres, with y up; colours are RGB."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import cv2
import numpy as np

Colour = Sequence[float] | np.ndarray
Points = Sequence[Sequence[float]] | np.ndarray
Bounds = tuple[float, float, float, float]  # left, bottom, right, top

SUBPIXEL_BITS = 4
LEVELS_AN_OCTAVE = 2  # of a sprite's reduced copies; with fewer, the change between two shows


class Sprite:
    """A finished cut-out: BGRA, with the colours already multiplied by the opacity."""

    def __init__(self, pixels: np.ndarray, bounds: Bounds) -> None:
        left, bottom, right, top = self.bounds = bounds
        self.corners = np.array(
            [(left, bottom, 1), (right, bottom, 1), (right, top, 1), (left, top, 1)]
        )
        self._pixels = pixels
        self._density = pixels.shape[1] / (right - left)
        self._reduced: dict[tuple[int, ...], tuple[np.ndarray, np.ndarray]] = {}

    def seen_at(self, density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A copy that does not alias at these pixels a metre (x, y), and its map to metres."""
        octaves = np.log2(np.maximum(self._density / np.maximum(density, 0.1), 1))
        levels = tuple(round(LEVELS_AN_OCTAVE * each) for each in octaves)
        if levels not in self._reduced:
            width, height = (
                max(round(side / 2 ** (level / LEVELS_AN_OCTAVE)), 1)
                for side, level in zip(self._pixels.shape[1::-1], levels, strict=True)
            )
            left, bottom, right, top = self.bounds
            dx, dy = (right - left) / width, (bottom - top) / height
            self._reduced[levels] = (
                cv2.resize(self._pixels, (width, height), interpolation=cv2.INTER_AREA),
                np.array([(dx, 0, left + dx / 2), (0, dy, top + dy / 2), (0, 0, 1)]),
            )
        return self._reduced[levels]


class Sketch:
    """A transparent sheet of `density` pixels a metre."""

    def __init__(self, bounds: Bounds, density: float, rng: np.random.Generator) -> None:
        left, bottom, right, top = self._bounds = bounds
        self._density, self._rng = density, rng
        shape = round((top - bottom) * density), round((right - left) * density), 4
        self._pixels: np.ndarray = np.zeros(shape, np.uint8)

    def polygon(self, points: Points, colour: Colour) -> None:
        left, _, _, top = self._bounds
        pixels = (np.asarray(points) - (left, top)) * (self._density, -self._density) - 0.5
        ring = np.rint(pixels * 2**SUBPIXEL_BITS).astype(np.int32)
        red, green, blue = map(float, colour)
        cv2.fillPoly(self._pixels, [ring], (blue, green, red, 255), cv2.LINE_AA, SUBPIXEL_BITS)

    def box(self, left: float, bottom: float, right: float, top: float, colour: Colour) -> None:
        self.polygon([(left, bottom), (right, bottom), (right, top), (left, top)], colour)

    def oval(self, x: float, y: float, radius_x: float, radius_y: float, colour: Colour) -> None:
        self.polygon(_CIRCLE * (radius_x, radius_y) + (x, y), colour)

    def blob(self, points: Points, colour: Colour) -> None:
        """A polygon with its corners rounded off (Chaikin's method)."""
        ring = np.asarray(points, float)
        for _ in range(3):
            step = (np.roll(ring, -1, axis=0) - ring) / 4
            ring = np.hstack([ring + step, ring + 3 * step]).reshape(-1, 2)
        self.polygon(ring, colour)

    def limb(self, start: Sequence[float], end: Sequence[float], colour: Colour) -> None:
        """The hull of two discs, each given as x, y, radius."""
        discs = np.vstack([_CIRCLE * radius + (x, y) for x, y, radius in (start, end)])
        self.polygon(cv2.convexHull(discs.astype(np.float32))[:, 0], colour)

    @contextmanager
    def inside(self) -> Iterator[None]:
        """Keep what is painted meanwhile within the present outline."""
        opacity = self._pixels[..., 3:].astype(np.float32)
        yield
        self._pixels = np.rint(
            self._pixels * (opacity / np.maximum(self._pixels[..., 3:], 1))
        ).astype(np.uint8)

    def mottle(self, strength: float, coarsest: float) -> None:
        """Vary the brightness at every scale up to `coarsest`, as real surfaces do."""
        noise = fractal_noise(self._pixels.shape[:2], coarsest * self._density, self._rng)
        self._light(1 + strength * noise)

    def round_off(self, radius: float) -> None:
        """Shade the edges as those of a solid body that is lit from above."""
        opacity = self._pixels[..., 3].astype(np.float32) / 255
        spread = radius * self._density
        height = cv2.GaussianBlur(opacity, (0, 0), spread)
        slope = np.gradient(height, axis=0) + 0.5 * np.gradient(height, axis=1)
        self._light(0.7 + 0.33 * height + 0.5 * spread * slope)

    def sprite(self) -> Sprite:
        return Sprite(self._pixels, self._bounds)

    def _light(self, gain: np.ndarray) -> None:
        *colours, opacity = cv2.split(self._pixels)
        lit = [cv2.min(cv2.multiply(each, gain, dtype=cv2.CV_8U), opacity) for each in colours]
        self._pixels = cv2.merge([*lit, opacity])


def fractal_noise(
    shape: tuple[int, ...], coarsest: float, rng: np.random.Generator, fade: float = 1.0
) -> np.ndarray:
    """Noise of unit deviation, from `coarsest` pixels down; each octave is `fade` of the last."""
    noise: np.ndarray = np.zeros((1, 1), np.float32)
    for octave in range(max(round(np.log2(coarsest)), 1), 0, -1):
        height, width = (side // 2**octave + 2 for side in shape)
        noise = cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC) / fade
        noise = noise + rng.standard_normal((height, width), np.float32)
    return cv2.resize((noise - noise.mean()) / noise.std(), shape[::-1])


_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
