"""Measures the canonical skeleton of a character: joints, tips, and how its rest pose is turned."""

from dataclasses import dataclass

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.rig.hands import measure_hand
from rlmuscle.rig.humanoid import LUMBAR_HEIGHT, NECK_HEIGHT, THORAX_HEIGHT, Humanoid, NotHumanoid
from rlmuscle.rig.limbs import ELBOW, KNEE, OUTWARD, hinge_axis, mid_prone, usual_hinge
from rlmuscle.rig.rotations import X, Y, Z, about, across, angle_between, dot, frame, norm, unit
from rlmuscle.rig.tree import STRAY, BoneTree
from rlmuscle.skeleton import INDEX, SEGMENTS, SIDES, Skeleton, sided

TRUNK = ("pelvis", "lumbar", "thorax", "neck", "head")
NEXT = {"pelvis": "lumbar", "lumbar": "thorax", "thorax": "neck", "neck": "head"} | {
    sided(chain[link], side): sided(chain[link + 1], side)
    for side in SIDES
    for chain in (("clavicle", "upper_arm", "forearm", "hand"), ("thigh", "shin", "foot", "toes"))
    for link in range(3)
}  # the segment whose joint is each segment's tip

UPRIGHT = np.radians(6.0)  # a body that leans less from an axis of the scene stands along that axis
STOOPED = np.radians(18.0)  # a trunk that leans more does not stand as the legs do
MAX_HIP_FLEXION = np.radians(65.0)  # between the trunk and the line from hip to ankle
LEVEL_CLAVICLE = np.radians(20.0)  # riggers slope it this much on a shoulder that is not lifted
MAX_SHRUG = np.radians(25.0)
FLAT_FOOT = np.radians(22.0)  # the usual slope from the ankle to the end of the toes
POINTED_FOOT = np.radians(50.0)

Points = dict[str, FloatArray]  # by segment


@dataclass(frozen=True)
class Surface:
    """The visible skin."""

    vertices: FloatArray  # (vertices, 3), m
    shares: FloatArray  # (vertices, segments), m², each vertex's area where it belongs to a segment

    def of(self, *segments: str) -> tuple[FloatArray, FloatArray]:
        """The vertices of some segments, and their areas."""
        areas = self.shares[:, [INDEX[name] for name in segments]].sum(axis=1)
        inside = areas > 0.5 * self.shares.sum(axis=1)
        vertices, areas = self.vertices[inside], areas[inside]
        if not inside.any():
            return vertices, areas
        near = norm(vertices - np.average(vertices, axis=0, weights=areas)) < STRAY * np.sqrt(areas.sum())
        return vertices[near], areas[near]


def middle(points: Points, segment: str) -> FloatArray:
    return (points[f"{segment}.L"] + points[f"{segment}.R"]) / 2


def leftward(points: Points, segment: str) -> FloatArray:
    return unit(points[f"{segment}.L"] - points[f"{segment}.R"])


def nearest_axis(direction: FloatArray) -> FloatArray:
    """The one of ±X, ±Y and ±Z that is nearest to a direction."""
    axis = np.abs(direction).argmax()
    return np.eye(3)[axis] * np.sign(direction[axis])


def measure_skeleton(tree: BoneTree, humanoid: Humanoid, surface: Surface) -> Skeleton:
    chains = humanoid.chains
    joints = {name: tree.heads[0, chain[0]] for name, chain in chains.items() if chain}
    joints["pelvis"] = middle(joints, "thigh")
    stance, trunk = _posture(joints)
    _add_missing_joints(joints, trunk)
    tips = {"head": _crown(joints, trunk[:, 2], surface.of("head")[0])}
    turns = dict.fromkeys(TRUNK, trunk)
    for side in SIDES:
        collarbone = joints[f"upper_arm.{side}"] - joints[f"clavicle.{side}"]
        lift = np.pi / 2 - angle_between(collarbone, trunk[:, 2]) - LEVEL_CLAVICLE
        turns[f"clavicle.{side}"] = trunk @ about(Y, -OUTWARD[side] * np.clip(lift, 0.0, MAX_SHRUG))

        upper_arm, forearm, hand = (sided(name, side) for name in ("upper_arm", "forearm", "hand"))
        upper, lower = joints[forearm] - joints[upper_arm], joints[hand] - joints[forearm]
        hinge = hinge_axis(upper, lower, ELBOW, usual_hinge(trunk, upper, side))
        turns[upper_arm], turns[forearm] = frame(-upper, hinge), frame(-lower, hinge)
        usual_thumb = OUTWARD[side] * mid_prone(turns[forearm], side)[:, 0]
        tips[hand], thumb = measure_hand(tree, chains[hand][0], *surface.of(hand), usual_thumb)
        turns[hand] = frame(joints[hand] - tips[hand], OUTWARD[side] * thumb)

        thigh, shin, foot, toes = (sided(name, side) for name in ("thigh", "shin", "foot", "toes"))
        skin = surface.of(foot, toes)[0]
        if len(skin) < 4:
            skin = tree.ends[0, chains[foot] + chains[toes]]
        turns[foot], ball, tips[toes] = _measure_foot(joints[foot], skin, stance)
        turns[toes] = turns[foot]
        joints.setdefault(toes, ball)
        upper, lower = joints[shin] - joints[thigh], joints[foot] - joints[shin]
        hinge = hinge_axis(upper, lower, KNEE, unit(usual_hinge(trunk, upper, side) + turns[foot][:, 0]))
        turns[thigh], turns[shin] = frame(-upper, hinge), frame(-lower, hinge)
    tips |= {name: joints[following] for name, following in NEXT.items()}
    starts, ends, frames = (
        np.array([part[name] for name in SEGMENTS], float) for part in (joints, tips, turns)
    )
    return Skeleton(starts, ends, frames)


def _posture(joints: Points) -> tuple[FloatArray, FloatArray]:
    """The orientation of the body as it stands, and that of its trunk."""
    spine = middle(joints, "upper_arm") - joints["pelvis"]
    legs = joints["pelvis"] - middle(joints, "foot")
    if angle_between(spine, legs) > MAX_HIP_FLEXION:
        raise NotHumanoid("its rest pose is on all fours, with the legs across the spine")
    lines = [spine + legs] if angle_between(spine, legs) < STOOPED else [spine + legs, legs, spine]
    upright = [line for line in lines if angle_between(line, nearest_axis(line)) < UPRIGHT]
    up = nearest_axis(upright[0]) if upright else lines[0]
    left = leftward(joints, "thigh") + leftward(joints, "upper_arm")
    return frame(up, left), frame(spine if angle_between(spine, up) > STOOPED else up, left)


def _add_missing_joints(joints: Points, trunk: FloatArray) -> None:
    """Put the joints that the rig lacks where a human has them."""
    hips, shoulders = joints["pelvis"], middle(joints, "upper_arm")
    joints.setdefault("thorax", hips + THORAX_HEIGHT * (shoulders - hips))
    joints.setdefault("lumbar", hips + LUMBAR_HEIGHT / THORAX_HEIGHT * (joints["thorax"] - hips))
    base = hips + NECK_HEIGHT * (shoulders - hips)
    has_room = dot(joints["head"] - base, trunk[:, 2]) > 0.05 * norm(shoulders - hips)
    joints.setdefault("neck", base if has_room else joints["head"] - 0.05 * (shoulders - hips))
    for side in SIDES:
        outward = joints[f"upper_arm.{side}"] - shoulders
        joints.setdefault(f"clavicle.{side}", shoulders + 0.12 * outward - 0.2 * norm(outward) * trunk[:, 1])


def _crown(joints: Points, up: FloatArray, skin: FloatArray) -> FloatArray:
    """The top of the head straight above its joint, which leaves out ears, horns and bunches of hair."""
    if len(skin) == 0:
        return joints["head"] + 0.25 * norm(joints["neck"] - joints["pelvis"]) * up
    heights = dot(skin - joints["head"], up)
    aside = norm(across(skin - joints["head"], up))
    central = (aside < 0.35 * heights) | (heights - aside == (heights - aside).max())
    return joints["head"] + max(heights[central].max(), 1e-3) * up


def _measure_foot(
    ankle: FloatArray, skin: FloatArray, stance: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """A foot's orientation, its ball and the end of its toes."""
    up = stance[:, 2]
    offsets = skin - ankle
    distance = norm(offsets) * (dot(offsets, up) < 0.3 * norm(offsets))  # not the shaft of a boot
    forefoot = offsets[distance >= 0.7 * distance.max()]
    ahead = (forefoot.min(axis=0) + forefoot.max(axis=0)) / 2
    if angle_between(ahead, -up) < np.radians(10.0):
        ahead = ahead - 0.2 * norm(ahead) * stance[:, 1]
    turn = frame(up, np.cross(up, ahead))
    slope = angle_between(offsets[distance.argmax()], -turn[:, 1])
    if slope > POINTED_FOOT:
        turn = turn @ about(X, slope - FLAT_FOOT)
    local = offsets @ turn
    length = max(-local[:, 1].min(), 1e-3)
    front = local[local[:, 1] <= local[:, 1].min() + 0.1 * length, 2]
    tip = np.array([0.0, -length, (front.min() + front.max()) / 2])
    return turn, ankle + turn @ (0.68 * tip + 0.32 * tip[2] * Z), ankle + turn @ tip
