"""The full body in motion, built from the package alone: no Blender, MuJoCo, torch or outside data."""

import time
from collections.abc import Sequence

import numpy as np

from rlmuscle.anatomy import articulate, fit_anatomy, reference_figure
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body
from rlmuscle.demo_motion import demo_motion
from rlmuscle.flesh import Deformation
from rlmuscle.flesh.solver import Frame
from rlmuscle.results import Activations
from rlmuscle.skeleton import Motion

FRAMES = 48  # of the demo routine: down into a deep squat, and most of the way up


def squat(seed: int) -> tuple[Body, Motion, Activations]:
    """Every muscle swells and fades between 0 and 0.6, each at a pace of its own."""
    body = fit_anatomy(reference_figure())
    routine = demo_motion(body.figure.skeleton)
    motion = Motion(routine.fps, routine.position[:FRAMES], routine.rotation[:FRAMES])
    pace, phase = np.random.default_rng(seed).uniform((2, 0), (8, 2 * np.pi), (len(body.muscles), 2)).T
    values = 0.3 + 0.3 * np.sin(np.arange(FRAMES)[:, None] / motion.fps * pace + phase)
    each = np.ones(len(body.muscles))
    return *articulate(body, motion), Activations(
        values, 0 * values, 0 * values, each, 0.1 * each, 0.1 * each
    )


def solve(deformation: Deformation) -> tuple[list[Frame], float]:
    """Every frame, and the median milliseconds that one takes with its transfers to and from the device."""
    solver = deformation.solver()
    frames, seconds = [], []
    for inputs in deformation.inputs(0, FRAMES):
        started = time.perf_counter()
        frames.append(solver.step(inputs))
        seconds.append(time.perf_counter() - started)
    return frames, 1000 * float(np.median(seconds))


def distances_mm(frames: Sequence[Frame], others: Sequence[Frame]) -> FloatArray:
    """(frames, surface vertices)"""
    pairs = zip(frames, others, strict=True)
    return 1000 * np.array([np.linalg.norm(one.positions - other.positions, axis=1) for one, other in pairs])


def rms(values: FloatArray) -> float:
    return float(np.sqrt(np.mean(values**2)))
