"""Find what comes head-on. Taken for still, it seems too near, and so to float above the ground.

So does a table or a sign. The image is therefore searched below the cluster, down to where its
foot would be, for anything at its depth that might hold it up.
"""

import numpy as np

from contour_tracker_ros.bootstrap.clusters import RIM, Cluster, Rejection
from contour_tracker_ros.bootstrap.mesh import Mesh, groups_of
from contour_tracker_ros.frame import INDEPENDENT
from contour_tracker_ros.scene_motion.motion import SceneMotion
from contour_tracker_ros.scene_motion.two_view import TwoView
from contour_tracker_ros.vision.point_flow import mismatches
from contour_tracker_ros.vision.statistics import median

FEWEST = 5  # features
SAME_DEPTH = 0.15  # share of their parallax by which neighbours on one object may differ
FLOATING = 0.7  # the ground's nearness under the object's lowest part, over the object's own
HIGHEST = 0.2  # the same ratio; anything higher is more likely to hang than to rush at the camera
WIDEST = 2.5  # heights
SPACING = 4.0  # working pixels between the patches of the search
SUPPORT = 0.5  # log ratio by which a patch matches better at the object's depth than as ground
CLEAR = 0.1  # the mean log ratio the other way that shows ground under the object
POST = 0.1  # share of that mean below which a column of patches may hold a post
EVIDENCE = 3.5  # a second, so that the proof takes about a third of one
MOST_SCORE = 0.45  # and never fewer than three frames


def floating_clusters(
    motion: SceneMotion, view: TwoView, mesh: Mesh, eligible: np.ndarray
) -> list[Cluster]:
    ground = motion.travel.ground
    if ground is None or not motion.travel.forward:
        return []
    nearness, below = view.along / view.parallax_gain, view.nearness_of(ground)
    raised = FLOATING * view.along > np.maximum(below, 0) * view.parallax_gain + 2 * view.line_noise
    apart = np.abs(nearness[mesh.starts] - nearness[mesh.ends])
    alike = apart < SAME_DEPTH * mesh.lesser(nearness) + view.line_noise / mesh.lesser(
        view.parallax_gain
    )
    score = min(EVIDENCE * max(motion.frame.step, INDEPENDENT), MOST_SCORE)
    clusters, size = [], np.array(motion.frame.grey.shape[::-1])
    for members in groups_of(mesh, alike & mesh.lesser(raised & eligible), FEWEST):
        points, lowest = mesh.points[members], members[below[members].argmax()]
        turned = points @ motion.frame.to_upright.T
        low, high = turned.min(axis=0), turned.max(axis=0)
        own = median(nearness[members][below[members] >= median(below[members])])
        in_view = (points > RIM).all() and (points < size - RIM).all()
        upright = high[0] - low[0] < WIDEST * (high[1] - low[1])
        if in_view and upright and HIGHEST * own < below[lowest] < FLOATING * own:
            floats = _floats(motion, view, ground, low, high, own)
            # A thin post shows only in some frames, so those count against the cluster.
            clusters.append(
                Cluster(members, members, score if floats else -score, Rejection.OVERHANG)
            )
    return clusters


def _floats(
    motion: SceneMotion,
    view: TwoView,
    ground: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    nearness: float,
) -> bool:
    """Whether ground shows under a box of this nearness, and nothing reaches down to it.

    The box's corners, `low` and `high`, are in the image as it would be upright.
    """
    assert motion.previous
    frame, camera = motion.frame, motion.frame.working_camera
    columns = np.arange(low[0] - SPACING / 2, high[0] + SPACING, SPACING)
    bottom = max(frame.to_upright[1] @ frame.grey.shape[::-1], 0)
    rows = np.arange(high[1] + SPACING, bottom - SPACING, SPACING / 2)
    pixels = np.stack(np.meshgrid(columns, rows), axis=-1) @ frame.to_upright
    middle = camera.rays(pixels[:, len(columns) // 2]) @ ground[:2] + ground[2]
    pixels = pixels[middle < 0.9 * nearness].reshape(-1, 2).astype(np.float32)
    if not len(pixels):
        return False
    rays = camera.rays(pixels)
    as_object, as_ground = (
        mismatches(
            frame.pyramid,
            motion.previous.pyramid,
            pixels,
            (camera.project(view.egomotion.earlier(rays, each)) - pixels).astype(np.float32),
        )
        for each in (nearness, rays @ ground[:2] + ground[2])
    )
    for_ground = np.log(as_object / as_ground).reshape(-1, len(columns))
    supported = np.flatnonzero(for_ground.min(axis=1) < -SUPPORT)
    gap = supported[-1] + 1 if len(supported) else 0
    # The last patch that holds a part of the object reaches half a patch below it.
    if gap == len(for_ground) or middle[max(gap - 2, 0)] > FLOATING * nearness:
        return False
    by_column = for_ground[gap:].mean(axis=0)  # a thin post shows faintly, but in every row
    return bool(by_column.mean() > CLEAR and by_column.min() > POST * by_column.mean())
