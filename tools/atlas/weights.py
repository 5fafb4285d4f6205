"""How the skeleton carries each point of a muscle."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from rlmuscle.anatomy.atlas import Cage
from rlmuscle.anatomy.pose import spans_armpit
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Attachment
from rlmuscle.rig.rotations import smoothstep, unit
from rlmuscle.skeleton import INDEX, PARENTS, SEGMENTS, Skeleton
from tools.atlas.bending import POSES, joint_turns, share_bend

ONLY = np.eye(len(SEGMENTS))  # the weights of a point that one segment carries
_HEAD = INDEX["head"]  # the trunk's segments come first, and this is the last of them
# How far from each joint the flesh takes part in its bending, m.
_REACH = {"upper_arm": 0.15, "forearm": 0.07, "thigh": 0.17, "shin": 0.1, "foot": 0.05, "toes": 0.03}
_WRIST_REACH, _ARMPIT_REACH = 0.05, 0.035
_SPINE_BLEND = {"lumbar": 0.07, "thorax": 0.08, "neck": 0.04, "head": 0.04}  # m above and below each joint


def spine_weights(points: FloatArray, skeleton: Skeleton) -> FloatArray:
    """Weights (..., segments) that pass gradually from pelvis to head."""
    weights = np.broadcast_to(ONLY[0], (*points.shape[:-1], len(SEGMENTS)))
    for name, blend in _SPINE_BLEND.items():
        x, y, height = np.moveaxis(points - skeleton.joints[INDEX[name]], -1, 0)
        if name == "neck":  # the neck's root dips in front, and leaves the shoulders to the thorax
            height = height - 0.25 * y - 0.01 - 4 * x**2
        share = smoothstep(height, -blend, blend)[..., None]
        weights = weights + share * (ONLY[INDEX[name]] - weights)
    return weights


def muscle_weights(
    control: FloatArray, origin: Attachment, insertion: Attachment, skeleton: Skeleton, bones: Cage
) -> FloatArray:
    """Weights (nu, nv, nw, segments) that hand each fibre from bone to bone as it passes their joints."""
    lead, tail = origin.cord[:0:-1, None, None], insertion.cord[1:, None, None]
    fibres = np.concatenate(
        [lead + control[0] - origin.cord[0], control, tail + control[-1] - insertion.cord[0]]
    )
    volume = slice(len(lead), len(lead) + len(control))
    steps = np.linalg.norm(np.diff(fibres, axis=0), axis=-1)
    along = _running_share(steps)[volume]
    # A sheet that spans the armpit stays on the ribs, as the skin over it does, until close to its end.
    on_ribs = spans_armpit(origin.segment, insertion.segment)
    near_end = np.exp((along - along[-1]) * steps.sum(0).mean() / _ARMPIT_REACH)

    weights = _before_limb(control, along, origin.segment, insertion.segment, skeleton)
    for segment in _limb_path(origin.segment, insertion.segment):
        name, offset = SEGMENTS[segment].removesuffix(".R"), fibres - skeleton.joints[segment]
        if name == "clavicle":
            share = near_end**0.75 if on_ribs else along
        elif name == "hand":
            share = 0.5 * np.exp(-np.linalg.norm(offset[volume], axis=-1) / _WRIST_REACH)
        else:
            share = near_end if on_ribs else _swept_share(offset, _REACH[name])[volume]
            if name in POSES and np.ptp(share) > 0.02:
                wanted, grip = _hold_of_bones(control, segment, skeleton, bones)
                if on_ribs:
                    wanted, grip = share, 4 * grip
                share = share_bend(offset[volume], share, wanted, grip, joint_turns(skeleton, segment))
        weights = weights + share[..., None] * (ONLY[segment] - weights)
    weights = np.maximum(weights - 0.004, 0)
    return weights / weights.sum(-1, keepdims=True)


def _before_limb(
    control: FloatArray, along: FloatArray, origin: int, insertion: int, skeleton: Skeleton
) -> FloatArray:
    """The weights that a muscle would have if no limb joint took a share."""
    if origin > _HEAD or (origin == 0 and insertion > _HEAD):
        return np.broadcast_to(ONLY[origin], (*along.shape, len(SEGMENTS)))
    weights = spine_weights(control, skeleton)
    for end, distance in ((origin, along), (insertion, 1 - along)):
        if end in (0, _HEAD):  # these bones are rigid, where spine and ribs bend
            weights = weights + smoothstep(distance, 0.35, 0)[..., None] * (ONLY[end] - weights)
    return weights


def _swept_share(offsets: FloatArray, reach: float) -> FloatArray:
    """Shares a bend in proportion to the angle swept round the joint, which squeezes a fibre evenly."""
    swept = np.linalg.norm(np.diff(unit(offsets), axis=0), axis=-1)
    return _running_share(swept * np.exp(-np.sum((offsets[1:] + offsets[:-1]) ** 2, -1) / (2 * reach) ** 2))


def _hold_of_bones(
    points: FloatArray, segment: int, skeleton: Skeleton, bones: Cage
) -> tuple[FloatArray, FloatArray]:
    """The share of a joint's bend that the nearest bones would give each point, and their grip on it."""
    vertices, _, weights = bones.subdivided()
    after = np.isin(weights.argmax(1), [s for s in range(len(SEGMENTS)) if segment in _limb_path(0, s)])
    to_parent, to_child = (KDTree(vertices[side]).query(points)[0] for side in (~after, after))
    offsets, reach = points - skeleton.joints[segment], _REACH[SEGMENTS[segment].removesuffix(".R")]
    down_limb = offsets @ unit(skeleton.tips[segment] - skeleton.joints[segment])
    in_limb = smoothstep(down_limb, reach / 4, reach) * smoothstep(to_parent / to_child, 0.6, 1.2)
    shear = np.linalg.norm(offsets, axis=-1) / (np.minimum(to_parent, to_child) + 0.015)
    return 1 - (1 - in_limb) / (1 + (to_parent / to_child) ** 4), shear**2 * (1 + 5 * in_limb)


def _running_share(steps: FloatArray) -> FloatArray:
    """From 0 to 1 along each fibre, in proportion to `steps`; smoothed across the fibres."""
    total = np.pad(np.cumsum(steps, 0), ((1, 0), (0, 0), (0, 0)))
    return gaussian_filter(total / total[-1], (0, 1, 2), mode="nearest")


def _limb_path(origin: int, insertion: int) -> list[int]:
    if insertion == origin or insertion <= _HEAD:
        return []
    return [*_limb_path(origin, PARENTS[insertion]), insertion]
