"""The animation as a smooth trajectory at the control rate, and the forces that it needs."""

from dataclasses import dataclass

import mujoco
import numpy as np
from scipy import sparse
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.sparse.linalg import splu

from rlmuscle.arrays import FloatArray
from rlmuscle.control.axes import JOINTS, part
from rlmuscle.control.rigid import STEP, differences, joint_quaternions
from rlmuscle.skeleton import SEGMENTS

# Movement above a cutoff is noise, which muscles would chase as flicker. The cutoff follows the pace: the
# RMS rate at which hips, knees, shoulders and elbows turn.
PACES = (0.7, 2.2, 5.0)  # rad/s
CUTOFFS = (2.5, 5.0, 7.0)  # Hz
LONGEST_STEP = 0.35  # s; a pose that is held for longer is a pause
LEAD_IN = 6  # steps ahead of the first frame, in which the controller settles
LEAD_OUT = 2
EASING = 0.04  # s
_LONG_LIMBS = [part(SEGMENTS[joint]) in ("thigh", "shin", "upper_arm", "forearm") for joint in JOINTS]


@dataclass(frozen=True)
class Trajectory:
    """Semi-implicit Euler steps reproduce these poses exactly from these accelerations."""

    qpos: FloatArray  # (steps, nq)
    qvel: FloatArray  # (steps, dofs), with which each pose is reached
    qacc: FloatArray  # (steps, dofs)


def smooth_trajectory(model: mujoco.MjModel, poses: FloatArray, fps: float) -> Trajectory:
    """Resample and smooth the frames' poses. Frame 0 falls on step `LEAD_IN`."""
    times = np.arange(len(poses)) / fps
    step_times = np.arange(int(times[-1] / STEP + 1e-6) + 1) * STEP
    times, poses = _through_holds(times, poses)
    if len(poses) > 1:
        spline = make_interp_spline(times, poses, k=min(3, len(poses) - 1))
        poses = spline(np.clip(step_times, times[0], times[-1]))
    else:
        poses = np.tile(poses, (len(step_times), 1))
    rough = smooth_and_extend(poses, np.array(CUTOFFS[1]))
    rates = 2.0 * np.linalg.norm(np.gradient(joint_quaternions(rough), STEP, axis=0), axis=-1)
    pace = maximum_filter1d(np.sqrt(np.mean(rates[:, _LONG_LIMBS] ** 2, axis=1)), round(0.5 / STEP))
    qpos = smooth_and_extend(poses, np.interp(gaussian_filter1d(pace, 0.15 / STEP), PACES, CUTOFFS))
    for pose in qpos:
        mujoco.mj_normalizeQuat(model, pose)
    qvel = differences(model, qpos[:-1], qpos[1:]) / STEP
    return Trajectory(qpos[1:-1], qvel[:-1], np.diff(qvel, axis=0) / STEP)


def _through_holds(times: FloatArray, poses: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Stepped keys stand for movement through them, so a briefly held pose counts once, at its middle."""
    starts = np.flatnonzero(np.append(True, np.abs(np.diff(poses, axis=0)).max(axis=1) > 1e-6))
    ends = np.append(starts[1:], len(poses)) - 1
    brief = np.repeat(times[ends] - times[starts] < LONGEST_STEP, ends - starts + 1)
    middles = np.repeat((times[starts] + times[ends]) / 2, ends - starts + 1)
    times, kept = np.unique(np.where(brief, middles, times), return_index=True)
    return times, poses[kept]


def smooth_and_extend(samples: FloatArray, cutoff: FloatArray) -> FloatArray:
    """Whittaker smoothing that penalises jerk, so that a clip starts and ends in mid-movement."""
    padding = (LEAD_IN + 1, LEAD_OUT + 1)
    known = np.pad(np.ones(len(samples)), padding)
    system = sparse.diags(known)
    difference = sparse.identity(len(known), format="csr")
    for penalty in (1e-4, 0.1, (2.0 * np.sin(np.pi * cutoff * STEP)) ** -6):
        difference = difference[1:] - difference[:-1]
        weights = np.broadcast_to(penalty, known.shape)[: difference.shape[0]]
        system = system + difference.T @ sparse.diags(weights) @ difference
    padded = np.pad(samples - samples[0], (padding, (0, 0)))
    return np.ascontiguousarray(samples[0] + splu(system.tocsc(), permc_spec="NATURAL").solve(padded))


def inverse_dynamics(model: mujoco.MjModel, trajectory: Trajectory) -> FloatArray:
    """The generalised force (steps, dofs) that moves the model along the trajectory."""
    data = mujoco.MjData(model)
    force = np.empty_like(trajectory.qacc)
    for step in range(len(force)):
        data.qpos, data.qvel, data.qacc = trajectory.qpos[step], trajectory.qvel[step], trajectory.qacc[step]
        mujoco.mj_inverse(model, data)
        force[step] = data.qfrc_inverse
    return force


def at_steps(values: FloatArray, steps: int, fps: float) -> FloatArray:
    """Values given at the frames, interpolated to the steps. The first and the last are held."""
    frames = np.clip((np.arange(steps) - LEAD_IN) * STEP * fps, 0, len(values) - 1)
    return make_interp_spline(np.arange(len(values)), values, k=min(1, len(values) - 1))(frames)


def eased(values: FloatArray, steps: int, fps: float) -> FloatArray:
    """`at_steps`, with jumps spread over the time in which a muscle can answer."""
    return gaussian_filter1d(at_steps(values, steps, fps), EASING / STEP, axis=0, mode="nearest")


def at_frames(values: FloatArray, frames: int, fps: float) -> FloatArray:
    """Values given at the steps, interpolated to the frames."""
    times = (np.arange(len(values)) - LEAD_IN) * STEP
    return make_interp_spline(times, values, k=1)(np.arange(frames) / fps)
