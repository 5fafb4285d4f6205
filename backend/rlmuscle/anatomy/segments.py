"""The segments that `articulate` adds after the canonical ones."""

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.skeleton import INDEX, PARENTS, SEGMENTS, SIDES, sided

# Each with its parent, which carries it on the canonical skeleton.
_BONES = {"scapula": "clavicle", "kneecap": "shin", "radius": "forearm", "ulna": "forearm"}
# These hold no bone. They turn half as far as a joint, so flesh can round it without collapsing.
_HALFWAY = {
    "shoulder": "clavicle",
    "elbow": "upper_arm",
    "twist": "forearm",
    "hip": "pelvis",
    "knee": "thigh",
}
_ADDED = {
    sided(name, side): INDEX[sided(parent, side)]
    for name, parent in (_BONES | _HALFWAY).items()
    for side in SIDES
}
ALL_SEGMENTS = (*SEGMENTS, *_ADDED)
ALL_PARENTS = (*PARENTS, *_ADDED.values())
ALL_INDEX = {name: index for index, name in enumerate(ALL_SEGMENTS)}
TO_CANONICAL = np.eye(len(SEGMENTS))[[*range(len(SEGMENTS)), *_ADDED.values()]]  # (all segments, canonical)


def widened(weights: FloatArray) -> FloatArray:
    """Canonical weights (..., segments) with a column of zeros for each added segment."""
    return np.concatenate([weights, np.zeros((*weights.shape[:-1], len(_ADDED)), weights.dtype)], -1)
