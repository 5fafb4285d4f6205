"""Spreads a motion of the canonical skeleton over all of a character's own bones."""

from itertools import pairwise

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.character import Animation, Character
from rlmuscle.rig.bvh import Clip
from rlmuscle.rig.mapping import Rig
from rlmuscle.rig.rest_pose import TRUNK
from rlmuscle.rig.retargeting import FEET, TOES, Footing, play, stand_on
from rlmuscle.rig.rotations import about, blend, dot, inverse, unit
from rlmuscle.skeleton import INDEX, PARENTS, SIDES, Motion

Rotations = dict[int, FloatArray]  # (frames, 3, 3) by bone


def retarget(clip: Clip, character: Character, rig: Rig, fps: float) -> Animation:
    """A clip on a character, at its real speed and on the floor that the character stands on."""
    return animate(character, rig, play(clip, rig.figure.skeleton, footing(rig), fps))


def animate(character: Character, rig: Rig, motion: Motion) -> Animation:
    """Poses for every bone, such that `sample_motion` gives back the rotations of the rig's segments."""
    heads = character.armature.heads
    rotations = {
        bone: motion.rotation[:, segment] for segment, chain in enumerate(rig.chains) for bone in chain
    }
    rotations |= _spread_spine(rig, rotations) | _spread_pronation(rig, heads, motion)

    transforms = np.zeros((motion.frames, len(heads), 4, 4), np.float32)
    transforms[..., 3, 3] = 1.0
    # Each bone's head stays on the bone before it: (rotation, translation) at the end of each segment.
    root = (
        motion.rotation[:, 0],
        motion.position[:, 0] - motion.rotation[:, 0] @ rig.figure.skeleton.joints[0],
    )
    ends: list[tuple[FloatArray, FloatArray]] = []
    for parent, chain in zip(PARENTS, rig.chains, strict=True):
        rotation, translation = root if parent <= 0 else ends[parent]
        for bone in chain:
            rotation, translation = rotations[bone], translation + (rotation - rotations[bone]) @ heads[bone]
            transforms[:, bone, :3, :3], transforms[:, bone, :3, 3] = rotation, translation
        ends.append((rotation, translation))
    return Animation(motion.fps, transforms[:, rig.leaders])


def footing(rig: Rig) -> Footing:
    figure, skeleton = rig.figure, rig.figure.skeleton
    visible = np.zeros(len(figure.vertices), dtype=bool)
    visible[figure.triangles] = True
    depths = []
    for foot, toes in zip(FEET, TOES, strict=True):
        skin = figure.vertices[visible & (figure.weights[:, [foot, toes]].sum(axis=1) > 0.5)]
        points = np.vstack([skin, skeleton.tips[toes]])
        depths.append(((skeleton.joints[foot] - points) @ skeleton.orientation[foot, :, 2]).max())
    return stand_on(skeleton, float(np.mean(depths)), all(rig.chains[toes] for toes in TOES))


def _spread_spine(rig: Rig, rotations: Rotations) -> Rotations:
    """Bones between two that carry segments share the bend evenly."""
    spine = [bone for name in TRUNK for bone in rig.chains[INDEX[name]]]
    carried = [spine.index(rig.bones[INDEX[name]]) for name in TRUNK]
    carried[0] = len(rig.chains[0]) - 1  # the whole pelvis is rigid
    return {
        spine[place]: blend(rotations[spine[low]], rotations[spine[high]], (place - low) / (high - low))
        for low, high in pairwise(carried)
        for place in range(low + 1, high)
    }


def _spread_pronation(rig: Rig, heads: FloatArray, motion: Motion) -> Rotations:
    """Later bones of a forearm take a share of the hand's twist, so that the wrist does not pinch."""
    skeleton, rotations = rig.figure.skeleton, {}
    for side in SIDES:
        forearm, hand = (INDEX[f"{name}.{side}"] for name in ("forearm", "hand"))
        span = skeleton.tips[forearm] - skeleton.joints[forearm]
        wrist = inverse(motion.rotation[:, forearm]) @ motion.rotation[:, hand]
        sine = (wrist - inverse(wrist))[:, [2, 0, 1], [1, 2, 0]] @ unit(span)
        twist = 2.0 * np.arctan2(sine, 1.0 + np.trace(wrist, axis1=1, axis2=2))
        for bone in rig.chains[forearm][1:]:
            share = dot(heads[bone] - skeleton.joints[forearm], span) / dot(span, span)
            rotations[bone] = motion.rotation[:, forearm] @ about(unit(span), share * twist)
    return rotations
