"""Vectors (..., 3) and rotation matrices (..., 3, 3), in NumPy alone. Angles are in radians."""

import numpy as np
from numpy.typing import ArrayLike

from rlmuscle.arrays import FloatArray

X, Y, Z = np.eye(3)
TINY = 1e-12


def norm(vector: FloatArray) -> FloatArray:
    return np.linalg.norm(vector, axis=-1)


def dot(a: FloatArray, b: FloatArray) -> FloatArray:
    return np.sum(a * b, axis=-1)


def unit(vector: FloatArray) -> FloatArray:
    """The vector at length 1; a zero vector stays zero."""
    return vector / np.maximum(norm(vector), TINY)[..., None]


def across(vector: FloatArray, axis: FloatArray) -> FloatArray:
    """The part of a vector that is perpendicular to a unit axis."""
    return vector - dot(vector, axis)[..., None] * axis


def angle_between(a: FloatArray, b: FloatArray) -> FloatArray:
    return np.arctan2(norm(np.cross(a, b)), dot(a, b))


def smoothstep(value: ArrayLike, zero_at: float | FloatArray, one_at: float | FloatArray) -> FloatArray:
    """An S-curve from 0 to 1; it falls where `one_at` is the smaller."""
    t = np.clip((np.asarray(value) - zero_at) / (one_at - zero_at), 0.0, 1.0)
    return t * t * (3.0 - 2.0 * t)


def apply(rotation: FloatArray, vector: FloatArray) -> FloatArray:
    return (rotation @ vector[..., None])[..., 0]


def inverse(rotation: FloatArray) -> FloatArray:
    return np.swapaxes(rotation, -1, -2)


def frame(z: FloatArray, x: FloatArray) -> FloatArray:
    """The rotation that takes Z exactly along `z`, and X as near to `x` as it can."""
    z = unit(z)
    x = unit(across(x, z))
    return np.stack(np.broadcast_arrays(x, np.cross(z, x), z), axis=-1)


def about(axis: FloatArray, angle: ArrayLike) -> FloatArray:
    """The rotation about a unit axis."""
    turn = np.asarray(angle)[..., None, None]
    skew = np.cross(np.eye(3), axis[..., None, :])
    return np.eye(3) + np.sin(turn) * skew + (1.0 - np.cos(turn)) * (skew @ skew)


def swing(start: FloatArray, end: FloatArray) -> FloatArray:
    """The shortest rotation from one direction to another."""
    return about(unit(np.cross(start, end)), angle_between(start, end))


def nearest_rotation(matrix: FloatArray) -> FloatArray:
    """The rotation nearest to a matrix: it drops scale and shear, and averages a sum of rotations."""
    left, _, right = np.linalg.svd(matrix)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def rotation_vector(rotation: FloatArray) -> FloatArray:
    """The axis times the angle of a rotation of less than half a turn."""
    sine = (rotation - inverse(rotation))[..., [2, 0, 1], [1, 2, 0]]
    return unit(sine) * np.arctan2(norm(sine), np.trace(rotation, axis1=-2, axis2=-1) - 1.0)[..., None]


def blend(start: FloatArray, end: FloatArray, share: ArrayLike) -> FloatArray:
    """The rotation a share of the way from one to another, less than half a turn away."""
    turn = rotation_vector(inverse(start) @ end)
    return start @ about(unit(turn), norm(turn) * np.asarray(share))
