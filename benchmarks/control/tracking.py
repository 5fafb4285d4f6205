"""How well the body follows clips that training never saw, and what each part of the controller adds."""

from collections import defaultdict

import numpy as np

from benchmarks.characters import BODIES, DATA, WEIGHT, clip_on, load
from benchmarks.control.trial import Figures, Trial
from rlmuscle.control.dynamics import Request
from rlmuscle.control.feedback import Controller
from rlmuscle.control.policy import shipped_policy
from rlmuscle.control.training.corpus import list_clips
from rlmuscle.skeleton import Motion

LONGEST = 8.0  # s of each held-out clip
EVERYDAY = ("walk", "run", "squat", "lift")
VASTI = ("vastus_lateralis", "vastus_medialis", "vastus_intermedius")


def action_figures() -> Figures:
    body, motions = load(BODIES[0])
    trials = {action: Trial.of(body, motion) for action, motion in motions.items()}
    results = {action: trial.run() for action, trial in trials.items()}
    figures = {}
    for action, result in results.items():
        figures[f"{action}_error_deg"] = result.error_deg
        figures[f"{action}_reserve_share"] = result.reserve_share
        figures[f"{action}_pelvis_residual"] = result.pelvis_residual

    # Rising is the lower half of each ascent; standing is the top twentieth of the pelvis's travel.
    height = motions["Squat"].position[:, 0, 2]
    level = (height - height.min()) / np.ptp(height)
    rising = (np.gradient(level) * motions["Squat"].fps > 0.1) & (level < 0.5)
    for label, muscles in (("vasti", VASTI), ("gluteus_maximus", ("gluteus_maximus",))):
        activation = trials["Squat"].mean_of(results["Squat"], muscles)
        figures[f"Squat_{label}_rising"] = float(activation[rising].mean())
        figures[f"Squat_{label}_standing"] = float(activation[level > 0.95].mean())
    return figures


def held_out_figures(seed: int) -> Figures:
    """Means over clips, for the shipped policy and for each part that leads to it."""
    random = np.random.default_rng(seed)
    variants: dict[str, tuple[float, Controller | None]] = {
        "optimiser_alone": (WEIGHT, lambda senses: Request(senses.wanted[0])),
        "supervised": (WEIGHT, shipped_policy("supervised").control),
        "ppo": (WEIGHT, None),
        "ppo_prior_off": (0.0, None),
        "ppo_prior_full": (1.0, None),
    }
    values: dict[str, list[float]] = defaultdict(list)
    for clip in list_clips(DATA / "motions"):
        if not clip.held_out:
            continue
        body, _ = load(BODIES[random.integers(len(BODIES))])
        motion = clip_on(body, clip.path)
        count = round(LONGEST * motion.fps)
        first = random.integers(max(motion.frames - count, 0) + 1)
        frames = slice(first, first + count)
        trial = Trial.of(body, Motion(motion.fps, motion.position[frames], motion.rotation[frames]))
        for name, (weight, controller) in variants.items():
            result = trial.run(weight, controller)
            values[f"{name}_error_deg"].append(result.error_deg)
            values[f"{name}_smoothed_error_deg"].append(result.smoothed_error_deg)
            values[f"{name}_reserve_share"].append(result.reserve_share)
            values[f"{name}_effort"].append(np.square(result.activation).mean())
            values[f"{name}_flicker"].append(np.abs(np.diff(result.activation, 2, axis=0)).mean())
            if name == "ppo":
                values[f"category_{clip.category}_error_deg"].append(result.error_deg)
                values[f"category_{clip.category}_reserve_share"].append(result.reserve_share)
                values[f"category_{clip.category}_pelvis_residual"].append(result.pelvis_residual)
    means = {name: float(np.mean(column)) for name, column in values.items()}
    return means | _headlines(means) | {"held_out_clips": len(values["ppo_error_deg"])}


def _headlines(means: Figures) -> Figures:
    errors = [value for name, value in means.items() if name.startswith("category") and name.endswith("deg")]
    return {
        "mean_error_deg": means["ppo_error_deg"],
        "worst_category_error_deg": max(errors),
        **{f"reserve_share_{kind}": means[f"category_{kind}_reserve_share"] for kind in EVERYDAY},
        **{
            f"pelvis_residual_{kind}": means[f"category_{kind}_pelvis_residual"] for kind in ("walk", "squat")
        },
        "ppo_error_reduction": 1.0 - means["ppo_error_deg"] / means["supervised_error_deg"],
        "ppo_smoothed_error_reduction": 1.0
        - means["ppo_smoothed_error_deg"] / means["supervised_smoothed_error_deg"],
        "ppo_effort_ratio": means["ppo_effort"] / means["supervised_effort"],
        "ppo_reserve_ratio": means["ppo_reserve_share"] / means["supervised_reserve_share"],
        "error_added_by_prior_deg": means["ppo_prior_full_error_deg"] - means["ppo_prior_off_error_deg"],
    }
