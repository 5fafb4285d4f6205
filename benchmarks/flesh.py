"""The flesh of the test characters at standard quality. Needs bpy and the test data."""

from dataclasses import replace

import numpy as np

from benchmarks.characters import BODIES, DATA, WEIGHT, clip_on, load
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body
from rlmuscle.compute.devices import CPU
from rlmuscle.control import find_activations
from rlmuscle.flesh import Deformation
from rlmuscle.results import Activations, Chunk
from rlmuscle.settings import QUALITY_TETS
from rlmuscle.skeleton import INDEX, SIDES, Motion

CLIPS = ("cmu_16_32", "cmu_16_35", "cmu_135_04", "accad_Female1_A06_LiftBox")  # walk, jog, kick, lift
TETS = QUALITY_TETS["standard"]


def _chunks(body: Body, motion: Motion, activations: Activations, gravity: float = 1.0) -> list[Chunk]:
    return list(Deformation(body, motion, activations, tets=TETS, device=CPU, gravity=gravity).chunks())


def _skin_mm(chunks: list[Chunk]) -> FloatArray:
    return 1000 * np.vstack([chunk.skin for chunk in chunks])


def _relaxed(activations: Activations) -> Activations:
    return replace(activations, values=0 * activations.values)


def _soundness(name: str, body: Body, motion: Motion) -> dict[str, float]:
    chunks = _chunks(body, motion, find_activations(body, motion, WEIGHT))
    return {
        f"{name}_volume_error_max": max(chunk.volume_error_max for chunk in chunks),
        f"{name}_inverted_share_max": max(chunk.inverted_tets_max for chunk in chunks) / TETS,
    }


def run(seed: int) -> dict[str, float]:
    """The lean male plays his own actions; `seed` deals the clips to the other bodies."""
    body, actions = load(BODIES[0])
    figures: dict[str, float] = {}
    for name, motion in actions.items():
        figures |= _soundness(name, body, motion)
    for name, clip in zip(BODIES[1:], np.random.default_rng(seed).permutation(CLIPS), strict=False):
        other, _ = load(name)
        figures |= _soundness(f"{name}_{clip}", other, clip_on(other, DATA / "motions" / f"{clip}.bvh", 24.0))

    working = find_activations(body, actions["Squat"], WEIGHT)
    active, slack = (_skin_mm(_chunks(body, actions["Squat"], one)) for one in (working, _relaxed(working)))
    thighs = body.figure.weights[:, [INDEX[f"thigh.{side}"] for side in SIDES]].sum(1) > 0.9
    figures["Squat_thigh_skin_difference_mm"] = float(
        np.linalg.norm(active - slack, axis=-1)[:, thighs].max()
    )

    rest = Motion.at_rest(body.figure.skeleton, 48, 24.0)
    still = _skin_mm(_chunks(body, rest, _relaxed(find_activations(body, rest, WEIGHT)), gravity=0.0))
    return figures | {"rest_skin_motion_mm": float(np.linalg.norm(still, axis=-1).max())}
