"""The walker's joints: each canonical joint is one to three hinges, with a servo motor on each."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from rlmuscle.arrays import FloatArray
from rlmuscle.control.axes import CHAIN
from rlmuscle.rig.rotations import about, inverse
from rlmuscle.skeleton import PARENTS, SEGMENTS


class Hinge(NamedTuple):
    """Of the left side or the trunk. About X, a positive angle swings a hanging limb backwards."""

    axis: str
    low: float  # rad
    high: float  # rad
    stiffness: float  # body weights times leg lengths, for each radian
    torque: float  # N m for each kilogram of an average body, the most that the motor gives


_HINGES = {
    "pelvis": (),
    "lumbar": (
        Hinge("X", -0.6, 1.0, 1.5, 3.0),
        Hinge("Y", -0.6, 0.6, 1.5, 2.0),
        Hinge("Z", -0.7, 0.7, 0.7, 1.2),
    ),
    "thorax": (
        Hinge("X", -0.5, 0.7, 1.5, 2.5),
        Hinge("Y", -0.5, 0.5, 1.5, 2.0),
        Hinge("Z", -0.7, 0.7, 0.7, 1.2),
    ),
    "neck": (Hinge("X", -0.8, 0.8, 0.2, 0.5),),
    "head": (Hinge("Z", -1.2, 1.2, 0.05, 0.2),),
    "clavicle": (Hinge("Y", -0.5, 0.3, 0.6, 1.5),),
    "upper_arm": (
        Hinge("X", -3.1, 1.2, 0.35, 1.3),
        Hinge("Y", -1.4, 0.7, 0.35, 1.1),
        Hinge("Z", -1.5, 1.5, 0.25, 0.7),
    ),
    "forearm": (Hinge("X", -2.6, 0.0, 0.3, 1.1),),
    "hand": (Hinge("Z", -3.1, 0.2, 0.05, 0.2), Hinge("X", -1.5, 1.3, 0.05, 0.3)),
    "thigh": (
        Hinge("X", -2.4, 0.7, 1.2, 3.2),
        Hinge("Y", -0.9, 0.6, 1.3, 2.4),
        Hinge("Z", -0.9, 0.9, 0.5, 1.0),
    ),
    "shin": (Hinge("X", 0.0, 2.7, 1.2, 3.4),),
    "foot": (Hinge("X", -0.75, 0.9, 0.8, 2.8), Hinge("Y", -0.55, 0.55, 0.3, 0.8)),
    "toes": (Hinge("X", -1.3, 0.4, 0.03, 0.4),),
}


def _of_side(segment: str, hinge: Hinge) -> Hinge:
    mirrored = segment.endswith(".R") and hinge.axis != "X"
    return hinge._replace(low=-hinge.high, high=-hinge.low) if mirrored else hinge


def other_side(name: str) -> str:
    return name.replace(".L", ".r").replace(".R", ".L").replace(".r", ".R")


HINGES = {
    f"{name} {hinge.axis}": _of_side(name, hinge)
    for name in (SEGMENTS[segment] for segment in CHAIN)
    for hinge in _HINGES[name.split(".")[0]]
}  # in MuJoCo's order
ANGLE = {name: index for index, name in enumerate(HINGES)}
ANGLES = len(ANGLE)
SEGMENT_OF = np.array([SEGMENTS.index(name.split()[0]) for name in HINGES])
AXIS_OF = np.array(["XYZ".index(hinge.axis) for hinge in HINGES.values()])
LOW, HIGH, STIFFNESS, TORQUE = np.array([hinge[1:] for hinge in HINGES.values()]).T.copy()
TWIN = np.array([ANGLE[other_side(name)] for name in HINGES])
MIRROR_SIGN = np.where(AXIS_OF == 0, 1.0, -1.0)
# The first of each leg's seven angles: hip X, Y and Z, knee, ankle X and Y, toes.
LEGS = (ANGLE["thigh.L X"], ANGLE["thigh.R X"])


def mirrored(angles: FloatArray) -> FloatArray:
    """Angles (..., ANGLES) with left and right exchanged."""
    return angles[..., TWIN] * MIRROR_SIGN


def hinge_angles(turns: FloatArray) -> FloatArray:
    """The angles (frames, ANGLES) that come nearest to turns (frames, segments, 3, 3) from the neutral pose.

    What a joint cannot do is left to the joints below it.
    """
    angles, reached = np.empty((len(turns), ANGLES)), turns.copy()
    for segment, parent in enumerate(PARENTS[1:], start=1):
        own = np.flatnonzero(segment == SEGMENT_OF)
        order = "".join(dict.fromkeys([*("XYZ"[axis] for axis in AXIS_OF[own]), *"XYZ"]))
        local = Rotation.from_matrix(inverse(reached[:, parent]) @ turns[:, segment])
        with warnings.catch_warnings(action="ignore"):  # at a gimbal lock, any split of the angles will do
            angles[:, own] = local.as_euler(order)[:, : len(own)]
        reached[:, segment] = reached[:, parent]
        for index in own:
            reached[:, segment] = reached[:, segment] @ about(np.eye(3)[AXIS_OF[index]], angles[:, index])
    return angles
