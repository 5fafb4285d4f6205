"""Reflection from the body's right side to its left."""

from dataclasses import replace

import numpy as np

from rlmuscle.anatomy.segments import ALL_INDEX, ALL_SEGMENTS
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Attachment, Muscle
from rlmuscle.rig.rotations import X

MIRROR = np.array([-1.0, 1.0, 1.0])
OPPOSITE = np.array([ALL_INDEX[name.translate(str.maketrans("LR", "RL"))] for name in ALL_SEGMENTS])


def other_side(weights: FloatArray) -> FloatArray:
    """Weights (..., segments) with left and right exchanged."""
    return np.ascontiguousarray(weights[..., OPPOSITE[: weights.shape[-1]]])


def reflected(points: FloatArray, centre: FloatArray | float, normal: FloatArray) -> FloatArray:
    return points - 2 * ((points - centre) @ normal)[..., None] * normal


def left_muscle(right: Muscle, centre: FloatArray | float = 0.0, normal: FloatArray = X) -> Muscle:
    """The mirror image of a right muscle in a plane. Its `v` is reversed, to stay right-handed."""

    def reflect(end: Attachment) -> Attachment:
        return Attachment(int(OPPOSITE[end.segment]), reflected(end.cord, centre, normal))

    return replace(
        right,
        name=right.name.removesuffix(".R") + ".L",
        control=reflected(right.control[:, ::-1], centre, normal),
        weights=other_side(right.weights[:, ::-1]),
        guides=None if right.guides is None else other_side(right.guides[:, ::-1]),
        origin=reflect(right.origin),
        insertion=reflect(right.insertion),
    )
