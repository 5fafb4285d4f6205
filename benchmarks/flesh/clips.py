"""Five bodies through eight motions, each on its own rig."""

import time

import numpy as np

from benchmarks.characters import BODIES, DATA, WEIGHT
from benchmarks.flesh.measures import FPS, Shot, driven
from rlmuscle.anatomy import fit_anatomy
from rlmuscle.control import find_activations
from rlmuscle.rig import map_rig, read_bvh, retarget, sample_motion
from rlmuscle.rig.skinning import rig_skinning
from rlmuscle.skeleton import Motion

FILES = (*(f"{name}.glb" for name in BODIES), "mpfb_male_rigify.blend")
CLIPS = {
    "walk": "cmu_16_32",
    "run": "cmu_16_35",
    "kick": "cmu_135_04",
    "swim": "keyed_swim_forward",
    "squat": "cmu_13_29",
    "overhead_lift": "accad_Female1_A06_LiftBox",
    "cartwheel": "accad_Female1_D6_CartWheel",
    "jump": "cmu_13_11",
}
SAMPLED = 5  # frames of a clip on which overlap is measured: the most bent of each fifth


def _most_bent(shot: Shot) -> list[int]:
    rotation, parents = shot.motion.rotation, np.maximum(shot.body.figure.skeleton.parents, 0)
    straightness = (rotation * rotation[:, parents]).sum((1, 2, 3))
    return [part[straightness[part].argmin()] for part in np.array_split(np.arange(len(rotation)), SAMPLED)]


def soundness(shot: Shot) -> dict[str, float]:
    """Each at its worst frame."""
    frames = _most_bent(shot)
    return {
        "outside_share": max(map(shot.outside, frames)),
        "overlap_share": max(float((shot.depths(frame) > 0.001).mean()) for frame in frames),
        "volume_error": max(chunk.volume_error_max for chunk in shot.chunks),
        "inverted_share": max(chunk.inverted_tets_max for chunk in shot.chunks) / shot.deformation.tets,
    }


def body_figures(file: str) -> dict[str, float]:
    from rlmuscle_blender import loading, sampling

    character = sampling.sample_character(loading.load_character(DATA / "characters" / file)).character
    started = time.perf_counter()
    rig = map_rig(character)
    body = fit_anatomy(rig.figure)
    rest = Shot.of(body, Motion.at_rest(body.figure.skeleton, 1, FPS), driven(body, 1, 0.0))
    figures = {"fit_seconds": time.perf_counter() - started}
    figures |= {f"rest_{key}": value for key, value in soundness_at_rest(rest).items()}
    for name, clip in CLIPS.items():
        animation = retarget(read_bvh(DATA / "motions" / f"{clip}.bvh"), character, rig, FPS)
        motion = sample_motion(rig, animation)
        shot = Shot.of(
            body, motion, find_activations(body, motion, WEIGHT), skinning=rig_skinning(character, animation)
        )
        figures |= {f"{name}_{key}": value for key, value in soundness(shot).items()}
    return figures


def soundness_at_rest(shot: Shot) -> dict[str, float]:
    return {"outside_share": shot.outside(0), "overlap_share": float((shot.depths(0) > 0.001).mean())}


def figures() -> dict[str, float]:
    """Each figure of each body, and `worst_` of the five."""
    by_body = {file.partition(".")[0]: body_figures(file) for file in FILES}
    worst = {f"worst_{key}": max(own[key] for own in by_body.values()) for key in by_body[BODIES[0]]}
    return worst | {f"{name}_{key}": value for name, own in by_body.items() for key, value in own.items()}
