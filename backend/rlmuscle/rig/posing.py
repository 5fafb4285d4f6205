"""Builds motions: forward kinematics, and smoothing over frames."""

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.rig.rotations import apply, inverse
from rlmuscle.skeleton import PARENTS, SEGMENTS, Motion, Skeleton


def pose(skeleton: Skeleton, turns: dict[str, FloatArray], pelvis: FloatArray, fps: float) -> Motion:
    """Forward kinematics. `turns` (frames, 3, 3) take each segment from the neutral pose into the scene.

    `pelvis` (frames, 3) is where the pelvis's joint goes, in metres.
    """
    rotation = np.stack([turns[name] for name in SEGMENTS], axis=1) @ inverse(skeleton.orientation)
    position = np.repeat(pelvis[:, None], len(SEGMENTS), axis=1)
    for segment, parent in enumerate(PARENTS[1:], start=1):
        offset = skeleton.joints[segment] - skeleton.joints[parent]
        position[:, segment] = position[:, parent] + rotation[:, parent] @ offset
    return Motion(fps, position, rotation)


def moved_tips(skeleton: Skeleton, motion: Motion) -> FloatArray:
    """(frames, segments, 3), m."""
    return motion.position + apply(motion.rotation, skeleton.tips - skeleton.joints)


def smooth(values: FloatArray, width: float) -> FloatArray:
    """A Gaussian filter whose standard deviation is `width` samples."""
    radius = int(np.ceil(3 * width))
    kernel = np.exp(-0.5 * np.square(np.arange(-radius, radius + 1) / width))
    return np.convolve(np.pad(values, radius, mode="edge"), kernel / kernel.sum(), mode="valid")
