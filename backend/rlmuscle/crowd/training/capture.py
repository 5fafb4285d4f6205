"""Captured walking and running in the walker's own terms, and the gait table that averages it."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from rlmuscle.arrays import FloatArray
from rlmuscle.control.training.corpus import list_clips
from rlmuscle.crowd import cycles
from rlmuscle.crowd.build import LEG, Build
from rlmuscle.crowd.joints import ANGLE, ANGLES, LEGS, MIRROR_SIGN, TWIN, hinge_angles
from rlmuscle.crowd.kinematics import forward
from rlmuscle.crowd.physics import FPS
from rlmuscle.rig import read_bvh, retarget_motion
from rlmuscle.rig.posing import smooth
from rlmuscle.rig.retargeting import FEET
from rlmuscle.rig.rotations import Z, about, inverse
from rlmuscle.skeleton import SEGMENTS, Motion

HELD_OUT = ("cmu_05_01", "cmu_49_01", "cmu_16_32", "accad_Male1_B3_Walk", "accad_Female1_B03_Walk1")
_LEVEL = ("walk", "walk_turn", "walk_start_stop", "run", "run_turn", "run_start_stop")
_STANDING = ("accad_Female1_A01_Stand", "accad_Male1_A1_Stand")
_ODD = ("cmu_17_03", "cmu_29_01")  # a sneak and a shuffle
_DUTY = (0.68, 0.64, 0.62, 0.6, 0.42, 0.36)  # at each of the table's speeds
_HARMONICS = 6
_TWIN = np.concatenate([TWIN, ANGLES + np.arange(3)])
_SIGN = np.concatenate([MIRROR_SIGN, (1, -1, -1)])
_SAGITTAL = [ANGLES, *(leg + joint for leg in LEGS for joint in (0, 3, 4))]
_KNEE_BIAS = 0.1  # rad; the clips' knees stay this much more bent than those of gait laboratories
ACTOR = Build.average().scaled(LEG / Build.average().leg)


@dataclass(frozen=True)
class Take:
    """A motion at the walker's frame rate."""

    poses: (
        FloatArray  # (frames, ANGLES + 3): the hinges, and the pelvis's pitch, roll and yaw from the heading
    )
    heading: FloatArray  # (frames,), rad
    pelvis: FloatArray  # (frames, 3), m
    root: FloatArray  # (frames, 3, 3), the pelvis's turn
    level: bool = True

    @classmethod
    def of(cls, motion: Motion, level: bool = True) -> "Take":
        """From a motion of a skeleton that rests in the neutral pose."""
        root = motion.rotation[:, 0]
        heading = smooth(np.unwrap(np.arctan2(root[:, 1, 0], root[:, 0, 0])), 0.3 * FPS)
        tilt = Rotation.from_matrix(inverse(about(Z, heading)) @ root).as_euler("ZXY")[:, [1, 2, 0]]
        return cls(
            np.hstack([hinge_angles(motion.rotation), tilt]), heading, motion.position[:, 0], root, level
        )


def read_take(path: Path, level: bool = True) -> Take:
    take = Take.of(retarget_motion(read_bvh(path), ACTOR.skeleton, FPS), level)
    for leg in LEGS:
        bias = np.minimum(0.4 * take.poses[:, leg + 3 : leg + 4], _KNEE_BIAS)
        take.poses[:, [leg, leg + 3, leg + 4]] += bias * (0.5, -1.0, 0.5)
    return take


def read_takes(motions: Path) -> list[Take]:
    """The training clips: standing, walking and running, on the level and not."""
    return [
        read_take(clip.path, clip.category in _LEVEL)
        for clip in list_clips(motions)
        if (clip.category in (*_LEVEL, "stairs", "uneven_terrain") or clip.path.stem in _STANDING)
        and clip.path.stem not in HELD_OUT + _ODD
    ]


def steps(take: Take) -> list[tuple[float, float, FloatArray]]:
    """The speed, seconds and poses (PHASES / 2, ANGLES + 3) of each steady, straight step.

    A step starts as the thighs pass each other, and is mirrored so that the left one is swinging.
    """
    apart = take.poses[:, LEGS[0]] - take.poses[:, LEGS[1]]
    before = np.flatnonzero(apart[:-1] * apart[1:] < 0)
    frames, found = np.arange(len(apart)), []
    for start, end in pairwise(before + apart[before] / (apart[before] - apart[before + 1])):
        times = np.linspace(start, end, cycles.PHASES // 2 + 1)
        track = np.column_stack([take.poses, take.heading, take.pelvis[:, :2]])
        track = np.column_stack([np.interp(times, frames, column) for column in track.T])
        seconds, poses = (end - start) / FPS, track[:-1, :-3]
        moves = np.diff(track[:, -2] + 1j * track[:, -1]) * 1j * np.exp(-1j * track[:-1, -3])
        speed, change = moves.real.sum() / seconds, (moves[-1] - moves[0]).real * len(moves) / seconds
        straight = abs(track[-1, -3] - track[0, -3]) < 0.25 and abs(moves.imag.sum()) < 0.3 * moves.real.sum()
        if 0.25 < seconds < 0.9 and speed > 0.5 and straight and abs(change) < 0.2 * speed:
            left = apart[round((start + end) / 2)] < 0
            found.append((speed, seconds, poses if left else poses[:, _TWIN] * _SIGN))
    return found


def gait_table(takes: list[Take]) -> FloatArray:
    """Average the steps, walks and jogs apart. Standing is the slowest walk, held still.

    The legs' flexion and the rate are regressed on speed. The rest differs more by actor, and is only scaled.
    """
    found = [step for take in takes if take.level for step in steps(take)]
    speeds, seconds, poses = (np.array(column) for column in zip(*found, strict=True))
    jogging = (speeds > 1.9) & (seconds < 0.45)
    values = np.column_stack([poses.reshape(len(poses), -1), 0.5 / seconds])
    table = np.zeros((len(cycles.SPEEDS), cycles.PHASES + 1, cycles.CHANNELS))
    for node, speed in enumerate(cycles.SPEEDS[1:], start=1):
        kept = (jogging & (speeds < 4.2)) if speed > 2 else (~jogging & (speeds < 1.9))
        mean = np.polyfit(speeds[kept] - speed, values[kept], 1)[1]
        usual = _both_steps(poses[kept].mean(axis=0))
        stride = usual.mean(axis=0) + (usual - usual.mean(axis=0)) * np.sqrt(speed / speeds[kept].mean())
        stride[:, _SAGITTAL] = _both_steps(mean[:-1].reshape(poses.shape[1:]))[:, _SAGITTAL]
        table[node] = _stride(stride, speed, mean[-1], _DUTY[node])
    table[0, :, : ANGLES + 3] = table[1, :-1, : ANGLES + 3].mean(axis=0)
    for leg in LEGS:
        table[0, :, leg : leg + 7] = (-0.03 - table[0, 0, cycles.PITCH], 0, 0, 0.12, -0.09, 0, 0)
    swung = np.clip((np.linspace(0, 1, cycles.PHASES + 1) - _DUTY[0]) / (1 - _DUTY[0]), 0, 1)
    table[0, :, cycles.PROGRESS] = swung**2 * (3 - 2 * swung)
    table[0, :, cycles.AHEAD], table[0, :, cycles.DUTY] = -0.04, _DUTY[0]
    table[0, :, cycles.RATE] = table[1, 0, cycles.RATE]
    return table


def _both_steps(poses: FloatArray) -> FloatArray:
    return np.vstack([poses, poses[:, _TWIN] * _SIGN])


def _stride(poses: FloatArray, speed: float, rate: float, duty: float) -> FloatArray:
    """One speed of the table, from mean poses (PHASES, ANGLES + 3) that start anywhere in the stride."""
    spectrum = np.fft.rfft(poses, axis=0)[: _HARMONICS + 1]
    fine = np.fft.irfft(spectrum, 8 * cycles.PHASES, axis=0) * 8
    for name in ("neck X", "clavicle.L Y", "clavicle.R Y", "hand.L X", "hand.R X"):  # these record badly
        fine[:, ANGLE[name]] -= fine[:, ANGLE[name]].mean()
    fine[:, [leg + 6 for leg in LEGS]] = 0.0  # the ground bends the toes
    ankle, pitch = np.empty((len(fine), 3)), np.empty(len(fine))
    joints, turns = np.empty((len(SEGMENTS), 3)), np.empty((len(SEGMENTS), 3, 3))
    for sample, pose in enumerate(fine):
        root = np.roll(Rotation.from_euler("ZXY", pose[ANGLES:][[2, 0, 1]]).as_quat(), 1)
        forward(np.concatenate([np.zeros(3), root, pose[:ANGLES]]), ACTOR.offsets, joints, turns)
        ankle[sample], pitch[sample] = joints[FEET[0]], np.arctan2(turns[FEET[0], 2, 1], turns[FEET[0], 2, 2])
    strike = ankle[:, 1].argmin() + round((0.06 if duty < 0.5 else 0.01) * len(fine))
    samples = (strike + 8 * np.arange(cycles.PHASES + 1)) % len(fine)
    poses, ankle, pitch = fine[samples], ankle[samples], pitch[samples]
    phase = np.linspace(0, 1, cycles.PHASES + 1)
    flat = np.interp(0.33 * duty, phase, pitch)
    pitch -= flat
    poses[:, [leg + 4 for leg in LEGS]] -= flat
    ahead, above = np.array([cycles.rocker(angle, *ACTOR.sole[:2], ACTOR.depth) for angle in pitch]).T
    travel = speed / rate * phase - ankle[:, 1] - ahead
    start = np.interp(duty, phase, travel)
    progress = np.clip((travel - start) / (travel[-1] - start), 0, 1) * (phase > duty)
    sole = (ankle[:, 2] - above)[:-1]
    down = phase[:-1] <= duty
    floor = np.interp(phase, phase[:-1][down] % 0.5, sole[down], period=0.5)
    if duty > 0.5:
        floor = np.minimum(sole, np.roll(sole, cycles.PHASES // 2))[np.arange(len(phase)) % cycles.PHASES]
    clearance = np.maximum(np.append(sole, sole[0]) - floor, 0) * (phase > duty) * (phase < 1)
    columns = [pitch, -ankle[:, 1] / LEG, progress, clearance / LEG, 0 * phase + rate, 0 * phase + duty]
    return np.column_stack([poses, *columns])
