"""What a track expects of a new frame."""

from dataclasses import dataclass

import numpy as np

from contour_tracker_ros.geometry.affine import Affine
from contour_tracker_ros.geometry.resampling import Field
from contour_tracker_ros.geometry.silhouette import Silhouette
from contour_tracker_ros.models.appearance import Appearance
from contour_tracker_ros.models.shape_memory import ShapeMemory
from contour_tracker_ros.segmentation.local_motion import Drift

DepthRange = tuple[float, float]  # the nearest and the farthest depth, in metres


@dataclass(frozen=True, eq=False)
class PixelHistory:
    """What is remembered of each pixel in and round an object. It travels with the flow."""

    drift: Drift | None = None
    moved: Field | None = None  # whether it moved when the object last did, from -1 to 1
    prompt: Field | None = None  # what is left of seeds and prompts, from -1 to 1
    by_depth: bool = False  # depth decided the last outline, so a coarse flow will do

    def prompted(self, said: Field) -> "PixelHistory":
        """A new prompt replaces the earlier ones where it has an opinion."""
        if self.prompt:
            earlier = self.prompt.on(said.window) * np.maximum(1 - np.abs(said.values), 0)
            said = Field(said.window, said.values + earlier)
        return PixelHistory(self.drift, None, said)


@dataclass(frozen=True, eq=False)
class Prediction:
    visible: Silhouette  # in the last frame
    whole: Silhouette  # with its hidden parts; the same object if there are none
    appearance: Appearance
    memory: ShapeMemory
    affine: Affine  # its expected map from this frame to the last one
    reliability: float = 1.0  # of its motion, when it last showed whole
    newborn: bool = False  # it may be a mere part of its object
    depths: DepthRange | None = None  # where its surface may be in this frame
    speed: float = 0.0  # m/s that it surely has
    has_moved: bool = True  # false for what was prompted, and may be part of the scenery
    history: PixelHistory = PixelHistory()

    @property
    def occluded(self) -> bool:
        return self.whole is not self.visible
