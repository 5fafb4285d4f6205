"""The EMG prior: the activations that measured muscle activity would suggest for a motion.

EMG gives shape and timing but no scale, so the scale comes from the least-effort activations of the same
motion. A leg that walks or runs follows the measured curves by its gait phase. Elsewhere, least effort is
projected onto measured patterns of co-activation, which count for less.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from rlmuscle.arrays import FloatArray
from rlmuscle.control.elastic import CALF
from rlmuscle.control.gait import PHASE_POINTS, Gait
from rlmuscle.control.rigid import STEP
from rlmuscle.skeleton import SIDES

CURVES = Path(__file__).with_name("emg_prior.json")
# Trust in each kind of target, against 1 for a gait curve.
SYNERGY_TRUST = 0.08
SHALLOW_TRUST = 0.3  # in least effort, for the unmeasured muscles of a striding leg that show under the skin
ANCHOR = 0.05  # in least effort, for all: the deep muscles are left to make up the torque
LEAST_PEAK = 0.3  # activation at the peak of a gait curve, even where least effort does without the muscle
CALF_PEAK = 0.55  # the same for the calf; both are estimates
# Seconds by which EMG precedes the excitation that the model needs. The running trial is already late.
EMG_LEAD = {"walk": 0.09, "run": 0.0}
RELEASE = 0.05  # s; activation is slow to fall, so the excitation falls this far ahead of a curve
PEAK_WINDOW = 1.5  # s
STIFFENING = 7.4  # the prior's stiffness against effort is exp(STIFFENING * weight) - 1
MAX_ANCHOR_STIFFNESS = 1.25  # reached near weight 0.5; beyond it unmeasured muscles yield to the measured

_SHALLOW = ("adductor_longus", "gracilis", "sartorius", "biceps_femoris_short", "extensor_digitorum_longus")
# The atlas's muscles that an electrode stands for, by how their names start, where that is not its own name.
_STANDS_FOR = {
    "semitendinosus": ("semitendinosus", "semimembranosus"),
    "medial_hamstrings": ("semitendinosus", "semimembranosus"),
    "biceps_femoris": ("biceps_femoris_long",),
    "fibularis_longus": ("fibularis",),
    "deltoid_middle": ("deltoid_lateral",),
}


@dataclass(frozen=True)
class Prior:
    target: FloatArray  # (steps, muscles), excitation
    trust: FloatArray  # (steps, muscles), about 1 where a gait curve speaks, and ANCHOR where no data does


def emg_prior(names: Sequence[str], least_effort: FloatArray, gaits: Sequence[Gait]) -> Prior:
    """From the least-effort activations (steps, muscles) and the gait of each side."""
    weighted, trust = ANCHOR * least_effort, np.full_like(least_effort, ANCHOR)
    for side, gait in zip(SIDES, gaits, strict=True):
        for task, sure in (("walk", gait.walking[:, None]), ("run", gait.running[:, None])):
            phase = _delayed(gait.phase, EMG_LEAD[task])
            for channel, curve in measured()["gait"][task].items():
                muscles = muscles_under(channel, side, names)
                least_peak = CALF_PEAK if channel.startswith(CALF) else LEAST_PEAK
                peaks = np.maximum(_peaks(least_effort[:, muscles]), least_peak)
                weighted[:, muscles] += sure * peaks * _excitation(curve, phase)[:, None]
                trust[:, muscles] += sure
            muscles = [muscle for name in _SHALLOW for muscle in muscles_under(name, side, names)]
            weighted[:, muscles] += SHALLOW_TRUST * sure * least_effort[:, muscles]
            trust[:, muscles] += SHALLOW_TRUST * sure
        for limb, patterns in measured()["synergies"].items():
            groups = {channel: muscles_under(channel, side, names) for channel in patterns}
            groups = {channel: muscles for channel, muscles in groups.items() if muscles}
            if not groups:
                continue
            levels = np.stack([least_effort[:, muscles].mean(axis=1) for muscles in groups.values()], axis=1)
            fitted = _project(levels, np.array([patterns[channel] for channel in groups]))
            share = 1.0 - gait.walking - gait.running if limb == "leg" else np.ones(len(levels))
            for level, muscles in zip(fitted.T, groups.values(), strict=True):
                weighted[:, muscles] += (SYNERGY_TRUST * share * level)[:, None]
                trust[:, muscles] += SYNERGY_TRUST * share[:, None]
    return Prior(weighted / trust, trust)


def preference(prior: Prior, weight: float | FloatArray) -> tuple[FloatArray, FloatArray]:
    """The cost a^2 + k (a - target)^2 as (a - preferred)^2 / freedom; returns those two."""
    scale = np.float32(np.expm1(STIFFENING * weight))
    stiffness = scale * (prior.trust - ANCHOR) + np.minimum(scale * ANCHOR, MAX_ANCHOR_STIFFNESS)
    return prior.target * stiffness / (1 + stiffness), 1 / (1 + stiffness)


@cache
def measured() -> dict[str, dict[str, dict[str, list[float]]]]:
    """What `tools/emg_prior.py` wrote: gait curves by task, and synergies by limb, each by electrode."""
    return json.loads(CURVES.read_text())


def muscles_under(channel: str, side: str, names: Sequence[str]) -> list[int]:
    starts = _STANDS_FOR.get(channel, (channel,))
    return [
        index for index, name in enumerate(names) if name.startswith(starts) and name.endswith(f".{side}")
    ]


def _delayed(phase: FloatArray, seconds: float) -> FloatArray:
    steps = np.arange(len(phase))
    return np.interp(steps - seconds / STEP, steps, phase)


def _excitation(curve: list[float], phase: FloatArray) -> FloatArray:
    """What makes activation follow a curve. Below zero, it holds a muscle silent against the torque."""
    shape = np.interp(phase, np.arange(PHASE_POINTS) / PHASE_POINTS, curve, period=1.0)
    slope = np.gradient(gaussian_filter1d(shape, 1.5, mode="nearest"), STEP)
    return shape + RELEASE * np.minimum(slope, 0.0)


def _peaks(activation: FloatArray) -> FloatArray:
    """Each muscle's peak over the strides around each step."""
    steady = gaussian_filter1d(activation, 2.0, axis=0, mode="nearest")
    peaks = maximum_filter1d(steady, round(PEAK_WINDOW / STEP), axis=0, mode="nearest")
    return gaussian_filter1d(peaks, PEAK_WINDOW / STEP / 4, axis=0, mode="nearest")


def _project(levels: FloatArray, patterns: FloatArray) -> FloatArray:
    """The nearest non-negative mix of patterns (channels, patterns) to each row of (steps, channels)."""
    wanted, overlap = levels @ patterns, patterns.T @ patterns
    amounts = np.full_like(wanted, 0.1)
    for _ in range(60):
        amounts *= wanted / (amounts @ overlap + 1e-9)
    return amounts @ patterns.T
