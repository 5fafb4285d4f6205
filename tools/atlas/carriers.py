"""Which segments of the articulated skeleton may carry each muscle, and a first guess at their shares."""

import numpy as np
from scipy.spatial import KDTree

from rlmuscle.anatomy.atlas import Atlas
from rlmuscle.anatomy.lattices import stacked, unstacked
from rlmuscle.anatomy.segments import ALL_INDEX, ALL_SEGMENTS, BONES, SLIDING, widened
from rlmuscle.anatomy.skinning import along_bone
from rlmuscle.arrays import BoolArray, FloatArray
from rlmuscle.body import Bones, Muscle
from rlmuscle.rig.rotations import norm, smoothstep
from rlmuscle.skeleton import sided

MOST_CARRIERS = 6
_FLESHY = 0.02  # m; an end with a shorter cord is fixed to its bone
_ROOTED = 0.012  # m from that bone; the rest of a wide end is free
_NEIGHBOURHOOD = 0.02  # m
_BETWEEN = {  # the half-way segments, with those on either side
    "shoulder": (("thorax", "clavicle", "scapula"), ("upper_arm",)),
    "elbow": (("upper_arm",), ("forearm", "radius", "ulna", "twist")),
    "hip": (("pelvis",), ("thigh",)),
    "knee": (("thigh",), ("shin",)),
}
# The muscles that each slider carries, by the start of their names, and whether their origins hold it.
_SLID = {
    "groin": (("rectus_femoris", "sartorius", "tensor", "iliacus", "psoas"), True),
    "pubis": (("pectineus", "adductor_longus", "adductor_brevis", "gracilis"), True),
    "quadriceps": (("rectus_femoris", "vastus"), False),
    "seat": (("biceps_femoris_long", "semitendinosus", "semimembranosus", "adductor_magnus"), True),
    "calf": (("gastrocnemius", "plantaris", "popliteus"), True),
    "hamstring": (("biceps_femoris", "semitendinosus", "semimembranosus"), False),
    "biceps": (("biceps_brachii", "brachialis"), False),
    "epicondyle": (("brachioradialis", "extensor_carpi_radialis_longus", "pronator_teres"), True),
    "armpit": (("pectoralis_major", "latissimus"), False),
    "blade": (("trapezius_middle", "trapezius_lower", "rhomboid", "levator"), False),
    "deltoid": (("deltoid",), True),
}
_FIRST_SLIDE = 0.5


def _at(*names: str) -> list[int]:
    return [ALL_INDEX[sided(name, "R")] for name in names]


def first_guides(muscle: Muscle, atlas: Atlas, bones: Bones) -> FloatArray:
    """The canonical weights of a right muscle, with shares handed on to the added segments."""
    points, guides = muscle.control, widened(muscle.weights)
    assert bones.guides is not None
    carrier = bones.guides.argmax(1)

    def gap(name: str, to: FloatArray = points) -> FloatArray:
        return KDTree(bones.vertices[carrier == _at(name)[0]]).query(to)[0]

    def hand_on(giver: str, taker: str, share: FloatArray | float) -> None:
        amount = share * guides[..., _at(giver)[0]]
        guides[..., _at(giver)[0]] -= amount
        guides[..., _at(taker)[0]] += amount

    girdle = [end.cord[-1] for end in (muscle.origin, muscle.insertion) if [end.segment] == _at("clavicle")]
    if girdle:
        hand_on("clavicle", "scapula", float(gap("scapula", girdle[0]) < gap("clavicle", girdle[0])))
    if gap("kneecap", muscle.insertion.cord).min() < 0.012:
        hand_on("shin", "kneecap", 0.3)
        hand_on("shin", "quadriceps", 1.0)

    along = along_bone(points, *atlas.skeleton.joints[_at("forearm", "hand")]).clip(0, 1)
    radial = 1 / (1 + ((gap("radius") + 0.004) / (gap("ulna") + 0.004)) ** 2)
    near = smoothstep(np.minimum(gap("radius"), gap("ulna")), 0.02, 0.004)
    hand_on("forearm", "ulna", near * (1 - radial))
    hand_on("forearm", "radius", np.maximum(along**2, near * radial * smoothstep(along, 0.15, 0.6)))
    hand_on("forearm", "twist", 2 * along / (1 + along))

    for name, (before, after) in _BETWEEN.items():  # as a quadratic Bezier curve rounds a corner
        parent, child = (guides[..., _at(*side)].sum(-1, keepdims=True) for side in (before, after))
        total = parent + child + 1e-12
        guides[..., _at(*before)] *= parent / total
        guides[..., _at(*after)] *= child / total
        guides[..., _at(name)] += 2 * parent * child / total

    for name, (stems, at_origin) in _SLID.items():
        if muscle.name.startswith(stems):
            if name == "armpit" and muscle.origin.segment < ALL_INDEX["head"]:
                hand_on("clavicle", name, 1.0)
            if name == "hamstring":  # its end lies beside the knee, where a turn would throw it forward
                hand_on("knee", name, 0.7)
            if name == "seat":
                hand_on("hip", name, 1.0)
            nearness = np.linspace(at_origin, not at_origin, len(points))[:, None, None]
            hand_on(SLIDING[name], name, _FIRST_SLIDE * nearness)

    return guides


def allowed(muscles: list[Muscle], guides: list[FloatArray], bones: Bones) -> list[BoolArray]:
    """For each control point, its possible carriers: the muscle's own, and then those of its neighbours."""
    assert bones.guides is not None
    points = stacked([muscle.control for muscle in muscles])
    everything = np.vstack([stacked(guides), bones.guides])
    distance, nearest = KDTree(np.vstack([points, bones.vertices])).query(points, 24)
    around = np.einsum("pk,pks->ps", distance < _NEIGHBOURHOOD, everything[nearest]) / 24
    ours = np.array([not name.endswith(".L") for name in ALL_SEGMENTS])

    masks = []
    for muscle, own, others in zip(muscles, guides, unstacked(around, muscles), strict=True):
        score = ours * (4 * own.max((0, 1, 2)) + np.quantile(others, 0.9, (0, 1, 2)))
        score[[_at(name)[0] for name, (stems, _) in _SLID.items() if muscle.name.startswith(stems)]] += 4
        mask = np.broadcast_to(score > max(np.sort(score)[-MOST_CARRIERS - 1], 0.05), own.shape).copy()
        for face, end in ((0, muscle.origin), (-1, muscle.insertion)):
            if norm(np.diff(end.cord, axis=0)).sum() < _FLESHY:
                mask[face] &= _on_bone(muscle.control[face], own[face] * mask[face], end.segment, bones)
        masks.append(mask)
    return masks


def _on_bone(points: FloatArray, face: FloatArray, segment: int, bones: Bones) -> BoolArray:
    """The carriers of an end face that is fixed to a canonical segment's bones."""
    if 0 < segment < ALL_INDEX["head"]:  # spine and ribs bend
        return face > 0.01
    family = [segment, *(_at(bone)[0] for bone, parent in BONES.items() if _at(parent) == [segment])]
    own = face * np.isin(np.arange(len(ALL_SEGMENTS)), family)
    gap = KDTree(bones.vertices[bones.weights[:, segment] > 0.5]).query(points)[0]
    free = gap > _ROOTED + gap.min()
    return free[..., None] | np.where(own.sum(-1, keepdims=True) > 0.7, own > 0.01, face > 0.01)
