"""How the arm answers to a heavier and heavier dumbbell."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.characters import BODIES, WEIGHT, load
from benchmarks.control.trial import Figures, Trial, posed
from rlmuscle.body import Body
from rlmuscle.compute.devices import CPU
from rlmuscle.control import find_activations
from rlmuscle.control.rigid import to_segment
from rlmuscle.flesh import Deformation
from rlmuscle.results import Activations
from rlmuscle.settings import QUALITY_TETS
from rlmuscle.skeleton import INDEX, Conditions, Motion

CURL_LOADS = (0, 5, 10, 20)  # kg


def curl(body: Body) -> Motion:
    """Both elbows bend to 120 degrees and back in three seconds, palms up."""
    bend = np.radians(65.0 - 55.0 * np.cos(np.linspace(0.0, 2.0 * np.pi, 73)))
    elbow = Rotation.from_rotvec(np.outer(-bend, [1.0, 0.0, 0.0]))
    pelvis = np.tile(body.figure.skeleton.joints[0], (len(bend), 1))
    return posed(body.figure.skeleton, 24.0, pelvis, {"forearm.L": elbow, "forearm.R": elbow})


def curl_figures() -> Figures:
    body, _ = load(BODIES[0])
    figures = {}
    for kilograms in CURL_LOADS:
        trial = Trial.of(body, curl(body), Conditions.carrying({"hand.R": kilograms}))
        result = trial.run()
        for muscle in ("biceps_brachii", "triceps_brachii"):
            figures[f"curl_{kilograms}kg_{muscle}"] = float(trial.mean_of(result, [muscle], "R").mean())
    return figures


def bulge_figures() -> Figures:
    """How far the skin over the biceps stands out in the curl, beyond where it is with slack muscles."""
    body, _ = load(BODIES[0])
    figure, motion, arm = body.figure, curl(body), INDEX["upper_arm.R"]
    local = to_segment(figure.skeleton, arm, figure.vertices)
    along = local[:, 2] / to_segment(figure.skeleton, arm, figure.skeleton.tips[arm])[2]
    front = (
        (figure.weights[:, arm] > 0.5) & (along > 0.4) & (along < 0.8) & (-local[:, 1] > np.abs(local[:, 0]))
    )

    def forward_mm(activations: Activations) -> float:
        chunks = Deformation(body, motion, activations, tets=QUALITY_TETS["draft"], device=CPU).chunks()
        shifts = np.vstack([chunk.skin[:, front] for chunk in chunks])
        return float(-1000 * (shifts @ figure.skeleton.orientation[arm, :, 1]).mean())

    results = {
        kilograms: find_activations(
            body, motion, WEIGHT, conditions=Conditions.carrying({"hand.R": kilograms})
        )
        for kilograms in CURL_LOADS
    }
    slack = forward_mm(replace(results[0], values=0 * results[0].values))
    return {
        f"curl_{kilograms}kg_skin_bulge_mm": forward_mm(one) - slack for kilograms, one in results.items()
    }
