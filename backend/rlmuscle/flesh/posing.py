"""A motion in the forms that skinning takes."""

import numpy as np
from scipy.spatial.transform import Rotation

from rlmuscle.arrays import FloatArray
from rlmuscle.compute.vectors import add_scaled, cross, dot
from rlmuscle.skeleton import Motion, Skeleton


def quaternions(motion: Motion, skeleton: Skeleton) -> FloatArray:
    """(frames, segments, 4), w first, each signed to lie nearest its parent's and the pelvis's last."""
    turns = Rotation.from_matrix(motion.rotation.reshape(-1, 3, 3)).as_quat(scalar_first=True)
    turns = turns.reshape(motion.frames, -1, 4)
    flips = np.where((turns[1:, 0] * turns[:-1, 0]).sum(-1) < 0, -1.0, 1.0)
    turns[1:, 0] *= np.cumprod(flips)[:, None]
    for segment, parent in enumerate(skeleton.parents[1:], 1):
        turns[:, segment] *= np.where((turns[:, segment] * turns[:, parent]).sum(-1) < 0, -1.0, 1.0)[:, None]
    return turns


def dual_quaternions(turns: FloatArray, places: FloatArray, joints: FloatArray) -> FloatArray:
    """(..., segments, 12): a dual quaternion, a zero and a translation.

    They turn each segment about its rest joint, and put the joint at its place.
    """
    turns = turns / np.linalg.norm(turns, axis=-1, keepdims=True)
    rotation = Rotation.from_quat(turns.reshape(-1, 4), scalar_first=True)
    turned = rotation.apply(np.broadcast_to(joints, places.shape).reshape(-1, 3).copy()).reshape(places.shape)
    half = tuple(np.moveaxis(places - turned, -1, 0) / 2)
    w, vector = turns[..., 0], tuple(np.moveaxis(turns[..., 1:], -1, 0))
    dual = np.stack([-dot(half, vector), *add_scaled(cross(half, vector), half, w)], -1)
    return np.concatenate([turns, dual, 0 * turns[..., :1], places - turned], -1)


def linear_skinning(points: FloatArray, weights: FloatArray, joints: FloatArray) -> FloatArray:
    """(points, 4 * segments): the matrix that poses points when multiplied with `stacked_poses`."""
    arms = points[:, None] - joints
    return (weights[..., None] * np.concatenate([arms, np.ones_like(arms[..., :1])], -1)).reshape(
        len(points), 4 * len(joints)
    )


def stacked_poses(motion: Motion, frames: slice) -> FloatArray:
    """(frames, 4 * segments, 3)"""
    poses = np.concatenate([motion.rotation[frames].swapaxes(2, 3), motion.position[frames, :, None]], 2)
    return poses.reshape(len(poses), -1, 3)
