"""Where each leg is in its gait cycle, read from the ground forces."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_closing, binary_opening, gaussian_filter1d

from rlmuscle.arrays import BoolArray, FloatArray
from rlmuscle.control.rigid import STEP
from rlmuscle.control.trajectory import LEAD_IN

PHASE_POINTS = 100
CONTACT = 0.2  # body weights on a foot that is on the ground
STRIDE_TIME = (0.45, 2.6)  # s
STANCE_SHARE = (0.15, 0.8)
RUNNING_STANCE = (0.5, 0.57)  # share of a stride: below is a run, above is a walk
STRIDE_REACH = (0.1, 0.25)  # leg lengths that a foot swings forward: below is no gait, above is full gait
FADE = 0.08  # s


@dataclass(frozen=True)
class Gait:
    """One leg."""

    phase: FloatArray  # (steps,), cycles: whole at foot strike, and half at toe-off
    walking: FloatArray  # (steps,), 0 to 1, how surely
    running: FloatArray  # (steps,), 0 to 1


def find_gait(load: FloatArray, other_load: FloatArray, ahead: FloatArray) -> Gait:
    """From the load on each foot, in body weights, and this foot's lead over the other, in leg lengths."""
    steps = np.arange(len(load))
    down, other_down = _on_ground(load), _on_ground(other_load)
    events = np.flatnonzero(down[1:] != down[:-1]) + 0.5
    walking, running = np.zeros((2, len(load)))
    if len(events) < 3:
        return Gait(np.zeros(len(load)), walking, running)

    # The clip's first and last phases are taken to last as long as they do one cycle further in.
    events = np.concatenate(
        [[events[0] - events[2] + events[1]], events, [events[-1] + events[-2] - events[-3]]]
    )
    phases = (np.arange(len(events)) + (0 if down[0] else 1)) / 2
    for index in range(len(events) - 1):
        first = min(max(index, 1), len(events) - 4)  # three observed events make the nearest whole cycle
        start, middle, end = events[first : first + 3]
        stance_first = phases[first] % 1.0 == 0.0
        stance = (middle - start if stance_first else end - middle) / (end - start)
        swing = (middle, end) if stance_first else (start, middle)
        lift, land = (int(event) for event in swing)
        regular = _within((end - start) * STEP, STRIDE_TIME) and _within(stance, STANCE_SHARE)
        if regular and other_down[lift:land].any():
            sure = np.interp((ahead[land] - ahead[lift]) / 2, STRIDE_REACH, (0.0, 1.0))
            run = np.interp(stance, RUNNING_STANCE, (1.0, 0.0))
            span = slice(max(int(events[index]) + 1, 0), int(events[index + 1]) + 1)
            walking[span], running[span] = sure * (1.0 - run), sure * run
    walking, running = gaussian_filter1d([walking, running], FADE / STEP, axis=1, mode="nearest")
    return Gait(np.interp(steps, events, phases), walking, running)


def _within(value: float, limits: tuple[float, float]) -> bool:
    return limits[0] <= value <= limits[1]


def _on_ground(load: FloatArray) -> BoolArray:
    """Contact, without gaps or touches of under five steps."""
    span = np.ones(5, bool)
    padded = np.pad(load > CONTACT, 2 * len(span), mode="edge")
    return binary_opening(binary_closing(padded, span), span)[2 * len(span) : -2 * len(span)]


def whole_strides(gaits: Sequence[Gait], frames: range, fps: float, cyclic: bool) -> FloatArray:
    """`Effort.strides`: those within some frames of the motion, counted from the first of these."""
    rows, last = [], len(frames) - 1
    for side, gait in enumerate(gaits):
        frame = (np.arange(len(gait.phase)) - LEAD_IN) * STEP * fps - frames.start
        for cycle in range(int(np.ceil(gait.phase[0])), int(gait.phase[-1])):
            start, end = np.interp([cycle, cycle + 1], gait.phase, frame)
            during = (frame >= start) & (frame <= end)
            walking, running = gait.walking[during].mean(), gait.running[during].mean()
            if 0 <= start < last and (cyclic or end <= last) and walking + running > 0.5:
                rows.append((side, running > walking, start, end))
    return np.array(rows, float).reshape(-1, 4)
