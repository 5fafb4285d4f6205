"""Hangs a shaped muscle on a skeleton."""

from dataclasses import replace

import numpy as np

from rlmuscle import spline
from rlmuscle.anatomy.skinning import along_bone
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Attachment, Muscle
from rlmuscle.own.bones import route, spaced
from rlmuscle.rig.rotations import TINY, norm, smoothstep, unit
from rlmuscle.skeleton import Skeleton

FOOTHOLD = 0.1  # of a bone's length past its joint, where a tendon that has to be added ends
LINE_POINTS = 48


def bone_course(skeleton: Skeleton, origin: int, insertion: int) -> FloatArray:
    """Points (LINE_POINTS, 3) through the joints, from the far end of one segment to that of the other."""
    joints = skeleton.joints[route(skeleton.parents, origin, insertion)[1] or [origin]]
    first = _far_end(skeleton, origin, joints[0]) if origin != insertion else joints[0]
    return spaced(np.vstack([first, joints, _far_end(skeleton, insertion, joints[-1])]), LINE_POINTS)


def _far_end(skeleton: Skeleton, segment: int, joint: FloatArray) -> FloatArray:
    ends = np.array([skeleton.joints[segment], skeleton.tips[segment]])
    return ends[norm(ends - joint).argmax()]


def muscle_line(muscle: Muscle) -> FloatArray:
    """Even points (LINE_POINTS, 3) from bone to bone, through the cords and the volume."""
    return spaced(
        np.vstack([muscle.origin.cord[:0:-1], _middle(muscle), muscle.insertion.cord[1:]]), LINE_POINTS
    )


def _middle(muscle: Muscle) -> FloatArray:
    return spline.lattice(muscle.control, np.linspace(0, 1, 24), np.array([0.5]), np.array([0.5]))[:, 0, 0]


def attached(shaped: Muscle, skeleton: Skeleton, origin: int, insertion: int, scale: float) -> Muscle:
    """The muscle, `scale` times as large, carried by the segments from its origin to its insertion."""
    links, crossed = route(skeleton.parents, origin, insertion)
    cords = [scale * shaped.origin.cord, scale * shaped.insertion.cord]
    for end, segment in enumerate((origin, insertion) if crossed else ()):
        joint = skeleton.joints[crossed[-end]]
        cords[end] = _reaching(cords[end], joint, _far_end(skeleton, segment, joint))
    muscle = replace(
        shaped,
        control=scale * shaped.control,
        origin=Attachment(origin, cords[0]),
        insertion=Attachment(insertion, cords[1]),
    )
    before, within, after = (
        norm(np.diff(part, axis=0)).sum() for part in (cords[0], _middle(muscle), cords[1])
    )
    count = len(muscle.control)
    u = np.linalg.pinv(spline.basis(count, np.linspace(0, 1, 24))) @ np.linspace(0, 1, 24)
    past = passage(
        muscle_line(muscle), skeleton.joints[crossed], (before + u * within) / (before + within + after)
    )
    weights = np.zeros((*muscle.control.shape[:3], len(skeleton.names)))
    weights[..., links] = -np.diff(past, axis=1, prepend=1.0, append=0.0)[:, None, None]
    return replace(muscle, weights=weights)


def _reaching(cord: FloatArray, joint: FloatArray, far: FloatArray) -> FloatArray:
    """A muscle that stops short of its bone goes on as a tendon, on the same side of the joint."""
    short = FOOTHOLD - along_bone(cord[-1], joint, far)
    if short <= FOOTHOLD:
        return cord
    aside = cord[-1] - joint - (FOOTHOLD - short) * (far - joint)
    aside *= np.minimum(0.8, 0.3 * norm(far - joint) / (norm(aside) + TINY))
    return np.vstack([cord, joint + FOOTHOLD * (far - joint) + aside])


def passage(line: FloatArray, joints: FloatArray, shares: FloatArray) -> FloatArray:
    """(shares, joints): how far past each joint, 0 to 1, a line is at each share of its way."""
    distance = norm(line[:, None] - joints)
    nearest = distance.min(axis=0)
    closeness = np.exp(-np.square((distance - nearest) / (0.3 * nearest + TINY)))
    at = np.sort(np.linspace(0, 1, len(line)) @ closeness / closeness.sum(axis=0))
    width = np.maximum(1.2 * nearest / norm(np.diff(line, axis=0)).sum(), 0.1)
    past = smoothstep(shares[:, None], np.clip(at - width, 0, 0.8), np.clip(at + width, 0.2, 1))
    return np.minimum.accumulate(past, axis=1)


def moment_arms(muscle: Muscle, skeleton: Skeleton) -> dict[int, FloatArray]:
    """For each segment whose joint the muscle crosses: the torque (3,) on it at rest, per unit of tension."""
    crossed = route(skeleton.parents, muscle.origin.segment, muscle.insertion.segment)[1]
    line, joints = muscle_line(muscle), skeleton.joints[crossed]
    steps = unit(np.diff(line, axis=0))
    handed = np.diff(passage(line, joints, np.linspace(0, 1, len(line))), axis=0)
    # Each piece of the line pulls what lies beyond it back towards the origin.
    torques = -np.einsum("pj,pji->ji", handed, np.cross(line[:-1, None] - joints, steps[:, None]))
    down = np.isin(crossed, route(skeleton.parents, 0, muscle.insertion.segment)[0])
    return dict(zip(crossed, np.where(down[:, None], torques, -torques), strict=True))
