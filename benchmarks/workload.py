"""The full body in motion, built from the package alone: no Blender, MuJoCo, torch or outside data."""

import time
from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from rlmuscle.anatomy import articulate, fit_anatomy, reference_figure
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body
from rlmuscle.compute import Device, threads
from rlmuscle.compute.program import Program
from rlmuscle.demo_motion import demo_motion
from rlmuscle.flesh import Deformation
from rlmuscle.flesh.cycle import Cycle
from rlmuscle.flesh.solver import Frame
from rlmuscle.results import Activations
from rlmuscle.skeleton import Motion

FRAMES = 48  # of the demo routine: down into a deep squat, and most of the way up

Figures = dict[str, float | str | None]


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


def variant(
    deformation: Deformation, device: Device | None = None, cycle: Cycle | None = None
) -> Deformation:
    """The same meshes and motion, solved otherwise."""
    other = copy(deformation)
    other._device, other._cycle = device or deformation._device, cycle or deformation._cycle
    return other


def configurations(deformation: Deformation) -> dict[str, Deformation]:
    """`first` has the muscles, their fascia and bone contact. `full` adds their contact, fat and skin."""
    first = copy(deformation)
    first.model = replace(deformation.model, partners=None, skin=None)
    return {"first": first, "full": deformation}


def solve(deformation: Deformation) -> tuple[list[Frame], float, Program]:
    """Every frame, the median milliseconds from one to the next with all transfers, and the program."""
    solver, inputs = deformation.solver(), deformation.inputs(0, FRAMES)
    frames, moments = [], [time.perf_counter()]
    for frame in solver.play(inputs):
        frames.append(frame)
        moments.append(time.perf_counter())
    return frames, 1000 * float(np.median(np.diff(moments))), solver.program


def card_structure(program: Program) -> Figures:
    """What a frame asks of a card. These are counts, which need none."""
    kernels = len(threads.launches(program))
    return {
        "kernels_per_frame": kernels,
        "barriers_per_frame": kernels - 1,  # between kernels, for none has any inside
        "bytes_up_per_frame": program.state[program.inputs].nbytes,
        "bytes_down_per_frame": program.state[program.outputs].nbytes,
        "card_mib": threads.card_bytes(program) / 2**20,
    }


def prefixed(prefix: str, figures: Figures) -> Figures:
    return {f"{prefix}_{key}": value for key, value in figures.items()}


def distances_mm(frames: Sequence[Frame], others: Sequence[Frame]) -> FloatArray:
    """(frames, surface vertices)"""
    pairs = zip(frames, others, strict=True)
    return 1000 * np.array([np.linalg.norm(one.positions - other.positions, axis=1) for one, other in pairs])


def rms(values: FloatArray) -> float:
    return float(np.sqrt(np.mean(values**2)))
