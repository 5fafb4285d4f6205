"""Puts the whole atlas into another rest pose."""

from dataclasses import replace

import numpy as np

from rlmuscle.anatomy.atlas import Atlas
from rlmuscle.anatomy.skinning import posed_skeleton, repose
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Muscle
from rlmuscle.skeleton import INDEX, SIDES


def pose_atlas(atlas: Atlas, rotation: FloatArray) -> Atlas:
    """Turns each segment by its `rotation` (segments, 3, 3) about its joint, the pelvis staying put."""
    points, weights = atlas.points()
    posed = atlas.with_points(repose(points, weights, atlas.skeleton, rotation))
    arms = [INDEX[f"upper_arm.{side}"] for side in SIDES]
    arms_still = rotation.copy()
    arms_still[arms] = rotation[[INDEX[f"clavicle.{side}"] for side in SIDES]]
    still = atlas.with_points(repose(points, weights, atlas.skeleton, arms_still))
    muscles = tuple(
        _drawn_out(unmoved, moved) if spans_armpit(moved.origin.segment, moved.insertion.segment) else moved
        for moved, unmoved in zip(posed.muscles, still.muscles, strict=True)
    )
    return replace(posed, muscles=muscles, skeleton=posed_skeleton(atlas.skeleton, rotation))


def spans_armpit(origin: int, insertion: int) -> bool:
    """Whether a muscle runs from the trunk straight to an upper arm, as the pectorals and latissimus do."""
    return origin <= INDEX["head"] and insertion in [INDEX[f"upper_arm.{side}"] for side in SIDES]


def _drawn_out(still: Muscle, moved: Muscle) -> Muscle:
    """Stretches a sheet towards its moved insertion. Skinning would swing it out from the ribs in an arc."""
    pull = moved.insertion.cord[-1] - still.insertion.cord[-1]
    path = np.vstack([still.control.mean((1, 2)), still.insertion.cord[1:]])
    length = np.cumsum(np.linalg.norm(np.diff(path, axis=0, prepend=path[:1]), axis=1))
    shift = (length[:, None] / length[-1]) ** 1.5 * pull
    rows = len(still.control)
    return replace(
        still,
        control=still.control + shift[:rows, None, None],
        insertion=replace(still.insertion, cord=still.insertion.cord + shift[rows - 1 :]),
    )
