"""Reads a clip as the canonical skeleton would perform it.

A clip does not say which way its bones' axes point, and its pose with all channels at zero need not be a
human one. So each segment's fixed turn from its bone is calibrated on the motion itself.
"""

from dataclasses import dataclass

import numpy as np

from rlmuscle.arrays import BoolArray, FloatArray
from rlmuscle.errors import InputError
from rlmuscle.rig.bvh import Clip
from rlmuscle.rig.humanoid import Humanoid, find_humanoid
from rlmuscle.rig.limbs import ELBOW, KNEE, flexion, mid_prone, usual_hinge
from rlmuscle.rig.mapping import carriers
from rlmuscle.rig.posing import smooth
from rlmuscle.rig.rest_pose import FLAT_FOOT, Points, leftward, middle, nearest_axis
from rlmuscle.rig.rotations import (
    TINY,
    X,
    Y,
    Z,
    about,
    angle_between,
    apply,
    blend,
    dot,
    frame,
    inverse,
    nearest_rotation,
    norm,
    smoothstep,
    swing,
    unit,
)
from rlmuscle.rig.tree import BoneTree, descent
from rlmuscle.skeleton import SEGMENTS, SIDES

SEARCH_POSES = 16
PRIOR_SECONDS = 0.01  # a calibration's default counts as much as this long a stretch of evidence
SPEED_SECONDS = 0.04  # speeds are measured over this long either way, to see past jitter
CONTACT = 0.05  # leg lengths; a resting foot that is higher stands on something else
FLOOR_SLOPE = 0.015  # the floor of a capture is seldom level
Y_UP = about(X, np.pi / 2)


@dataclass(frozen=True)
class Performance:
    """A clip with Z up, in lengths of the actor's leg from hip to ankle."""

    fps: float
    turns: Points  # (frames, 3, 3) for each segment but the toes, from the neutral pose
    pelvis: FloatArray  # (frames, 3)
    feet: FloatArray  # (frames, sides, 3), midway between ankle and ball
    stillness: FloatArray  # (frames, sides), 1 where the heel or the ball of that foot is at rest
    contact: BoolArray  # (frames,), whether a foot rests on the floor; never, for a swimmer


@dataclass(frozen=True)
class _Take:
    """The bones that stand for the segments, with Z up and the leg as the unit of length."""

    fps: float
    joints: Points  # (frames, 3)
    tips: Points  # (frames, 3), of hands and feet
    rotations: Points  # (frames, 3, 3), from the zero pose
    upright: FloatArray | None  # (3, 3), the orientation of the zero pose, if that is a standing human
    belt: FloatArray  # (3,), the velocity of the ground under a clip that walks on the spot

    def at_zero(self, segment: str, wanted: FloatArray, weights: FloatArray | float = 1.0) -> FloatArray:
        """(3, 3): the turn from a segment's bone that comes on average nearest to the wanted orientation."""
        local = inverse(self.rotations[segment]) @ wanted
        return nearest_rotation((np.reshape(weights, (-1, 1, 1)) * local).sum(axis=0))

    def attach(self, segment: str, wanted: FloatArray, weights: FloatArray | float = 1.0) -> FloatArray:
        """That orientation on each frame, fixed to the bone."""
        return self.rotations[segment] @ self.at_zero(segment, wanted, weights)

    def attach_axis(self, segment: str, wanted: FloatArray) -> FloatArray:
        """Likewise for a direction, which counts by its length."""
        return self.rotations[segment] @ unit(apply(inverse(self.rotations[segment]), wanted).sum(axis=0))

    def speed(self, path: FloatArray) -> FloatArray:
        """Of points (frames, ..., 3) over the ground, in leg lengths a second."""
        return norm(_velocity(path, self.fps) - self.belt)


def _velocity(path: FloatArray, fps: float) -> FloatArray:
    frames, step = np.arange(len(path)), max(round(SPEED_SECONDS * fps), 1)
    before, after = np.maximum(frames - step, 0), np.minimum(frames + step, len(path) - 1)
    return ((path[after] - path[before]).T * fps / np.maximum(after - before, 1)).T


def perform(clip: Clip) -> Performance:
    take = _find_take(clip)
    turns = _trunk(take)
    flat = 0.0
    for side in SIDES:
        turns |= _arm(take, turns["thorax"], side)
        turns |= _hinged(take, turns["pelvis"], ("thigh", "shin", "foot"), KNEE, side)
        turns[f"foot.{side}"], resting_flat = _foot(take, turns[f"shin.{side}"], side)
        flat += resting_flat.mean()
    ankles, balls = (
        np.stack([points[f"foot.{side}"] for side in SIDES], 1) for points in (take.joints, take.tips)
    )
    speeds = take.speed(ankles), take.speed(balls)
    stillness = smoothstep(np.minimum(*speeds), 1.2, 0.6)
    heights = np.minimum(*(_clearance(points, stillness > 0.5) for points in (ankles, balls)))
    planted = (stillness > 0.5) & (heights < CONTACT)
    contact = (planted if planted.any() else heights <= 0).any(axis=1) & _has_floor(
        take, turns["pelvis"], flat
    )
    return Performance(
        clip.fps, turns, middle(take.joints, "thigh"), (ankles + balls) / 2, stillness, contact
    )


def _has_floor(take: _Take, pelvis: FloatArray, flat_feet: float) -> bool:
    """Whether the actor stands, runs, or lies on the file's zero level, rather than swims or hangs."""
    path = middle(take.joints, "thigh")
    runs = np.median(pelvis[:, 2, 2]) > 0.7 and norm(np.ptp(path[:, :2], axis=0)) > 1.0
    lowest = np.min([tip[:, 2] for tip in take.tips.values()], axis=0)
    return bool(flat_feet > 0.4 or runs or -0.1 < np.percentile(lowest, 10) < 0.2)


def _clearance(points: FloatArray, resting: BoolArray) -> FloatArray:
    """How far points (..., 3) are at least above the floor that the lowest resting ones show."""
    candidates = points[resting] if resting.any() else points.reshape(-1, 3)
    offsets = points - candidates[np.argsort(candidates[:, 2])[len(candidates) // 10]]
    return offsets[..., 2] - FLOOR_SLOPE * norm(offsets[..., :2])


def _bone_tree(clip: Clip, position: FloatArray, rotation: FloatArray) -> BoneTree:
    """A clip has no skin, so a bone's length stands for its bulk."""
    children = clip.parents == np.arange(len(clip.parents))[:, None]
    counts = children.sum(axis=1, keepdims=True)
    own_end = np.where(clip.ends.any(axis=1, keepdims=True), clip.ends, 0.3 * clip.offsets)
    spans = np.where(counts > 0, children @ clip.offsets / np.maximum(counts, 1), own_end)
    frames = np.unique(np.linspace(0, clip.frames - 1, SEARCH_POSES).astype(int))
    heads = position[frames]
    bulk = norm(spans) / max(norm(spans).sum(), TINY)
    return BoneTree(clip.names, clip.parents, heads, heads + apply(rotation[frames], spans), bulk)


def _find_take(clip: Clip) -> _Take:
    position, rotation = clip.poses()
    tree = _bone_tree(clip, position, rotation)
    try:
        humanoid = find_humanoid(tree)
    except InputError as error:
        raise InputError(f"The motion clip cannot be used. {error}") from None
    joints = _joints(humanoid, position)
    bones = dict(zip(SEGMENTS, carriers(humanoid), strict=True))
    zero = _joints(humanoid, descent(clip.parents).T @ clip.offsets)
    spine, legs = (
        middle(zero, "upper_arm") - middle(zero, "thigh"),
        middle(zero, "thigh") - middle(zero, "foot"),
    )
    level = dot(leftward(zero, "thigh"), leftward(zero, "upper_arm")) > 0.95
    human = level and angle_between(spine, legs) < np.radians(25.0)
    upright = frame(nearest_axis(spine + legs), leftward(zero, "thigh")) if human else None

    leg = sum(_leg_length(joints, side) for side in SIDES) / len(SIDES)
    to_scene = _axes(joints, leg, upright)
    joints = {name: path @ to_scene.T / leg for name, path in joints.items()}
    spans = apply(inverse(rotation[0]), tree.ends[0] - tree.heads[0]) / leg
    rotations = {name: to_scene @ rotation[:, bone] for name, bone in bones.items()}
    ends = [f"{name}.{side}" for name in ("hand", "foot") for side in SIDES]
    tips = {name: joints[name] + rotations[name] @ spans[bones[name]] for name in ends}
    return _Take(clip.fps, joints, tips, rotations, upright, _belt(joints, tips, clip.fps))


def _belt(joints: Points, tips: Points, fps: float) -> FloatArray:
    """The velocity of the lowest feet if the hips stay in place, as in a game's loops. Otherwise zero."""
    if norm(np.ptp(middle(joints, "thigh")[:, :2], axis=0)) > 0.5:
        return np.zeros(3)
    balls = np.stack([tips[f"foot.{side}"] for side in SIDES], axis=1)
    low = balls[..., 2] <= np.percentile(balls[..., 2], 25)
    return np.median(_velocity(balls, fps)[low], axis=0) * (1.0, 1.0, 0.0)


def _joints(humanoid: Humanoid, position: FloatArray) -> Points:
    return {name: position[..., chain[0], :] for name, chain in humanoid.chains.items() if chain}


def _leg_length(joints: Points, side: str) -> float:
    hip, knee, ankle = (joints[f"{name}.{side}"] for name in ("thigh", "shin", "foot"))
    return float(np.median(norm(knee - hip) + norm(ankle - knee)))


def _axes(joints: Points, leg: float, upright: FloatArray | None) -> FloatArray:
    """The rotation from the file's axes to Z up: the body stands along one, on a floor at its zero."""
    body = np.stack(list(joints.values()), axis=1)
    standing = unit(middle(joints, "upper_arm") - middle(joints, "foot")).mean(axis=0)
    on_floor = smoothstep(np.abs(body.min(axis=1)) / leg, 0.4, 0.15).mean(axis=0)
    votes = standing + on_floor + 0.2 * Y + (0.0 if upright is None else 0.9 * upright[:, 2])
    return Y_UP if votes[1] >= votes[2] else np.eye(3)


def _trunk(take: _Take) -> Points:
    """The trunk is neutral in a zero pose that stands, and otherwise where the body is straight."""
    joints = take.joints
    if take.upright is not None:
        turns = {name: take.rotations[name] @ take.upright for name in ("pelvis", "thorax", "head")}
    else:
        spine = middle(joints, "upper_arm") - middle(joints, "thigh")
        straight = np.exp(-8.0 * angle_between(spine, middle(joints, "thigh") - middle(joints, "shin")))
        hips, shoulders = (frame(spine, leftward(joints, name)) for name in ("thigh", "upper_arm"))
        wanted = {"pelvis": hips, "thorax": shoulders, "head": shoulders}
        turns = {name: take.attach(name, turn, straight) for name, turn in wanted.items()}
    # Captures bend the bones between these in a zigzag, or not at all.
    turns["lumbar"] = blend(turns["pelvis"], turns["thorax"], 0.5)
    turns["neck"] = blend(turns["thorax"], turns["head"], 0.5)
    return turns


def _hinged(take: _Take, trunk: FloatArray, segments: tuple[str, ...], sign: float, side: str) -> Points:
    """Both parts of a limb point as the actor's do, and share the axis that its middle joint bends about."""
    first, second, third = (f"{name}.{side}" for name in segments)
    upper, lower = take.joints[second] - take.joints[first], take.joints[third] - take.joints[second]
    seen = sign * np.cross(unit(upper), unit(lower)) * flexion(upper, lower)[:, None] / take.fps
    hinge = take.attach_axis(first, seen + usual_hinge(trunk, upper, side) * PRIOR_SECONDS / len(upper))
    return {first: frame(-upper, hinge), second: frame(-lower, hinge)}


def _arm(take: _Take, thorax: FloatArray, side: str) -> Points:
    clavicle, upper_arm, forearm, hand = (
        f"{name}.{side}" for name in ("clavicle", "upper_arm", "forearm", "hand")
    )
    turns = _hinged(take, thorax, ("upper_arm", "forearm", "hand"), ELBOW, side)
    hanging = np.exp(4.0 * dot(turns[upper_arm][..., 2], thorax[..., 2]))
    turns[clavicle] = take.attach(clavicle, thorax, hanging)  # shoulders are neutral while the arms hang
    if take.upright is None:
        at_ease = take.attach(hand, mid_prone(turns[forearm], side))
        turns[hand] = frame(take.joints[hand] - take.tips[hand], at_ease[..., 0])
    else:  # a standing zero pose has its hands at ease
        along = take.at_zero(forearm, turns[forearm])[:, 2]
        hinge = take.at_zero(upper_arm, turns[upper_arm])[:, 0]  # the forearm's own bone may twist
        turns[hand] = take.rotations[hand] @ mid_prone(frame(along, hinge), side)
    return turns


def _foot(take: _Take, shin: FloatArray, side: str) -> tuple[FloatArray, FloatArray]:
    """A foot's orientation, level where it rests, and how surely (frames,) it rests flat."""
    foot = f"foot.{side}"
    ankle, ball = take.joints[foot], take.tips[foot]
    if take.upright is None:
        pointing = frame(unit(ankle - ball), shin[..., 0]) @ about(X, np.pi / 2 - FLAT_FOOT)
        turn = take.attach(foot, pointing)
    else:  # square to the shin in the zero pose, even if that spreads the legs
        square = take.at_zero(f"shin.{side}", shin)
        up = unit(square[:, 2] - dot(square[:, 2], take.upright[:, 1]) * take.upright[:, 1])
        turn = take.rotations[foot] @ frame(up, take.upright[:, 0])
    sole = turn[..., 2]
    flat = smoothstep(np.maximum(take.speed(ankle), take.speed(ball)), 0.5, 0.15)
    flat *= smoothstep(angle_between(sole, Z), np.radians(35.0), np.radians(20.0))
    flat *= smoothstep(_clearance(ankle, flat > 0), 0.04, 0.015)  # not on tiptoe
    level = take.attach_axis(foot, flat[:, None] * Z / take.fps + sole * PRIOR_SECONDS / len(sole))
    # A recorded foot rocks by some degrees while the real one is planted.
    planted = flat * smoothstep(angle_between(level, Z), np.radians(20.0), np.radians(12.0))
    planted = np.minimum(1.3 * smooth(planted, SPEED_SECONDS * take.fps), 1.0)[:, None]
    return swing(sole, planted * Z + (1.0 - planted) * level) @ turn, flat
