"""One body following one task from start to end, and how well it did."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.control.axes import AXES, JOINTS
from rlmuscle.control.dynamics import MuscleBodies
from rlmuscle.control.feedback import Controller
from rlmuscle.control.rigid import GRAVITY, STEP, joint_quaternions
from rlmuscle.control.task import Task
from rlmuscle.control.trajectory import LEAD_IN, at_frames
from rlmuscle.skeleton import SEGMENTS

OVERLOAD = 0.35  # a reserve above this share of an axis's strength is more than a person could give
JUMP = np.radians(30.0)  # and so is a pose this far from the one that the body reached
LISTED = 5  # joints, and frame ranges of each, that a warning names


@dataclass(frozen=True)
class Tracking:
    """What the muscle-driven body did, at the animation's frames."""

    activation: FloatArray  # (frames, muscles)
    joint_error: FloatArray  # (frames, joints), rad, from the animator's own unsmoothed pose
    smoothed_error: FloatArray  # (frames, joints), rad, from the smoothed pose that the controller aims at
    muscle_torque: FloatArray  # (frames, axes), N m
    reserve: FloatArray  # (frames, axes), N m
    strength: FloatArray  # (frames, axes), N m
    pelvis_force: FloatArray  # (frames, 3), body weights

    def __getitem__(self, frames: slice) -> "Tracking":
        return Tracking(*(getattr(self, field.name)[frames] for field in fields(self)))

    @property
    def error_deg(self) -> float:
        return float(np.degrees(self.joint_error.mean()))

    @property
    def smoothed_error_deg(self) -> float:
        return float(np.degrees(self.smoothed_error.mean()))

    @property
    def reserve_share(self) -> float:
        total = np.abs(self.muscle_torque + self.reserve).sum()
        return float(min(np.abs(self.reserve).sum() / max(total, 1e-9), 1.0))

    @property
    def pelvis_residual(self) -> float:
        return float(np.sqrt(np.square(self.pelvis_force).sum(axis=1).mean()))


def track(
    task: Task,
    controller: Controller,
    emg_weight: float,
    poses: FloatArray,
    fps: float,
    progress: Callable[[float], None] | None = None,
) -> Tracking:
    """Simulate the task, and compare the result with the animator's `poses` (frames, nq)."""
    bodies = MuscleBodies([task], [slice(None)], np.array([emg_weight]))
    frame_steps = LEAD_IN + np.arange(len(poses)) / (fps * STEP)
    before = np.minimum(frame_steps.astype(int), bodies.steps - 2)
    sampled: dict[str, FloatArray] = {}
    for step in range(bodies.steps):
        state = {"qpos": bodies.qpos.copy(), "strength": bodies.senses.strength}
        state |= vars(bodies.step(controller(bodies.senses)))
        # Each frame takes its share of the two steps around it, so that no step need be kept.
        frames = slice(*np.searchsorted(before, (step - 1, step + 1)))
        past = frame_steps[frames] - before[frames]
        shares = np.where(before[frames] == step, 1.0 - past, past)[:, None]
        for name, values in state.items():
            if name not in sampled:
                sampled[name] = np.zeros((len(poses), values.shape[1]))
            sampled[name][frames] += shares * values
        if progress and step % round(0.5 / STEP) == 0:
            progress(step / bodies.steps)

    reached = sampled.pop("qpos")
    sampled["pelvis_force"] /= GRAVITY * task.model.body_mass.sum()
    return Tracking(
        joint_error=_angles(reached, poses),
        smoothed_error=_angles(reached, at_frames(task.reference.qpos, len(poses), fps)),
        **sampled,
    )


def _angles(first: FloatArray, second: FloatArray) -> FloatArray:
    cosine = np.sum(joint_quaternions(first) * joint_quaternions(second), axis=-1)
    return 2.0 * np.arccos(np.minimum(np.abs(cosine), 1.0))


def overload_warnings(tracking: Tracking) -> tuple[str, ...]:
    """Name the joints and frames at which the motion is beyond a person."""
    beyond = tracking.joint_error > JUMP
    # Small joints are judged against a floor, lest a few newton metres at the toes raise an alarm.
    strength = np.maximum(tracking.strength, 0.15 * tracking.strength.max(axis=1, keepdims=True))
    for (segment, _), frames in zip(AXES, (np.abs(tracking.reserve) > OVERLOAD * strength).T, strict=True):
        beyond[:, JOINTS.index(segment)] |= frames
    counts = beyond.sum(axis=0)
    worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    if not len(worst):
        return ()
    places = [
        f"{SEGMENTS[JOINTS[joint]]} at {_ranges(np.flatnonzero(beyond[:, joint]))}"
        for joint in worst[:LISTED]
    ]
    if len(worst) > LISTED:
        places.append(f"{len(worst) - LISTED} more joints")
    return (
        "The motion asks for more than muscles can give, so reserve torques carry part of it "
        f"(frames counted from 0): {'; '.join(places)}.",
    )


def _ranges(frames: IntArray) -> str:
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 3) + 1)
    names = [f"{run[0]}" if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs[:LISTED]]
    return ", ".join(names) + (" and later" if len(runs) > LISTED else "")
