"""The lean male in poses that each ask one question."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from benchmarks.characters import BODIES, DATA, WEIGHT, clip_on, load
from benchmarks.flesh.clips import CLIPS
from benchmarks.flesh.measures import FPS, Shot, bent, driven, limb_volume, p99_mm
from rlmuscle.anatomy import fit_anatomy, reference_figure
from rlmuscle.anatomy.mirror import MIRROR, other_side
from rlmuscle.anatomy.skinning import posed_joints
from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Body
from rlmuscle.control import find_activations
from rlmuscle.results import Activations
from rlmuscle.skeleton import INDEX, PARENTS, Motion

FULL_BEND = {"upper_arm.L": ("forearm.L", -145.0), "thigh.L": ("shin.L", 140.0)}  # degrees from straight


def biceps_rise_mm(body: Body) -> float:
    """The elbow is held at 90°, and the biceps goes from slack to full."""
    biceps = np.array([muscle.name.startswith("biceps_brachii") for muscle in body.muscles])
    effort = np.linspace(-0.5, 2, 20).clip(0, 1)[:, None] * biceps
    motion = bent(body, 20, {"forearm.L": -90.0})
    shot = Shot.of(body, motion, replace(find_activations(body, motion, WEIGHT), values=effort))
    arm = INDEX["upper_arm.L"]
    forward = -body.figure.skeleton.orientation[arm, :, 1]
    return 1000 * float(((shot.skin(19) - shot.skin(0)) @ forward)[body.figure.weights[:, arm] > 0.9].max())


def limb_volumes(body: Body) -> dict[str, float]:
    """At full bend: ours, and the rig's alone."""
    motion = bent(body, 12, dict(FULL_BEND.values()))
    shot = Shot.of(body, motion, find_activations(body, motion, WEIGHT))
    return {
        f"full_bend_{limb[:-2]}_volume{suffix}": limb_volume(shot, 11, limb, corrected)
        for limb in FULL_BEND
        for suffix, corrected in (("", True), ("_rig_alone", False))
    }


def _excerpt(body: Body, name: str, frames: IntArray) -> tuple[Motion, Activations]:
    motion = clip_on(body, DATA / "motions" / f"{CLIPS[name]}.bvh", FPS)
    found = find_activations(body, motion, WEIGHT)
    excerpt = replace(
        found,
        values=found.values[frames],
        lengthening=found.lengthening[frames],
        velocity=found.velocity[frames],
    )
    return Motion(FPS, motion.position[frames], motion.rotation[frames]), excerpt


def held(body: Body, name: str, frame: int) -> dict[str, float]:
    """A clip stops dead at a frame. The motion in one frame, a second later."""
    shot = Shot.of(body, *_excerpt(body, name, np.arange(frame - 6, frame + 26).clip(None, frame)))
    return {
        f"held_{name}_skin_mm": p99_mm(shot.skin(31) - shot.skin(30)),
        f"held_{name}_muscles_mm": p99_mm(shot.muscles[31] - shot.muscles[30]),
    }


def back_at_rest(body: Body) -> dict[str, float]:
    """Deep bends of all limbs, and back."""
    hinges = {"thigh.L": -120.0, "shin.L": 140.0, "upper_arm.R": -150.0, "forearm.L": -145.0}
    motion, far = Motion.at_rest(body.figure.skeleton, 48, FPS), bent(body, 1, hinges)
    turns = Rotation.from_matrix(far.rotation[0]).as_rotvec()
    for frame, share in enumerate(np.sin(np.linspace(0, np.pi, 25))):
        motion.rotation[frame] = Rotation.from_rotvec(share * turns).as_matrix()
        motion.position[frame] = posed_joints(body.figure.skeleton.joints, motion.rotation[frame])
    shot = Shot.of(body, motion, driven(body, 48, 0.0))
    return {
        "back_at_rest_inverted_tets": shot.chunks[-1].inverted_tets_max,
        "back_at_rest_skin_mm": p99_mm(shot.corrections[-1]),
    }


def _mirrored(points: FloatArray, rest: FloatArray) -> FloatArray:
    return points[:, KDTree(rest).query(rest * MIRROR)[1]] * MIRROR


def mirror(body: Body) -> dict[str, float]:
    """The body must be symmetric, as the test characters' rigs are not."""
    motion, found = _excerpt(body, "kick", np.arange(12, 48))
    twins = other_side(np.arange(len(PARENTS)))
    reflected = Motion(
        FPS, motion.position[:, twins] * MIRROR, MIRROR[:, None] * motion.rotation[:, twins] * MIRROR
    )
    names = [muscle.name for muscle in body.muscles]
    others = [names.index(name[:-1] + {"L": "R", "R": "L"}[name[-1]]) for name in names]
    swapped = {part: getattr(found, part)[:, others] for part in ("values", "lengthening", "velocity")}
    one, other = Shot.of(body, motion, found), Shot.of(body, reflected, replace(found, **swapped))
    skins = [np.array([shot.skin(frame) for frame in range(0, 36, 3)]) for shot in (one, other)]
    return {
        "mirror_skin_mm": p99_mm(skins[0] - _mirrored(skins[1], body.figure.vertices)),
        "mirror_muscles_mm": p99_mm(one.muscles - _mirrored(other.muscles, one.deformation.muscles.vertices)),
    }


def frame_rates(body: Body) -> dict[str, float]:
    """A walk at 24 and at 60 frames a second, on the frames that they share."""
    motions = [clip_on(body, DATA / "motions" / f"{CLIPS['walk']}.bvh", fps) for fps in (24.0, 60.0)]
    slow, fast = (Shot.of(body, motion, find_activations(body, motion, WEIGHT)) for motion in motions)
    shared = np.arange(min(slow.motion.frames // 2, fast.motion.frames // 5))
    return {
        "frame_rate_skin_mm": p99_mm(np.array([slow.skin(2 * at) - fast.skin(5 * at) for at in shared])),
        "frame_rate_muscles_mm": p99_mm(slow.muscles[2 * shared] - fast.muscles[5 * shared]),
    }


def figures() -> dict[str, float]:
    body, _ = load(BODIES[0])
    standing = Shot.of(body, Motion.at_rest(body.figure.skeleton, 24, FPS), driven(body, 24, 0.0))
    return {
        "standing_skin_max_mm": 1000 * float(np.linalg.norm(standing.corrections, axis=-1).max()),
        "biceps_rise_mm": biceps_rise_mm(body),
        **limb_volumes(body),
        **held(body, "walk", 30),
        **held(body, "squat", 36),
        **back_at_rest(body),
        **mirror(fit_anatomy(reference_figure())),
        **frame_rates(body),
    }
