"""Takes out the little that feet creep and sink under MuJoCo's soft contacts."""

import numpy as np

from rlmuscle.arrays import BoolArray, FloatArray
from rlmuscle.crowd.build import BALL_SEGMENTS, Build
from rlmuscle.rig.limbs import place_knee
from rlmuscle.rig.posing import pose, smooth
from rlmuscle.rig.rotations import Z, about, apply, frame, norm
from rlmuscle.skeleton import INDEX, SEGMENTS, SIDES, Motion

TOUCH = 0.007  # m; a ball that is nearer the ground than this is on it
CLEARANCE = 0.02  # m, under a swinging foot
DRAGGING = 0.6  # m/s; a foot that touches at this speed is swinging
MOST_SHIFT, MOST_TWIST = 0.06, 0.25  # m and rad; a foot that slips further is really skidding


def sole_points(build: Build, motion: Motion) -> FloatArray:
    """(frames, sides, 4, 3): the places on each sole under its heel, its ball and its toe."""
    balls, segments = build.balls[:8], BALL_SEGMENTS[:8]
    points = motion.position[:, segments] + apply(
        motion.rotation[:, segments], balls[:, :3] - balls[:, 3:] * Z
    )
    return points.reshape(-1, len(SIDES), 4, 3)


def plant_feet(build: Build, motion: Motion, gaps: FloatArray, afoot: BoolArray) -> Motion:
    """Hold each foot still while it is down, by bending the legs. `gaps` (frames, 8) are its balls'."""
    soles, gaps = sole_points(build, motion), gaps.reshape(-1, len(SIDES), 4)
    turns = dict(zip(SEGMENTS, motion.rotation.swapaxes(0, 1), strict=True))
    legs, stoop = [], np.zeros(motion.frames)
    for side, name in enumerate(SIDES):
        thigh = INDEX[f"thigh.{name}"]
        hip, ankle = motion.position[:, thigh], motion.position[:, thigh + 2]
        points, gap = soles[:, side, :, :2] @ (1, 1j), gaps[:, side].min(axis=1)
        down = (gaps[:, side] < TOUCH) & afoot[:, None]
        held = down[:-1] & down[1:] & (np.abs(np.diff(points, axis=0)) * motion.fps < DRAGGING)
        level = ankle[:, :2] @ (1, 1j)
        shift, twist = _creep(points - level[:, None], level, held)
        standing = np.pad(held.any(axis=1), 1, mode="edge" if len(held) else "constant")
        swinging = afoot & ~standing[:-1] & ~standing[1:]
        lift = np.clip(CLEARANCE * swinging - gap, 0.0, 0.03)
        lift = np.maximum(lift, swinging * smooth(lift, 0.03 * motion.fps))
        ankle = ankle + np.column_stack([shift.real, shift.imag, lift])
        lengths = norm(build.spans[thigh : thigh + 2])
        height = np.sqrt(np.maximum(lengths.sum() ** 2 - norm((hip - ankle)[:, :2]) ** 2, 0.0))
        stoop = np.maximum(stoop, afoot * (hip[:, 2] - ankle[:, 2] - height))
        legs.append((name, hip, ankle, twist, lengths))
    stoop = np.maximum(stoop, 2.0 * smooth(stoop, 0.05 * motion.fps))[:, None] * Z
    for name, hip, ankle, twist, (upper, lower) in legs:
        hip, hinge = hip - stoop, apply(about(Z, twist / 2), turns[f"shin.{name}"][..., 0])
        knee = place_knee(hip, ankle, upper, lower, hinge)
        turns[f"thigh.{name}"], turns[f"shin.{name}"] = frame(hip - knee, hinge), frame(knee - ankle, hinge)
        for part in (f"foot.{name}", f"toes.{name}"):
            turns[part] = about(Z, twist) @ turns[part]
    return pose(build.skeleton, turns, motion.position[:, 0] - stoop, motion.fps)


def _creep(points: np.ndarray, ankle: np.ndarray, held: BoolArray) -> tuple[np.ndarray, FloatArray]:
    """The shift of a foot and its twist about the ankle, on each frame, that keep its touching points still.

    `points` (frames, 4) are complex, and from the ankle. `held` says which touch from each frame to the next.
    Each stance is centred on where the foot really was.
    """
    shift, twist = np.zeros(len(ankle), complex), np.zeros(len(ankle))
    known = np.zeros(len(ankle), bool)
    for first, last in np.flatnonzero(np.diff(held.any(axis=1), prepend=False, append=False)).reshape(-1, 2):
        stance = slice(first, last + 1)
        for now in range(first, last):
            before, after = points[now, held[now]], points[now + 1, held[now]]
            turn = np.vdot(after - after.mean(), before - before.mean())
            twist[now + 1] = twist[now] + np.arctan2(turn.imag, turn.real + 1e-5)
        twist[stance] = np.clip(twist[stance] - twist[stance].mean(), -MOST_TWIST, MOST_TWIST)
        places = ankle[stance, None] + points[stance] * np.exp(1j * twist[stance, None])
        slips = (np.diff(places, axis=0) * held[first:last]).sum(axis=1) / held[first:last].sum(axis=1)
        shift[first + 1 : last + 1] = -slips.cumsum()
        shift[stance] -= shift[stance].mean()
        known[stance] = True
    if not known.any():
        return shift, twist
    shift *= np.minimum(1.0, MOST_SHIFT / np.maximum(np.abs(shift), 1e-9))
    frames = np.arange(len(ankle))
    return np.interp(frames, frames[known], shift[known]), np.interp(frames, frames[known], twist[known])
