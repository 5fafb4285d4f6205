"""The orientation of arms and legs, from the places of their joints. Any leading axes are frames."""

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.rig.rotations import Y, Z, about, angle_between, apply, dot, norm, smoothstep, swing, unit

OUTWARD = {"L": 1.0, "R": -1.0}  # the sign of X on each side
KNEE, ELBOW = 1.0, -1.0  # the sign of each hinge's flexion about X


def flexion(upper: FloatArray, lower: FloatArray) -> FloatArray:
    """How far a hinge is bent enough, from 0 to 1, for its two parts to show its axis."""
    return smoothstep(angle_between(upper, lower), np.radians(10.0), np.radians(25.0))


def hinge_axis(upper: FloatArray, lower: FloatArray, sign: float, usual: FloatArray) -> FloatArray:
    """The X axis of a knee or elbow: across its bend, or `usual` where it is nearly straight."""
    seen = sign * unit(np.cross(upper, lower))
    overstretched = (dot(seen, usual) < -0.5) & (angle_between(upper, lower) < np.radians(30.0))
    trust = (flexion(upper, lower) * ~overstretched)[..., None]
    return unit(trust * seen + (1.0 - trust) * usual)


def usual_hinge(trunk: FloatArray, upper: FloatArray, side: str) -> FloatArray:
    """The X axis of a limb that was raised from the trunk's side without twisting."""
    hanging = trunk @ about(Y, -OUTWARD[side] * np.radians(20.0))
    return apply(swing(apply(hanging, -Z), upper), hanging[..., 0])


def mid_prone(forearm: FloatArray, side: str) -> FloatArray:
    """The orientation of a hand at ease: its thumb points the way that the elbow bends."""
    return forearm @ about(Z, -OUTWARD[side] * np.pi / 2)


def place_knee(hip: FloatArray, ankle: FloatArray, thigh: float, shin: float, axis: FloatArray) -> FloatArray:
    """Where the knee of a leg with these lengths lies when it hinges about `axis`."""
    reach = np.clip(norm(ankle - hip), abs(thigh - shin) + 1e-6, thigh + shin)[..., None]
    down = unit(ankle - hip)
    along = (reach**2 + thigh**2 - shin**2) / (2.0 * reach)
    return hip + along * down + np.sqrt(np.maximum(thigh**2 - along**2, 0.0)) * unit(np.cross(down, axis))
