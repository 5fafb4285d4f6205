"""Activations against measured EMG."""

import numpy as np

from benchmarks.characters import BODIES, DATA, WEIGHT, clip_on, load
from benchmarks.control.measured import box_lift
from benchmarks.control.trial import Figures, Trial
from rlmuscle.arrays import FloatArray
from rlmuscle.control.gait import PHASE_POINTS
from rlmuscle.control.prior import measured, muscles_under
from rlmuscle.control.rigid import STEP
from rlmuscle.control.tracking import Tracking
from rlmuscle.control.training.corpus import list_clips
from rlmuscle.control.trajectory import LEAD_IN
from rlmuscle.skeleton import SIDES
from tools.emg_prior import read_table

CALF_MUSCLES = ["soleus", "gastrocnemius_medialis", "gastrocnemius_lateralis"]


def walking_figures() -> Figures:
    """Held-out walks on the adult bodies, averaged over strides, against measured walking EMG."""
    walks = [clip for clip in list_clips(DATA / "motions") if clip.held_out and clip.category == "walk"]
    bodies = [load(name)[0] for name in BODIES[:3]]
    trials = [Trial.of(body, clip_on(body, clip.path, 1 / STEP)) for body in bodies for clip in walks]
    falisse = falisse_curves()
    own = {name: np.array(curve) for name, curve in measured()["gait"]["walk"].items()}
    figures: Figures = {"emg_falisse_muscles": len(falisse), "emg_prior_muscles": len(own)}
    for weight in (0.0, WEIGHT, 1.0):
        results = [trial.run(weight) for trial in trials]
        for label, curves, by_phase in (("falisse", falisse, False), ("prior", own, True)):
            ours = strides(trials, results, list(curves), by_phase).mean(axis=0)
            figures[f"emg_{label}_weight_{weight:g}"] = float(
                correlations(ours, np.array([*curves.values()])).mean()
            )
        if weight == WEIGHT:
            peaks = strides(trials, results, CALF_MUSCLES, False).max(axis=2).mean(axis=0)
            figures |= {
                f"walk_{name}_peak": float(peak) for name, peak in zip(CALF_MUSCLES, peaks, strict=True)
            }
            figures["calf_peak"] = float(peaks.min())
    return figures


def running_figures() -> Figures:
    """Held-out runs against the running EMG, which the prior contains."""
    runs = [
        clip for clip in list_clips(DATA / "motions") if clip.held_out and clip.category.startswith("run")
    ]
    body, _ = load(BODIES[0])
    trials = [Trial.of(body, clip_on(body, clip.path, 1 / STEP)) for clip in runs]
    curves = measured()["gait"]["run"]
    figures = {}
    for weight in (0.0, WEIGHT, 1.0):
        ours = strides(trials, [trial.run(weight) for trial in trials], list(curves), True, "running").mean(
            axis=0
        )
        figures[f"emg_running_in_sample_weight_{weight:g}"] = float(
            correlations(ours, np.array([*curves.values()])).mean()
        )
    return figures


def box_lift_figures() -> Figures:
    """The prior's arm patterns come from this trial. Nothing is shifted in time."""
    trial, emg = box_lift(load(BODIES[0])[0])
    under = {name: muscles_under(name, "R", trial.task.muscles.names) for name in emg}
    figures = {"emg_box_lift_muscles": float(sum(map(bool, under.values())))}
    for weight in (0.0, WEIGHT, 1.0):
        activation = trial.run(weight).activation
        each = [
            np.corrcoef(activation[:, own].mean(axis=1), emg[name])[0, 1]
            for name, own in under.items()
            if own
        ]
        figures[f"emg_box_lift_in_sample_weight_{weight:g}"] = float(np.mean(each))
    return figures


def falisse_curves() -> dict[str, FloatArray]:
    """Mean walking EMG (100,) by electrode, of a person whom the prior has not seen."""
    table = read_table(DATA / "emg" / "cycles" / "mean_sd.csv")
    table = table[(table["source"] == "falisse2019") & (table["percent"] < 100)]
    return {str(name): table["mean"][table["muscle"] == name] for name in np.unique(table["muscle"])}


def strides(
    trials: list[Trial], results: list[Tracking], channels: list[str], by_phase: bool, kind: str = "walking"
) -> FloatArray:
    """Activation (strides, channels, 100) from one foot strike to the next, evenly in time or phase."""
    rows = []
    for trial, result in zip(trials, results, strict=True):
        names, steps = trial.task.muscles.names, np.arange(len(trial.task.reference))
        for side, gait in zip(SIDES, trial.task.gaits, strict=True):
            signals = [result.activation[:, muscles_under(one, side, names)].mean(axis=1) for one in channels]
            for cycle in range(int(np.ceil(gait.phase[LEAD_IN])), int(gait.phase[-3])):
                share = np.arange(PHASE_POINTS) / PHASE_POINTS
                start, end = np.interp([cycle, cycle + 1], gait.phase, steps)
                at = (
                    np.interp(cycle + share, gait.phase, steps) if by_phase else start + share * (end - start)
                )
                if getattr(gait, kind)[int(start) : int(end)].mean() > 0.5:
                    rows.append([np.interp(at - LEAD_IN, np.arange(len(row)), row) for row in signals])
    return np.array(rows)


def correlations(ours: FloatArray, theirs: FloatArray) -> FloatArray:
    """Of each pair of cycles (rows, 100), after the best common shift of up to a tenth of a cycle."""
    by_shift = [
        np.diag(np.corrcoef(np.roll(ours, shift, axis=1), theirs), len(ours)) for shift in range(-10, 11)
    ]
    return max(by_shift, key=np.mean)
