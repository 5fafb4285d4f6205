"""Moves the joints that riggers place by taste to where the body's own muscles say they are.

A rig may put the spine against the skin of the back, or the hips under the buttocks. About such pivots some
muscles would have no leverage. Each pivot therefore goes where the atlas's joint lies among the same muscles.
The joints' rotations stay the animator's.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rlmuscle.anatomy.atlas import load_atlas
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body, Muscle
from rlmuscle.control.axes import part
from rlmuscle.skeleton import PARENTS, SEGMENTS, Skeleton

MOVED = ("lumbar", "thorax", "neck", "head", "clavicle", "upper_arm", "thigh")
NEIGHBOURHOOD = 0.06  # m, in the atlas


def with_anatomical_pivots(body: Body) -> Body:
    atlas, skeleton = load_atlas(), body.figure.skeleton
    originals = {muscle.name: muscle for muscle in atlas.muscles}
    fitted = [muscle for muscle in body.muscles if muscle.name in originals]
    if len(fitted) < len(originals):
        return body
    ours, _ = _control_points(fitted)
    theirs, weights = _control_points([originals[muscle.name] for muscle in fitted])

    joints, tips = skeleton.joints.astype(float), skeleton.tips.astype(float)
    for segment, parent in enumerate(PARENTS):
        if part(SEGMENTS[segment]) not in MOVED:
            continue
        distance = np.linalg.norm(theirs - atlas.skeleton.joints[segment], axis=1)
        near = np.flatnonzero(distance < 3.0 * NEIGHBOURHOOD)
        source = _neutral(atlas.skeleton, segment, theirs[near], weights[near])
        target = _neutral(skeleton, segment, ours[near], weights[near])
        # The affine map that best takes the atlas's points to the body's, evaluated at the joint.
        trust = np.exp(-0.5 * (distance[near, None] / NEIGHBOURHOOD) ** 2)
        design = np.column_stack([np.ones(len(near)), source])
        shift = (
            skeleton.orientation[parent] @ np.linalg.lstsq(trust * design, trust * target, rcond=None)[0][0]
        )
        tips[np.isclose(skeleton.tips, skeleton.joints[segment]).all(axis=1)] += shift
        joints[segment] += shift
    return replace(body, figure=replace(body.figure, skeleton=replace(skeleton, joints=joints, tips=tips)))


def _control_points(muscles: Sequence[Muscle]) -> tuple[FloatArray, FloatArray]:
    points = np.concatenate([muscle.control.reshape(-1, 3) for muscle in muscles])
    return points, np.concatenate([muscle.weights.reshape(-1, len(SEGMENTS)) for muscle in muscles])


def _neutral(skeleton: Skeleton, segment: int, points: FloatArray, weights: FloatArray) -> FloatArray:
    """Points near a joint, from that joint, with each segment turned back to the neutral pose."""
    turns = (weights @ skeleton.orientation.reshape(-1, 9)).reshape(-1, 3, 3)
    return np.einsum("pi,pij->pj", points - skeleton.joints[segment], turns)
