"""Turns a motion and a drive into the solver's input for each substep."""

from dataclasses import astuple

import numpy as np
from scipy.interpolate import PchipInterpolator, make_interp_spline
from scipy.spatial.transform import Rotation

from rlmuscle.arrays import BoolArray, FloatArray
from rlmuscle.compute.vectors import add_scaled, cross, dot
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.tissue import Drive
from rlmuscle.skeleton import Motion, Skeleton

GRAVITY = np.array([0.0, 0.0, -9.81])
SNAP = 35.0  # rad/s, of any segment: a faster turn is a cut, and the flesh starts afresh in the new pose
HARDEST_JOLT = 60.0  # m/s², of the pelvis: more is a cut or a glitch, not something that flesh should feel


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
    """(..., segments, 8) that turn each segment about its rest joint and put the joint at its place."""
    turns = turns / np.linalg.norm(turns, axis=-1, keepdims=True)
    rotation = Rotation.from_quat(turns.reshape(-1, 4), scalar_first=True)
    turned = rotation.apply(np.broadcast_to(joints, places.shape).reshape(-1, 3).copy()).reshape(places.shape)
    half = tuple(np.moveaxis(places - turned, -1, 0) / 2)
    w, vector = turns[..., 0], tuple(np.moveaxis(turns[..., 1:], -1, 0))
    dual = np.stack([-dot(half, vector), *add_scaled(cross(half, vector), half, w)], -1)
    return np.concatenate([turns, dual], -1)


def linear_skinning(points: FloatArray, weights: FloatArray, joints: FloatArray) -> FloatArray:
    """(points, 4 * segments): the matrix that poses points when multiplied with `stacked_poses`."""
    arms = points[:, None] - joints
    return (weights[..., None] * np.concatenate([arms, np.ones_like(arms[..., :1])], -1)).reshape(
        len(points), -1
    )


def stacked_poses(motion: Motion, frames: slice) -> FloatArray:
    """(frames, 4 * segments, 3)"""
    poses = np.concatenate([motion.rotation[frames].swapaxes(2, 3), motion.position[frames, :, None]], 2)
    return poses.reshape(len(poses), -1, 3)


class Timeline:
    """The solver works in a frame that moves with the pelvis, so float32 stays exact far from the origin.

    Rotations are interpolated along their arcs, smoothly and without overshoot. Frame `f` ends on the
    motion's pose `f`; frames before the first hold that pose.
    """

    def __init__(
        self, skeleton: Skeleton, motion: Motion, drive: Drive, tissues: int, substeps: int, gravity: float
    ) -> None:
        origins = motion.position[:, 0]
        self._joints, self._substeps, self._frames = skeleton.joints, substeps, motion.frames
        self._step_time = 1 / (motion.fps * substeps)
        self._poses = np.concatenate([quaternions(motion, skeleton), motion.position - origins[:, None]], -1)
        self._drives = np.stack(
            [np.broadcast_to(part, (motion.frames, tissues)) for part in astuple(drive)], -1
        )
        self._falls = gravity * GRAVITY - _acceleration(origins, motion.fps)
        self._cuts = np.append(False, _fastest_turn(motion) > SNAP)
        self._rest_gravity = gravity * skeleton.orientation[0] @ GRAVITY

    def inputs(self, first: int, count: int) -> FloatArray:
        """(count, size), float32: the program's input for some frames."""
        frame, substep = np.divmod(first * self._substeps + np.arange(count * self._substeps), self._substeps)
        times = np.where(self._cuts[frame], frame, frame - 1 + (substep + 1) / self._substeps)
        knots = np.arange(first - 2, first + count + 1)
        held = knots.clip(0, self._frames - 1)
        return self._pack(
            ~self._cuts[frame] | (substep > 0),
            PchipInterpolator(knots, self._poses[held])(times),
            make_interp_spline(knots, self._falls[held], k=1)(times),
            make_interp_spline(knots, self._drives[held], k=1)(times),
        )

    def pre_roll(self, count: int) -> FloatArray:
        """Input for frames that ease from the rest pose to the first in half their time, then hold it."""
        share = np.linspace(0, 2, count * self._substeps).clip(0, 1)[:, None, None]
        share = share**2 * (3 - 2 * share)
        pelvis = self._poses[0, 0, :4]
        turn = Rotation.from_quat(pelvis, scalar_first=True)
        rest = np.column_stack(
            [np.tile(pelvis, (len(self._joints), 1)), turn.apply(self._joints - self._joints[0])]
        )
        borne = turn.apply(self._rest_gravity)
        relaxed = np.stack(
            np.broadcast_arrays(*astuple(Drive(rest_fibre=self._drives[0, :, at.REST_FIBRE]))), -1
        )
        return self._pack(
            np.arange(len(share)) > 0,
            rest + share * (self._poses[0] - rest),
            borne + share[:, 0] * (self._falls[0] - borne),
            relaxed + share * (self._drives[0] - relaxed),
        )

    def _pack(
        self, continues: BoolArray, poses: FloatArray, falls: FloatArray, drives: FloatArray
    ) -> FloatArray:
        parts = [
            np.full(len(poses), self._step_time),
            continues,
            falls,
            np.broadcast_to(self._rest_gravity, falls.shape),
            dual_quaternions(poses[..., :4], poses[..., 4:], self._joints),
            drives,
        ]
        by_substep = np.hstack([part.reshape(len(poses), -1) for part in parts], dtype=np.float32)
        return by_substep.reshape(len(poses) // self._substeps, -1)


def _fastest_turn(motion: Motion) -> FloatArray:
    """(frames - 1,), rad/s"""
    trace = (motion.rotation[1:] * motion.rotation[:-1]).sum((2, 3)).min(1)
    return np.arccos(np.clip((trace - 1) / 2, -1, 1)) * motion.fps


def _acceleration(path: FloatArray, fps: float) -> FloatArray:
    acceleration = np.zeros_like(path)
    acceleration[1:-1] = np.diff(path, 2, axis=0) * fps**2
    size = np.linalg.norm(acceleration, axis=1, keepdims=True)
    return acceleration * HARDEST_JOLT / np.maximum(size, HARDEST_JOLT)
