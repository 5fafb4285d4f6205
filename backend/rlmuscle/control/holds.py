"""Support other than the floor: chosen objects, and whatever the hands hang from.

Points, lengths and speeds are in body heights. Each function returns how surely points bear weight, 0 to 1.
"""

from collections.abc import Sequence

import igl
import numpy as np
from scipy.ndimage import find_objects, gaussian_filter1d, label

from rlmuscle.arrays import FloatArray
from rlmuscle.character import Item
from rlmuscle.control.rigid import STEP
from rlmuscle.control.trajectory import at_steps
from rlmuscle.rig.rotations import apply, dot, norm, unit

GAP_TOLERANCE = 0.025  # a point this far from an object is much less likely to bear on it,
SLIP_TOLERANCE = 0.3  # and so is one that moves over it this fast
GRIP_SPEED = 0.15  # a hand that holds on moves no faster,
GRIP_TRAVEL = 0.06  # and no further
DANGLING_SPEED = 0.08  # both feet move this fast under a hand that holds on,
DANGLING_TIME = 0.25  # for this many seconds, if the body hangs
OFF_FLOOR = (0.015, 0.04)  # heights over Z = 0 that are on the floor, and clear of it
LOWER_HAND = 0.2  # a hand this far below the other is much less likely to hang


def on_objects(
    centres: FloatArray, radii: FloatArray, items: Sequence[Item], height: float, fps: float
) -> tuple[FloatArray, FloatArray]:
    """The touch (steps, points) of spheres on the object that best bears each, and its normal there."""
    touch, normal = np.zeros(centres.shape[:2]), np.zeros_like(centres)
    for item in items:
        transforms = at_steps(item.transforms, len(centres), fps)[:, None]
        back = np.linalg.pinv(transforms[..., :3, :3])
        points = apply(back, centres - transforms[..., :3, 3] / height)
        vertices, triangles = item.vertices.astype(float) / height, item.triangles.astype(np.int64)
        _, faces, nearest = igl.point_mesh_squared_distance(points.reshape(-1, 3), vertices, triangles)
        away = points - nearest.reshape(points.shape)
        a, b, c = vertices[triangles[faces].T]
        outward = np.cross(b - a, c - a).reshape(points.shape)
        outward = np.where((dot(away, outward) > 0.0)[..., None], away, outward)  # a sole may sink in
        gap = np.maximum(norm(apply(transforms[..., :3, :3], away)) - radii, 0.0)
        sure = np.exp(-((gap / GAP_TOLERANCE) ** 4)) / (1.0 + (_speed(points) / SLIP_TOLERANCE) ** 2) ** 2
        normal[sure > touch] = unit(apply(back.swapaxes(-1, -2), outward))[sure > touch]
        touch = np.maximum(touch, sure)
    return touch, normal


def hanging(hands: FloatArray) -> FloatArray:
    """Which of the hands (steps, sides, 3) hold a body that is known to hang: the higher and the stiller."""
    doubt = ((hands[..., 2].max(axis=1, keepdims=True) - hands[..., 2]) / LOWER_HAND) ** 4
    doubt += 2.0 * np.log1p((_speed(hands) / SLIP_TOLERANCE) ** 2)
    return np.exp(doubt.min(axis=1, keepdims=True) - doubt)


def evidently_hanging(
    hands: FloatArray, feet: FloatArray, head: FloatArray, lowest: FloatArray
) -> FloatArray:
    """The hands (steps, sides, 3) that stay put overhead while both feet move, clear of the floor."""
    holds = np.zeros(hands.shape[:2])
    dangling = (_speed(feet).min(axis=1) > DANGLING_SPEED) & (lowest > OFF_FLOOR[1])
    for side, still in enumerate((_speed(hands) < GRIP_SPEED).T):
        for (run,) in find_objects(label(still)[0]):
            hand = hands[run, side]
            holds[run, side] = (
                np.ptp(hand, axis=0).max() < GRIP_TRAVEL
                and (hand[:, 2] > head[run, 2]).any()
                and dangling[run].sum() * STEP > DANGLING_TIME
            )
    return gaussian_filter1d(holds, 2.0, axis=0, mode="nearest") * off_floor(lowest)[:, None]


def off_floor(height: FloatArray) -> FloatArray:
    return np.interp(height, OFF_FLOOR, (0.0, 1.0))


def _speed(points: FloatArray) -> FloatArray:
    return norm(np.gradient(points, STEP, axis=0))
