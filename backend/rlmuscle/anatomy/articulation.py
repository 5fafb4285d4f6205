"""Frees the bones that no rig animates: shoulder blades, kneecaps, and the two bones of each forearm."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rlmuscle.anatomy import kneecap, scapula
from rlmuscle.anatomy.proportions import size_against_atlas
from rlmuscle.anatomy.segments import ALL_INDEX, ALL_PARENTS, ALL_SEGMENTS, SLIDERS, widened
from rlmuscle.anatomy.skinning import along_bone, twist_angle
from rlmuscle.anatomy.tethering import Tethers
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body, Bones
from rlmuscle.rig.rotations import about, apply, blend, inverse, swing, unit
from rlmuscle.skeleton import INDEX, SEGMENTS, SIDES, Motion, Skeleton, sided

# A blade that turned about the acromion itself would drive its socket into the arm, which the rig holds fast.
_TOWARDS_SOCKET = 0.6


def articulate(body: Body, motion: Motion) -> tuple[Body, Motion]:
    """The body and its motion with the added segments of `segments.ALL_SEGMENTS` after their own.

    Muscles, tendons and bones are carried by their guides, or as before where they have none. A body without
    the atlas's bones comes back as it is.
    """
    if body.bones.guides is None:
        return body, motion
    own = len(body.figure.skeleton.joints) - len(SEGMENTS)

    def placed(guides: FloatArray) -> FloatArray:
        return np.insert(guides, [len(SEGMENTS)] * own, 0, axis=-1)

    skeleton, moved = articulated_motion(body.figure.skeleton, body.bones, motion)
    bones = Bones(body.bones.vertices, body.bones.triangles, placed(body.bones.guides))
    tethers = Tethers(skeleton, bones)
    muscles = tuple(
        tethers.tied(
            replace(
                muscle,
                weights=widened(muscle.weights) if muscle.guides is None else placed(muscle.guides),
                guides=None,
            )
        )
        for muscle in body.muscles
    )
    figure = replace(body.figure, skeleton=skeleton, weights=widened(body.figure.weights))
    return replace(body, figure=figure, muscles=muscles, bones=bones), moved


def articulated_motion(skeleton: Skeleton, bones: Bones, motion: Motion) -> tuple[Skeleton, Motion]:
    """The skeleton and motion of `articulate`."""
    found: dict[str, _Track] = {}
    for side in (_Side(name, skeleton, bones, motion) for name in SIDES):
        limbs = dict([*_shoulder(side), *_forearm(side), *_leg(side)])
        found |= {sided(name, side.side): track for name, track in [*limbs.items(), *_sliders(side, limbs)]}
    names, parents = ALL_SEGMENTS[len(SEGMENTS) :], ALL_PARENTS[len(SEGMENTS) :]
    tracks = [found[name] for name in names]
    joints = np.array([track.joint for track in tracks])
    wider = replace(
        skeleton,
        joints=np.vstack([skeleton.joints, joints]),
        tips=np.vstack([skeleton.tips, [track.tip for track in tracks]]),
        orientation=np.vstack([skeleton.orientation, skeleton.orientation[list(parents)]]),
        names=(*skeleton.names, *names),
        parents=(*skeleton.parents, *parents),
    )
    position = np.concatenate([motion.position, np.stack([track.position for track in tracks], 1)], 1)
    rotation = np.concatenate([motion.rotation, np.stack([track.rotation for track in tracks], 1)], 1)
    return wider, replace(motion, position=position, rotation=rotation)


@dataclass(frozen=True)
class _Track:
    """One segment at rest and in motion."""

    joint: FloatArray  # (3,)
    tip: FloatArray  # (3,)
    position: FloatArray  # (frames, 3)
    rotation: FloatArray  # (frames, 3, 3)

    @property
    def axis(self) -> FloatArray:
        return unit(self.tip - self.joint)

    def carries(self, point: FloatArray) -> FloatArray:
        return self.position + apply(self.rotation, point - self.joint)

    def sees(self, points: FloatArray) -> FloatArray:
        """Where moving points (frames, 3) would be if this segment stayed at rest."""
        return self.joint + apply(inverse(self.rotation), points - self.position)

    def hung(self, joint: FloatArray, tip: FloatArray, turn: FloatArray) -> "_Track":
        """A child that has a further `turn` (frames, 3, 3) about its joint."""
        return _Track(joint, tip, self.carries(joint), self.rotation @ turn)

    def halfway_from(self, parent: "_Track") -> "_Track":
        tip = self.joint + (self.tip - self.joint) / 8
        return replace(self, tip=tip, rotation=blend(parent.rotation, self.rotation, 0.5))


@dataclass(frozen=True)
class _Side:
    side: str
    skeleton: Skeleton
    bones: Bones
    motion: Motion

    def track(self, name: str) -> _Track:
        at = INDEX[sided(name, self.side)]
        return _Track(
            self.skeleton.joints[at],
            self.skeleton.tips[at],
            self.motion.position[:, at],
            self.motion.rotation[:, at],
        )

    def frame(self, name: str) -> FloatArray:
        """The directions (3, 3) left, back and up of a segment at rest."""
        return self.skeleton.orientation[INDEX[sided(name, self.side)]].T

    def bone(self, name: str) -> FloatArray:
        """The vertices that a segment mainly carries."""
        assert self.bones.guides is not None
        return self.bones.vertices[self.bones.guides[:, ALL_INDEX[sided(name, self.side)]] > 0.6]


def _shoulder(side: _Side) -> Iterator[tuple[str, _Track]]:
    thorax, clavicle, arm = map(side.track, ("thorax", "clavicle", "upper_arm"))
    blade, collarbone, chest, humerus = map(side.bone, ("scapula", "clavicle", "thorax", "upper_arm"))
    size, (left, _, up) = size_against_atlas(side.skeleton), side.frame("thorax")
    outward = left if side.side == "L" else -left
    socket = _end(humerus, arm, 0.1)
    acromion = collarbone[np.argmax(collarbone @ outward)]
    pivot = acromion + _TOWARDS_SOCKET * (socket - acromion)
    root = collarbone[np.argmin(collarbone @ outward)]

    pivots = np.vstack([pivot, thorax.sees(clavicle.carries(pivot))])
    arms = np.vstack([arm.axis, inverse(thorax.rotation) @ arm.rotation @ arm.axis])
    ribs = chest[(chest - chest.mean(0)) @ outward > 0.035 * size]
    turn, shift = scapula.glide(blade, ribs, pivots, arms, pivots - root, up, size)
    track = _Track(
        pivot, blade[np.argmin(blade @ up)], thorax.carries(pivots[1:] + shift), thorax.rotation @ turn
    )
    yield "scapula", track
    yield "shoulder", arm.halfway_from(track)


def _forearm(side: _Side) -> Iterator[tuple[str, _Track]]:
    """The far ends of both bones circle the wrist with the hand. Only the radius rolls."""
    forearm, hand = side.track("forearm"), side.track("hand")
    axis = unit(hand.joint - forearm.joint)
    pronation = twist_angle(inverse(forearm.rotation) @ hand.rotation, axis)
    head = _end(side.bone("radius"), forearm, 0.08)
    yield "radius", forearm.hung(head, hand.joint, about(unit(hand.joint - head), pronation))
    end = _end(side.bone("ulna"), forearm, 0.92)
    reach = end - forearm.joint
    yield "ulna", forearm.hung(forearm.joint, end, swing(reach, about(axis, pronation) @ reach))
    yield "twist", forearm.hung(forearm.joint, hand.joint, about(axis, pronation / 2))
    yield "elbow", forearm.halfway_from(side.track("upper_arm"))


def _leg(side: _Side) -> Iterator[tuple[str, _Track]]:
    thigh, shin = side.track("thigh"), side.track("shin")
    knee, cap, size = shin.joint, side.bone("kneecap").mean(0), size_against_atlas(side.skeleton)
    anchor = cap + kneecap.LIGAMENT * size * shin.axis
    anchors = np.vstack([anchor, thigh.sees(shin.carries(anchor))]) - knee
    middle, turn, travel = kneecap.ride(
        cap - knee, side.bone("thigh") - knee, side.frame("thigh")[0], anchors, size
    )
    yield "kneecap", _Track(cap, anchor, thigh.carries(knee + middle), thigh.rotation @ turn)
    yield "quadriceps", _Track(cap, anchor, thigh.carries(cap + travel[:, None] * thigh.axis), thigh.rotation)
    yield "hip", thigh.halfway_from(side.track("pelvis"))
    yield "knee", shin.halfway_from(thigh)


def _sliders(side: _Side, added: dict[str, _Track]) -> Iterator[tuple[str, _Track]]:
    scale = size_against_atlas(side.skeleton) * np.array([1 if side.side == "L" else -1, 1, 1])
    for name, slider in SLIDERS.items():
        parent, holder = (
            side.track(slider.parent),
            added.get(slider.pinned_to) or side.track(slider.pinned_to),
        )
        frame = side.frame("thorax" if slider.pinned_to in added else slider.pinned_to)
        joint = side.track(slider.joint).joint
        pin = joint + (scale * slider.offset) @ frame
        yield name, _Track(pin, joint, holder.carries(pin), parent.rotation)


def _end(bone: FloatArray, segment: _Track, share: float) -> FloatArray:
    """The middle of a long bone's vertices before a small `share` of its length, or beyond a large one."""
    along = along_bone(bone, segment.joint, segment.tip)
    beyond = along - (along.min() + share * np.ptp(along))
    return bone[beyond < 0 if share < 0.5 else beyond > 0].mean(0)
