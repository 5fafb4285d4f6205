"""Reads from an animation how far the fingers and thumbs curl."""

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.character import Animation
from rlmuscle.rig.mapping import Rig, check_poses
from rlmuscle.rig.rotations import inverse, nearest_rotation, norm, rotation_vector
from rlmuscle.skeleton import INDEX, SIDES, sided


def finger_curl(rig: Rig, animation: Animation) -> FloatArray:
    """`Conditions.curl`. It is zero for a hand without finger bones."""
    curl = np.zeros((len(animation.transforms), len(SIDES), 2))
    for index, (side, digits) in enumerate(zip(SIDES, rig.digits, strict=True)):
        if not digits:
            continue
        hand = INDEX[sided("hand", side)]
        thumb, *fingers = (_turns(rig, animation, [int(rig.bones[hand]), *digit]) for digit in digits)
        closing = -rig.figure.skeleton.orientation[hand, :, 0]
        curl[:, index, 0] = np.mean([(turns @ closing).sum(axis=1) for turns in fingers], axis=0)
        curl[:, index, 1] = norm(thumb[:, -2:]).sum(axis=1)  # its last two joints are hinges, set aslant
    return curl


def _turns(rig: Rig, animation: Animation, chain: list[int]) -> FloatArray:
    """(frames, joints, 3): each joint's turn from rest, as a rotation vector in the rest pose."""
    check_poses(rig, animation, chain)
    rotation = nearest_rotation(animation.transforms[:, chain, :3, :3].astype(float))
    return rotation_vector(inverse(rotation[:, :-1]) @ rotation[:, 1:])
