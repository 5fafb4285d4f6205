"""Carries points from one pose of the skeleton to another."""

import numpy as np
from scipy.spatial.transform import Rotation

from rlmuscle.arrays import FloatArray
from rlmuscle.rig.rotations import dot, unit
from rlmuscle.skeleton import INDEX, PARENTS, SIDES, Skeleton


def along_bone(points: FloatArray, joint: FloatArray, tip: FloatArray) -> FloatArray:
    """Where points lie along a bone: 0 at its joint and 1 at its tip, not clamped."""
    return (points - joint) @ (tip - joint) / max(np.sum((tip - joint) ** 2), 1e-12)


def nearest_on_bone(points: FloatArray, joint: FloatArray, tip: FloatArray) -> FloatArray:
    return joint + np.clip(along_bone(points, joint, tip), 0, 1)[..., None] * (tip - joint)


def posed_joints(joints: FloatArray, rotation: FloatArray) -> FloatArray:
    """Joint positions after each segment turns by its `rotation` (segments, 3, 3), the pelvis staying put."""
    position = joints.copy()
    for segment, parent in enumerate(PARENTS[1:], 1):
        position[segment] = position[parent] + rotation[parent] @ (joints[segment] - joints[parent])
    return position


def carry(points: FloatArray, weights: FloatArray, joints: FloatArray, rotation: FloatArray) -> FloatArray:
    """Dual-quaternion skinning of points (n, 3) into the pose of `posed_joints`."""
    shift = posed_joints(joints, rotation) - np.einsum("sij,sj->si", rotation, joints)
    real, dual = dual_quaternions(rotation, shift, PARENTS)
    return screwed(points, weights @ real, weights @ dual)


def dual_quaternions(
    rotation: FloatArray, shift: FloatArray, parents: tuple[int, ...]
) -> tuple[FloatArray, FloatArray]:
    """The real part and twice the dual (segments, 4), w last, each signed to lie nearest its parent's."""
    real = Rotation.from_matrix(rotation).as_quat()
    for segment, parent in enumerate(parents[1:], 1):
        real[segment] *= np.copysign(1, real[segment] @ real[parent])
    return real, np.column_stack(
        [real[:, 3:] * shift + np.cross(shift, real[:, :3]), -dot(shift, real[:, :3])]
    )


def screwed(points: FloatArray, real: FloatArray, dual: FloatArray) -> FloatArray:
    """Points (n, 3), each moved by its own blend of `dual_quaternions`."""
    axis, scalar = real[:, :3], real[:, 3:]
    arm = 2 * (np.cross(axis, points) + scalar * points) + dual[:, :3]
    return (
        points + (np.cross(axis, arm) + scalar * dual[:, :3] - dual[:, 3:] * axis) / dot(real, real)[:, None]
    )


def twist_angle(rotation: FloatArray, axis: FloatArray) -> FloatArray:
    """How far rotations (n, 3, 3), or one, turn about a unit axis, apart from their swing."""
    turn = Rotation.from_matrix(rotation).as_quat(canonical=True)
    return 2 * np.arctan2(turn[..., :3] @ axis, turn[..., 3])


def repose(points: FloatArray, weights: FloatArray, skeleton: Skeleton, rotation: FloatArray) -> FloatArray:
    """Like `carry`, but each forearm twists evenly from elbow to wrist as its hand pronates."""
    points, rotation = points.copy(), rotation.copy()
    for side in SIDES:
        forearm, hand = INDEX[f"forearm.{side}"], INDEX[f"hand.{side}"]
        elbow, wrist = skeleton.joints[[forearm, hand]]
        axis = unit(wrist - elbow)
        twist = twist_angle(rotation[forearm].T @ rotation[hand], axis) * axis
        share = weights[:, [forearm, hand]].sum(1) * np.clip(along_bone(points, elbow, wrist), 0, 1)
        moved = share > 0
        if moved.any():
            points[moved] = elbow + Rotation.from_rotvec(share[moved, None] * twist).apply(
                points[moved] - elbow
            )
        rotation[hand] = rotation[hand] @ Rotation.from_rotvec(-twist).as_matrix()
    return carry(points, weights, skeleton.joints, rotation)


def posed_skeleton(skeleton: Skeleton, rotation: FloatArray) -> Skeleton:
    joints = posed_joints(skeleton.joints, rotation)
    tips = joints + np.einsum("sij,sj->si", rotation, skeleton.tips - skeleton.joints)
    return Skeleton(joints, tips, rotation @ skeleton.orientation)
