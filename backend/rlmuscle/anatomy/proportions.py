"""The first step of a fit: the atlas takes on the lengths and the rest pose of a character's skeleton."""

from dataclasses import replace

import numpy as np

from rlmuscle.anatomy.atlas import Atlas, load_atlas
from rlmuscle.anatomy.pose import pose_atlas
from rlmuscle.anatomy.warp import spline_warp
from rlmuscle.arrays import FloatArray
from rlmuscle.rig.rotations import swing, unit
from rlmuscle.skeleton import INDEX, PARENTS, SEGMENTS, SIDES, Skeleton

_LONG_BONES = ("upper_arm", "forearm", "hand", "thigh", "shin")
_TALLEST_SKULL = 0.3  # m on a body of the atlas's size; the rest of a taller head is hair or hat
_STRAY = 0.01  # m
_RING = np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)], float)


def pair(name: str) -> list[int]:
    return [INDEX[f"{name}.{side}"] for side in SIDES]


EXTREMITIES = [INDEX["head"], *pair("hand"), *pair("foot"), *pair("toes")]  # these hold no muscles


def size_against_atlas(skeleton: Skeleton) -> float:
    return _stature(skeleton) / _stature(load_atlas().skeleton)


def _stature(skeleton: Skeleton) -> float:
    """The length (m) from ankles to shoulders with straight legs, which sets a body's scale."""
    legs = pair("thigh") + pair("shin")
    trunk = skeleton.joints[pair("upper_arm")].mean(0) - skeleton.joints[pair("thigh")].mean(0)
    return float(np.linalg.norm(trunk) + _lengths(skeleton)[legs].sum() / 2)


def fit_proportions(atlas: Atlas, skeleton: Skeleton) -> Atlas:
    """The atlas on another skeleton, with its own girths at that skeleton's scale.

    Rigs put the joints of spine and clavicle where they please, so those are not used as landmarks.
    """
    skeleton = _centred(skeleton)
    rotation = _rotations(atlas.skeleton, skeleton)
    joints = np.zeros_like(skeleton.joints)
    for segment, parent in enumerate(PARENTS[1:], 1):
        joints[segment] = (
            joints[parent] + (skeleton.joints[segment] - skeleton.joints[parent]) @ rotation[parent]
        )
    tips = joints + np.einsum("si,sij->sj", skeleton.tips - skeleton.joints, rotation)
    unposed = Skeleton(joints, tips, atlas.skeleton.orientation)

    scale = size_against_atlas(skeleton)
    warp = spline_warp(_landmarks(atlas.skeleton, 1.0), _landmarks(unposed, scale), slack=0.01)
    posed = pose_atlas(replace(atlas.with_points(warp(atlas.points()[0])), skeleton=unposed), rotation)
    return replace(posed.with_points(posed.points()[0] + skeleton.joints[0]), skeleton=skeleton)


def _centred(skeleton: Skeleton) -> Skeleton:
    """Puts spine and head joints on the midline; rigs of symmetric bodies often have one slightly aside."""
    left, trunk = skeleton.orientation[0, :, 0], slice(INDEX["head"] + 1)
    joints, tips = skeleton.joints.copy(), skeleton.tips.copy()
    for points in (joints[trunk], tips[trunk]):
        aside = (points - skeleton.joints[0]) @ left
        points -= np.outer(np.clip(aside, -_STRAY, _STRAY), left)
    return replace(skeleton, joints=joints, tips=tips)


def _lengths(skeleton: Skeleton) -> FloatArray:
    return np.linalg.norm(skeleton.tips - skeleton.joints, axis=1)


def _rotations(start: Skeleton, end: Skeleton) -> FloatArray:
    rotation = end.orientation @ start.orientation.transpose(0, 2, 1)
    for segment, name in enumerate(SEGMENTS):
        if name.startswith(_LONG_BONES):
            axis = rotation[segment] @ (start.tips[segment] - start.joints[segment])
            rotation[segment] = swing(axis, end.tips[segment] - end.joints[segment]) @ rotation[segment]
        elif name.startswith(("clavicle", "toes")):
            rotation[segment] = rotation[PARENTS[segment]]
    return rotation


def _landmarks(skeleton: Skeleton, scale: float) -> FloatArray:
    """Rings of points round the limbs, the trunk and the head of a skeleton in the atlas's pose."""
    joints, tips = skeleton.joints, skeleton.tips
    rings = []
    for segment in (index for name in _LONG_BONES for index in pair(name)):
        ring = 0.03 * scale * _RING @ skeleton.orientation[segment].T
        rings += [centre + ring for centre in np.linspace(joints[segment], tips[segment], 3, endpoint=False)]
    rings += [joints[segment] + 0.03 * scale * _RING for segment in pair("foot")]
    rings += [joints[pair("toes")], tips[pair("hand")]]
    hips, shoulders = (joints[pair(name)].mean(0) for name in ("thigh", "upper_arm"))
    rings += [centre + 0.07 * scale * _RING for centre in np.linspace(hips, shoulders, 5)[1:-1]]
    base, crown = joints[INDEX["head"]], tips[INDEX["head"]]
    skull = min(np.linalg.norm(crown - base), _TALLEST_SKULL * scale)
    rings += [base + skull * (share * unit(crown - base) + 0.3 * _RING) for share in (0.3, 1.0)]
    return np.concatenate(rings)
