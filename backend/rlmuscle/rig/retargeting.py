"""Plays a clip on the canonical skeleton of another body, with its feet on the floor."""

from dataclasses import dataclass

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.errors import InputError
from rlmuscle.rig.actor import Performance, perform
from rlmuscle.rig.bvh import Clip
from rlmuscle.rig.posing import moved_tips, pose, smooth
from rlmuscle.rig.rest_pose import Points
from rlmuscle.rig.rotations import (
    X,
    Z,
    about,
    blend,
    dot,
    frame,
    inverse,
    norm,
    rotation_vector,
    smoothstep,
    unit,
)
from rlmuscle.skeleton import INDEX, SIDES, Motion, Skeleton

TOE_THICKNESS = 0.02  # leg lengths, from the end of the toes down to the sole
FLESH = 0.04  # leg lengths, that any other joint keeps above the floor
SWIMMING_HEIGHT = 0.3  # leg lengths, that a body with no floor in its clip keeps above the scene's
FLOOR_SECONDS = 0.04  # the width of the filter on the height correction
MAX_TOE_BEND = np.radians(65.0)
CLAVICLE_RANGE = np.radians([30.0, 45.0])  # from the thorax: played as recorded, and never passed

ARMS = [INDEX[f"{name}.{side}"] for name in ("forearm", "hand") for side in SIDES]
FEET = [INDEX[f"foot.{side}"] for side in SIDES]
TOES = [INDEX[f"toes.{side}"] for side in SIDES]


@dataclass(frozen=True)
class Footing:
    """How a body meets the floor."""

    depth: float  # m, from the ankles down to the soles
    floor: float  # m, the height of the floor in the scene
    bending_toes: bool = True


def leg_length(skeleton: Skeleton) -> float:
    """From hip to ankle, in metres."""
    parts = [INDEX[f"{name}.{side}"] for name in ("thigh", "shin") for side in SIDES]
    return float(norm(skeleton.tips - skeleton.joints)[parts].sum() / 2)


def stand_on(skeleton: Skeleton, depth: float, bending_toes: bool = True) -> Footing:
    """A body that stands at rest has its floor under its soles. Any other has it at z = 0."""
    upright = skeleton.orientation[INDEX["pelvis"], 2, 2] > 0.9
    return Footing(depth, float(skeleton.joints[FEET, 2].min()) - depth if upright else 0.0, bending_toes)


def retarget_motion(clip: Clip, skeleton: Skeleton, fps: float) -> Motion:
    """A clip on a skeleton. Its soles are at z = 0 if its toes are near that, and else just under them."""
    leg = leg_length(skeleton)
    to_toes = float(dot(skeleton.joints[FEET] - skeleton.tips[TOES], skeleton.orientation[FEET, :, 2]).mean())
    ankles = float(skeleton.joints[FEET, 2].mean())
    on_zero = -0.01 * leg < ankles - to_toes < 0.08 * leg
    return play(clip, skeleton, stand_on(skeleton, ankles if on_zero else to_toes + TOE_THICKNESS * leg), fps)


def play(clip: Clip, skeleton: Skeleton, footing: Footing, fps: float) -> Motion:
    """The clip at its real speed, starting where the body stands and facing its way."""
    if not 0 < fps <= 1000:
        raise InputError(f"A clip cannot play at {fps} frames a second. Choose a rate up to 1000.")
    performance = perform(clip)
    start = frame(Z, performance.turns["pelvis"][0, :, 0] + 1e-6 * X)
    heading = frame(Z, skeleton.orientation[INDEX["pelvis"], :, 0] + 1e-6 * X) @ start.T
    turns = {name: heading @ turn for name, turn in performance.turns.items()}
    turns |= {f"toes.{side}": turns[f"foot.{side}"] for side in SIDES}
    turns |= {f"clavicle.{side}": _within_range(turns["thorax"], turns[f"clavicle.{side}"]) for side in SIDES}
    pelvis = leg_length(skeleton) * performance.pelvis @ heading.T
    pelvis[:, :2] += skeleton.joints[INDEX["pelvis"], :2] - pelvis[0, :2]
    floating = pose(skeleton, turns, pelvis, clip.fps)
    pelvis[:, 2] -= _floor_under(skeleton, footing, floating, performance)
    pelvis[:, :2] -= _slide(skeleton, floating, performance, heading)

    places = np.minimum(np.arange(int(clip.seconds * fps + 0.01) + 1) * clip.fps / fps, clip.frames - 1)
    before, share = places.astype(int), places % 1.0
    after = np.minimum(before + 1, clip.frames - 1)
    turns = {name: blend(turn[before], turn[after], share) for name, turn in turns.items()}
    pelvis = pelvis[before] + share[:, None] * (pelvis[after] - pelvis[before])
    if footing.bending_toes:
        turns |= _bend_toes(skeleton, footing, pose(skeleton, turns, pelvis, fps), turns)
    return pose(skeleton, turns, pelvis + footing.floor * Z, fps)


def sole_heights(skeleton: Skeleton, footing: Footing, motion: Motion) -> FloatArray:
    """(frames, sides, 2), m: the height of each heel, and of the ball or the rigid toes ahead of it."""
    heights = np.empty((motion.frames, len(SIDES), 2))
    for side, (foot, toes) in enumerate(zip(FEET, TOES, strict=True)):
        ankle, orientation = skeleton.joints[foot], skeleton.orientation[foot]
        front = (skeleton.joints if footing.bending_toes else skeleton.tips)[toes] - ankle
        _, ahead, above = front @ orientation
        heel = orientation @ (0.0, -0.25 * ahead, -footing.depth)
        heights[:, side] = (
            motion.position[:, foot, 2:] + motion.rotation[:, foot, 2] @ np.array([heel, front]).T
        )
        heights[:, side, 1] -= above + footing.depth  # the forefoot rolls like a ball of this radius
    return heights


def _within_range(thorax: FloatArray, clavicle: FloatArray) -> FloatArray:
    """Some captures give the clavicle much of the arm's swing, which drives the shoulder into the neck."""
    free, limit = CLAVICLE_RANGE
    turn = rotation_vector(inverse(thorax) @ clavicle)
    beyond = np.maximum(norm(turn) - free, 0.0)
    angle = norm(turn) - beyond + (limit - free) * np.tanh(beyond / (limit - free))
    return thorax @ about(unit(turn), angle)


def _floor_under(
    skeleton: Skeleton, footing: Footing, motion: Motion, performance: Performance
) -> FloatArray:
    """(frames,), m: where the floor must be for the resting feet to touch it and nothing to sink in."""
    if not performance.contact.any():
        room = motion.position[..., 2].min() - SWIMMING_HEIGHT * leg_length(skeleton)
        return np.full(motion.frames, min(0.0, room))
    lowest = sole_heights(skeleton, footing, motion).min(axis=(1, 2))
    joints = motion.position[..., 2] - FLESH * leg_length(skeleton)
    joints[:, FEET + TOES] = np.inf
    joints[np.flatnonzero(performance.contact)[:, None], ARMS] = np.inf  # long arms do not lift planted feet
    lowest = np.minimum(lowest, joints.min(axis=1))
    frames = np.arange(motion.frames)
    floor = np.interp(frames, frames[performance.contact], lowest[performance.contact])
    width = FLOOR_SECONDS * motion.fps
    floor = smooth(np.minimum(floor, lowest), width)
    return floor + smooth(np.minimum(lowest - floor, 0.0), width / 2)  # what the filter let sink in


def _slide(skeleton: Skeleton, motion: Motion, performance: Performance, heading: FloatArray) -> FloatArray:
    """(frames, 2), m: how far resting feet have crept, as the body is not built like the actor."""
    feet = (motion.position + moved_tips(skeleton, motion))[:, FEET] / 2
    strayed = (feet - leg_length(skeleton) * performance.feet @ heading.T)[..., :2]
    weights = performance.stillness / np.maximum(performance.stillness.sum(axis=1, keepdims=True), 1.0)
    steps = (np.diff(strayed, axis=0, prepend=strayed[:1]) * weights[..., None]).sum(axis=1)
    return np.column_stack([smooth(axis, FLOOR_SECONDS * motion.fps) for axis in steps.T]).cumsum(axis=0)


def _bend_toes(skeleton: Skeleton, footing: Footing, motion: Motion, turns: Points) -> Points:
    """Toes give way to a floor at z = 0. Recorded toes are mostly noise."""
    heights = sole_heights(skeleton, footing, motion)[..., 1]
    lengths = norm(skeleton.tips - skeleton.joints)[TOES]
    bent = {}
    for side, room in zip(SIDES, np.clip(heights / lengths, 0.0, 1.0).T, strict=True):
        foot = turns[f"foot.{side}"]
        dip = np.arcsin(np.clip(foot[:, 2, 1], -1.0, 1.0)) - np.arcsin(room)
        sole_down = smoothstep(foot[:, 2, 2], -0.6, -0.2)
        bent[f"toes.{side}"] = foot @ about(X, -np.clip(dip, 0.0, MAX_TOE_BEND) * sole_down)
    return bent
