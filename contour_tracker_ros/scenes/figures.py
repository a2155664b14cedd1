"""Jointed figures, with the ground at y = 0. Those seen from the side face +x."""

from dataclasses import dataclass
from math import cos, pi, sin
from typing import Protocol

import numpy as np

from contour_tracker_ros.scenes.sketch import Colour, Sketch, Sprite

Pose = list[tuple[Sprite, np.ndarray]]  # parts from back to front, each with its 3x3 placement

DENSITY = 200  # pixels a metre
DARK, WHITE = (38, 36, 42), (240, 238, 232)
FAR_SIDE = 0.75  # brightness of the limbs that the body shades


class Figure(Protocol):
    length: float  # m along the ground

    def pose(self, travelled: float, vigour: float) -> Pose:
        """After `travelled` metres; `vigour` runs from 0, standing, to 1, in full stride."""


@dataclass(frozen=True)
class Outfit:
    top: Colour
    trim: Colour
    trousers: Colour
    skin: Colour
    hair: Colour
    pattern: str  # stripes, checks or spots
    backpack: Colour | None = None


OUTFITS = (
    Outfit((214, 58, 48), (120, 24, 30), (52, 78, 128), (226, 174, 140), (70, 44, 30), "checks",
           backpack=(236, 178, 52)),
    Outfit((36, 110, 200), WHITE, (58, 54, 62), (150, 100, 72), (28, 24, 24), "stripes"),
    Outfit((246, 198, 48), (150, 84, 30), (104, 44, 70), (236, 190, 160), (160, 78, 36), "spots"),
    Outfit((140, 66, 170), (236, 200, 236), (40, 48, 84), (198, 146, 108), (40, 30, 28), "checks"),
    Outfit((20, 160, 160), (16, 60, 80), (112, 70, 40), (112, 74, 54), (200, 200, 200), "stripes",
           backpack=(226, 96, 40)),
)  # fmt: skip


class Walker:
    length = 0.7
    STRIDE = 1.35  # m for a whole cycle of two steps
    THIGH, SHIN, UPPER_ARM = 0.44, 0.48, 0.29

    def __init__(self, outfit: Outfit, rng: np.random.Generator) -> None:
        self._outfit, self._rng = outfit, rng
        self._body = self._paint_body()
        self._legs = [self._paint_leg(light) for light in (FAR_SIDE, 1)]
        self._arms = [self._paint_arm(light) for light in (FAR_SIDE, 0.92)]

    def pose(self, travelled: float, vigour: float) -> Pose:
        phases = [2 * pi * travelled / self.STRIDE + offset for offset in (pi, 0)]
        hips = [vigour * (0.1 + 0.4 * sin(phase)) for phase in phases]
        # A knee bends most while its leg swings forward.
        knees = [-vigour * (0.1 + 0.9 * max(cos(phase + 0.5), 0) ** 2) for phase in phases]
        height = max(
            self.THIGH * cos(hip) + self.SHIN * cos(hip + knee)
            for hip, knee in zip(hips, knees, strict=True)
        )
        trunk = _joint(0, height, -0.05 * vigour)
        legs, arms = [], []
        for side, phase in enumerate(phases):
            hip = _joint(0, height, hips[side])
            legs.append(_chain(self._legs[side], hip, self.THIGH, knees[side]))
            swing = -0.45 * vigour * sin(phase)
            shoulder = trunk @ _joint(0, 0.5, swing)
            arms.append(_chain(self._arms[side], shoulder, self.UPPER_ARM, 0.4 + swing / 2))
        return [*arms[0], *legs[0], *legs[1], (self._body, trunk), *arms[1]]

    def _paint_body(self) -> Sprite:
        outfit, sketch = self._outfit, Sketch((-0.4, -0.15, 0.25, 0.95), DENSITY, self._rng)
        sketch.blob(
            [(-0.16, -0.08), (0.15, -0.08), (0.15, 0.0), (0.13, 0.2), (0.18, 0.45), (0.06, 0.61),
             (-0.1, 0.61), (-0.17, 0.45), (-0.12, 0.18), (-0.16, 0.0)],
            outfit.top,
        )  # fmt: skip
        self._print_pattern(sketch, 1)
        if outfit.backpack is not None:
            pack = np.array(outfit.backpack)
            sketch.blob([(-0.1, 0.58), (-0.3, 0.55), (-0.36, 0.12), (-0.08, 0.08)], pack)
            sketch.blob([(-0.2, 0.34), (-0.35, 0.34), (-0.35, 0.15), (-0.2, 0.15)], pack * 0.65)
            sketch.limb((-0.28, 0.43, 0.008), (-0.14, 0.46, 0.008), DARK)
        sketch.limb((0, 0.6, 0.046), (0.015, 0.68, 0.044), np.array(outfit.skin) * 0.85)
        sketch.oval(0.03, 0.74, 0.093, 0.115, outfit.skin)
        sketch.polygon([(0.11, 0.76), (0.14, 0.715), (0.1, 0.7)], outfit.skin)
        sketch.blob(
            [(0.15, 0.8), (0.08, 0.89), (-0.09, 0.87), (-0.1, 0.7), (-0.03, 0.64), (0.02, 0.79)],
            outfit.hair,
        )
        sketch.oval(0.085, 0.757, 0.009, 0.009, DARK)
        return _finish(sketch)

    def _paint_leg(self, light: float) -> tuple[Sprite, Sprite]:
        cloth = np.array(self._outfit.trousers) * light
        thigh, shin = (Sketch((-0.13, -0.54, 0.23, 0.13), DENSITY, self._rng) for _ in range(2))
        thigh.limb((0, 0, 0.108), (0, -self.THIGH, 0.072), cloth)
        thigh.box(-0.05, -0.27, 0.045, -0.15, cloth * 1.3)
        thigh.box(-0.05, -0.17, 0.045, -0.15, cloth * 0.6)
        shin.limb((0, 0, 0.072), (0, -0.38, 0.052), cloth)
        self._paint_shoe(shin, light)
        return _finish(thigh, 0.12), _finish(shin, 0.12)

    def _paint_shoe(self, shin: Sketch, light: float) -> None:
        shin.blob(
            [(-0.07, -0.37), (0.04, -0.38), (0.2, -0.43), (0.2, -0.48), (-0.09, -0.49)],
            np.array(WHITE) * light,
        )
        shin.limb((-0.05, -0.472, 0.01), (0.17, -0.472, 0.01), DARK)

    def _paint_arm(self, light: float) -> tuple[Sprite, Sprite]:
        upper, lower = (Sketch((-0.09, -0.38, 0.09, 0.09), DENSITY, self._rng) for _ in range(2))
        cloth = np.array(self._outfit.top) * light
        upper.limb((0, 0, 0.064), (0, -self.UPPER_ARM, 0.05), cloth)
        lower.limb((0, 0, 0.05), (0, -0.21, 0.04), cloth)
        for sleeve in upper, lower:
            self._print_pattern(sleeve, light)
        lower.oval(0, -0.29, 0.04, 0.058, np.array(self._outfit.skin) * light)
        return _finish(upper), _finish(lower)

    def _print_pattern(self, sketch: Sketch, light: float) -> None:
        trim, pattern = np.array(self._outfit.trim) * light, self._outfit.pattern
        with sketch.inside():
            for offset in np.arange(-0.4, 0.7, 0.11):
                if pattern in ("stripes", "checks"):
                    sketch.box(-0.3, offset, 0.3, offset + 0.028, trim)
                if pattern == "checks":
                    sketch.box(offset, -0.4, offset + 0.022, 0.7, trim)
                if pattern == "spots":
                    for x in np.arange(-0.2, 0.2, 0.1) + self._rng.uniform(0, 0.1):
                        sketch.oval(x, offset, 0.023, 0.023, trim)


class OncomingWalker(Walker):
    """Seen from the front. Its limbs swing as a walker's do, and so only look shorter."""

    def pose(self, travelled: float, vigour: float) -> Pose:
        phase = 2 * pi * travelled / self.STRIDE
        height = self.THIGH + self.SHIN - 0.03 * vigour * sin(phase) ** 2
        trunk = _joint(0.02 * vigour * cos(phase), height, 0.02 * vigour * cos(phase))
        limbs: Pose = []
        for side, sign in enumerate((1, -1)):
            lift, swing = (vigour * max(sign * wave(phase), 0) for wave in (cos, sin))
            shortened = height / (self.THIGH + self.SHIN) - 0.15 * lift
            hip = trunk @ _joint(0.09 * sign, 0, 0.02 * sign) @ np.diag([0.85, shortened, 1])
            limbs += _chain(self._legs[side], hip, self.THIGH, 0)
            shoulder = trunk @ _joint(0.2 * sign, 0.5, 0.13 * sign)
            shoulder = shoulder @ np.diag([0.9, 1 - 0.2 * swing, 1])
            limbs += _chain(self._arms[1], shoulder, self.UPPER_ARM, -sign * (0.1 + 0.3 * swing))
        return [*limbs, (self._body, trunk)]

    def _paint_body(self) -> Sprite:
        outfit, sketch = self._outfit, Sketch((-0.3, -0.15, 0.3, 0.95), DENSITY, self._rng)
        half = [(0.19, -0.08), (0.19, 0.0), (0.16, 0.22), (0.23, 0.56), (0.07, 0.61)]
        sketch.blob([*half, *((-x, y) for x, y in reversed(half))], outfit.top)
        self._print_pattern(sketch, 1)
        sketch.limb((0, 0.6, 0.048), (0, 0.68, 0.046), np.array(outfit.skin) * 0.85)
        sketch.oval(0, 0.775, 0.094, 0.1, outfit.hair)
        sketch.oval(0, 0.73, 0.08, 0.095, outfit.skin)
        for x in -0.033, 0.033:
            sketch.oval(x, 0.752, 0.01, 0.008, DARK)
        sketch.oval(0, 0.685, 0.024, 0.005, np.array(outfit.skin) * 0.6)
        return _finish(sketch)

    def _paint_shoe(self, shin: Sketch, light: float) -> None:
        shin.oval(0, -0.43, 0.066, 0.055, np.array(WHITE) * light)
        shin.limb((-0.05, -0.472, 0.01), (0.05, -0.472, 0.01), DARK)


class Dog:
    length = 0.9
    STRIDE, UPPER_LEG = 0.85, 0.22
    COAT, PATCH = np.array((190, 112, 48)), (66, 42, 30)

    def __init__(self, rng: np.random.Generator) -> None:
        body = Sketch((-0.45, -0.2, 0.75, 0.45), DENSITY, rng)
        body.blob(
            [(-0.42, 0.16), (0, 0.13), (0.3, 0.18), (0.42, 0), (0.25, -0.19), (-0.1, -0.1),
             (-0.4, -0.12)],
            self.COAT,
        )  # fmt: skip
        body.limb((0.27, 0.04, 0.11), (0.43, 0.24, 0.08), self.COAT)
        body.oval(0.47, 0.27, 0.11, 0.09, self.COAT)
        with body.inside():
            body.blob([(-0.33, 0.25), (0.22, 0.25), (0.12, -0.05), (-0.22, 0)], self.PATCH)
            body.oval(0.37, -0.03, 0.08, 0.15, WHITE)
            for x, y in rng.uniform((-0.38, -0.1), (0.25, 0.12), (9, 2)):
                body.oval(x, y, 0.024, 0.017, WHITE)
            body.limb((0.27, 0.22, 0.016), (0.46, 0.1, 0.016), (210, 40, 40))
        body.limb((0.55, 0.245, 0.052), (0.65, 0.23, 0.038), WHITE)
        body.oval(0.68, 0.245, 0.02, 0.018, DARK)
        body.oval(0.52, 0.3, 0.012, 0.012, DARK)
        body.blob([(0.47, 0.38), (0.36, 0.36), (0.36, 0.14), (0.46, 0.2)], self.PATCH)
        tail = Sketch((-0.06, -0.06, 0.06, 0.32), DENSITY, rng)
        tail.limb((0, 0, 0.035), (0, 0.2, 0.026), self.PATCH)
        tail.limb((0, 0.2, 0.026), (0.015, 0.27, 0.016), WHITE)
        self._body, self._tail = _finish(body, 0.1), _finish(tail)
        self._legs = [self._paint_leg(light, rng) for light in (FAR_SIDE, 1)]

    def pose(self, travelled: float, vigour: float) -> Pose:
        phase = 2 * pi * travelled / self.STRIDE
        trunk = _joint(0, 0.47 - 0.05 * (vigour * sin(phase)) ** 2, 0)
        sides: list[Pose] = [[], []]
        for side, x, offset in (0, -0.28, 0), (0, 0.24, pi), (1, -0.28, pi), (1, 0.24, 0):  # a trot
            hip = trunk @ _joint(x, -0.03, 0.5 * vigour * sin(phase + offset))
            knee = -0.8 * vigour * max(cos(phase + offset), 0)
            sides[side] += _chain(self._legs[side], hip, self.UPPER_LEG, knee)
        tail = trunk @ _joint(-0.34, 0.08, 0.6 + 0.25 * sin(phase))
        return [*sides[0], (self._tail, tail), (self._body, trunk), *sides[1]]

    def _paint_leg(self, light: float, rng: np.random.Generator) -> tuple[Sprite, Sprite]:
        upper, lower = (Sketch((-0.1, -0.28, 0.1, 0.1), DENSITY, rng) for _ in range(2))
        upper.limb((0, 0, 0.078), (0, -self.UPPER_LEG, 0.036), self.COAT * light)
        lower.limb((0, 0, 0.036), (0, -0.18, 0.027), self.COAT * light)
        lower.oval(0.018, -0.195, 0.048, 0.028, np.array(WHITE) * light)
        return _finish(upper, 0.1), _finish(lower, 0.1)


class Rover:
    """A six-wheeled delivery robot."""

    length = 1.1
    WHEEL = 0.15  # radius

    def __init__(self, rng: np.random.Generator) -> None:
        orange, steel = (244, 116, 28), (150, 156, 166)
        body = Sketch((-0.6, 0.1, 0.6, 1.05), 2 * DENSITY, rng)
        body.limb((0.27, 0.7, 0.03), (0.27, 0.88, 0.03), steel)
        body.limb((0.2, 0.93, 0.06), (0.36, 0.93, 0.06), DARK)
        body.oval(0.36, 0.93, 0.03, 0.035, (90, 200, 250))
        shell = [(-0.55, 0.16), (0.55, 0.16), (0.55, 0.3), (0.53, 0.78), (0.2, 0.78), (-0.4, 0.78)]
        body.blob([*shell, (-0.55, 0.78), (-0.55, 0.3)], orange)
        with body.inside():
            body.box(-0.6, 0.1, 0.6, 0.3, DARK)
            body.box(-0.6, 0.65, 0.6, 0.665, DARK)
            body.box(-0.6, 0.67, 0.2, 0.8, WHITE)
            body.box(0.42, 0.46, 0.6, 0.55, (255, 240, 170))
        body.box(-0.43, 0.37, -0.19, 0.6, WHITE)
        for x, y in np.argwhere(rng.random((5, 5)) < 0.5) * 0.04 + (-0.41, 0.385):
            body.box(x, y, x + 0.04, y + 0.04, DARK)
        for x in -0.1, 0.04, 0.18:
            chevron = [(0, 0.4), (0.06, 0.4), (0.14, 0.49), (0.06, 0.58), (0, 0.58), (0.08, 0.49)]
            body.polygon(np.add(chevron, (x, 0)), WHITE)
        wheel = Sketch((-0.17, -0.17, 0.17, 0.17), 2 * DENSITY, rng)
        wheel.oval(0, 0, self.WHEEL, self.WHEEL, DARK)
        wheel.oval(0, 0, 0.09, 0.09, steel)
        for angle in np.arange(5) * 2 * pi / 5:
            wheel.oval(0.055 * cos(angle), 0.055 * sin(angle), 0.018, 0.018, DARK)
        self._body, self._wheel = _finish(body), _finish(wheel)

    def pose(self, travelled: float, vigour: float) -> Pose:
        body = _joint(0, 0, 0.012 * vigour * sin(9 * travelled))
        wheels = [_joint(x, self.WHEEL, x - travelled / self.WHEEL) for x in (-0.35, 0, 0.35)]
        return [(self._body, body), *((self._wheel, joint) for joint in wheels)]


def _finish(sketch: Sketch, roughness: float = 0.05) -> Sprite:
    sketch.mottle(roughness, 0.08)
    sketch.round_off(0.025)
    return sketch.sprite()


def _joint(x: float, y: float, angle: float) -> np.ndarray:
    """A positive angle swings a hanging part forward."""
    return np.array([(cos(angle), -sin(angle), x), (sin(angle), cos(angle), y), (0, 0, 1)])


def _chain(parts: tuple[Sprite, Sprite], root: np.ndarray, length: float, bend: float) -> Pose:
    return [(parts[1], root @ _joint(0, -length, bend)), (parts[0], root)]
