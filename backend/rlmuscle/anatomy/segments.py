"""The segments that `articulate` adds after the canonical ones."""

from typing import NamedTuple

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.skeleton import INDEX, PARENTS, SEGMENTS, SIDES, sided


class Slider(NamedTuple):
    """A segment that turns with its parent but is pinned to another, where muscles take hold.

    Weight on it slides flesh along the parent as a muscle shortens, where the joint alone would fold it.
    """

    parent: str
    pinned_to: str
    joint: str
    offset: tuple[float, float, float]  # m from the joint on a body of the atlas's size: outward, back and up


# Each with its parent, which carries it on the canonical skeleton.
BONES = {"scapula": "clavicle", "kneecap": "shin", "radius": "forearm", "ulna": "forearm"}
# The rest hold no bone. These turn half as far as a joint, so flesh can round it without collapsing.
_HALFWAY = {
    "shoulder": "clavicle",
    "elbow": "upper_arm",
    "twist": "forearm",
    "hip": "pelvis",
    "knee": "thigh",
}
SLIDERS = {
    "groin": Slider("thigh", "pelvis", "thigh", (0.01, -0.06, 0.05)),
    "pubis": Slider("thigh", "pelvis", "thigh", (-0.06, -0.04, -0.02)),
    "seat": Slider("thigh", "pelvis", "thigh", (-0.025, 0.04, -0.055)),
    "calf": Slider("shin", "thigh", "shin", (0, 0.03, 0.05)),
    "hamstring": Slider("thigh", "shin", "shin", (0, 0.03, -0.045)),
    "biceps": Slider("upper_arm", "forearm", "forearm", (0, -0.02, -0.045)),
    "epicondyle": Slider("forearm", "upper_arm", "forearm", (0, -0.015, 0.06)),
    "armpit": Slider("thorax", "upper_arm", "upper_arm", (0, 0, -0.07)),
    "blade": Slider("thorax", "scapula", "upper_arm", (-0.07, 0.07, 0)),
    "deltoid": Slider("upper_arm", "scapula", "upper_arm", (0, 0, 0.045)),
}
# One more slides down the thigh, as far as the kneecap has come round the knee.
SLIDING = {name: slider.parent for name, slider in SLIDERS.items()} | {"quadriceps": "thigh"}
_ADDED = {
    sided(name, side): INDEX[sided(parent, side)]
    for name, parent in (BONES | _HALFWAY | SLIDING).items()
    for side in SIDES
}
ALL_SEGMENTS = (*SEGMENTS, *_ADDED)
ALL_PARENTS = (*PARENTS, *_ADDED.values())
ALL_INDEX = {name: index for index, name in enumerate(ALL_SEGMENTS)}
TO_CANONICAL = np.eye(len(SEGMENTS))[[*range(len(SEGMENTS)), *_ADDED.values()]]  # (all segments, canonical)


def widened(weights: FloatArray) -> FloatArray:
    """Canonical weights (..., segments) with a column of zeros for each added segment."""
    return np.concatenate([weights, np.zeros((*weights.shape[:-1], len(_ADDED)), weights.dtype)], -1)
