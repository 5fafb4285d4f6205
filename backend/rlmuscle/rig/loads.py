"""Hands a scene's loads to the segments that carry them."""

from collections.abc import Iterator

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.character import Animation, Armature, Item, Load, Scene
from rlmuscle.errors import InputError
from rlmuscle.rig.mapping import Rig, check_poses, sample_motion
from rlmuscle.rig.posing import moved_tips
from rlmuscle.rig.rotations import TINY, apply, dot, inverse, norm, smoothstep
from rlmuscle.skeleton import INDEX, SEGMENTS, SIDES, Burden, Motion, Skeleton, check_load, sided

REACH = (0.4, 0.7)  # forearm lengths from the knuckles to a prop: nearer is held, and further is not
LEAST_SHARE = 0.05  # of a prop that a hand takes while it holds it
_HANDS = [INDEX[sided("hand", side)] for side in SIDES]

_Share = tuple[int, FloatArray, FloatArray | None]  # a segment, its kilograms, and where they act when posed


def carried(
    scene: Scene, armature: Armature, rig: Rig, animation: Animation, *, scale: float, body_mass: float
) -> tuple[Burden, ...]:
    """The loads, on a body that is `scale` times the rig's size."""
    burdens = []
    skeleton, motion = rig.figure.skeleton, sample_motion(rig, animation)
    for load in scene.loads:
        check_load(load.prop.name if load.prop else load.bone, load.mass, body_mass, scene.first_frame)
        for segment, mass, place in _shares(load, armature, rig, animation, motion):
            if place is not None:
                offset = apply(inverse(motion.rotation[:, segment]), place - motion.position[:, segment])
                place = scale * (skeleton.joints[segment] + offset)
            burdens.append(Burden(skeleton.names[segment], mass, place))
    return tuple(burdens)


def _shares(
    load: Load, armature: Armature, rig: Rig, animation: Animation, motion: Motion
) -> Iterator[_Share]:
    segments = rig.figure.skeleton.names
    if load.prop and not load.bone:
        if segments[: len(SEGMENTS)] != tuple(SEGMENTS):
            raise InputError(f"The character has no hands for '{load.prop.name}'. Name a bone to carry it.")
        yield from _in_hands(load.prop, load.mass, rig.figure.skeleton, motion)
        return
    place = _moved(load.prop.transforms, _box(load.prop)[0]) if load.prop else None
    if load.bone in rig.names:
        bone = rig.names.index(load.bone)
        if place is None and rig.leaders[bone] != bone:
            check_poses(rig, animation, [bone])
            place = _moved(animation.transforms[:, bone], armature.heads[bone])
        yield int(rig.bone_segments[bone]), load.mass, place
    elif load.bone in segments:
        yield segments.index(load.bone), load.mass, place
    else:
        raise InputError(
            f"No bone is called {load.bone!r}. Put the load on a bone of the rig, or on one of: "
            f"{', '.join(segments)}."
        )


def _in_hands(prop: Item, mass: FloatArray, skeleton: Skeleton, motion: Motion) -> Iterator[_Share]:
    """Two hands share a prop as the ends of a lever do, and together their shares act at its middle."""
    middle, axes, half = _box(prop)
    grips = moved_tips(skeleton, motion)[:, _HANDS]
    inside = (_moved(np.linalg.pinv(prop.transforms)[:, None], grips) - middle) @ axes
    forearm = norm(skeleton.tips - skeleton.joints)[INDEX["forearm.L"]]
    holds = 1.0 - smoothstep(norm(np.maximum(np.abs(inside) - half, 0.0)) / forearm, *REACH)
    if not holds.any():
        raise InputError(
            f"No hand comes near '{prop.name}'. Put it in a hand, or name a bone that carries it."
        )
    centre, span = _moved(prop.transforms, middle), grips[:, 1] - grips[:, 0]
    along = dot(centre - grips[:, 0], span) / np.maximum(dot(span, span), TINY)
    shares = holds * np.maximum(np.column_stack([1.0 - along, along]), LEAST_SHARE)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), TINY)
    overhang = (centre - (shares[..., None] * grips).sum(axis=1)) * holds.any(axis=1, keepdims=True)
    for side in np.flatnonzero(holds.any(axis=0)):
        yield _HANDS[side], mass * holds.max(axis=1) * shares[:, side], grips[:, side] + overhang


def _box(prop: Item) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The middle (3,), axes (3, 3) and half sides (3,) of a box along the prop's principal axes."""
    centred = prop.vertices - prop.vertices.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1]
    low, high = (prop.vertices @ axes).min(axis=0), (prop.vertices @ axes).max(axis=0)
    return axes @ (low + high) / 2, axes, (high - low) / 2


def _moved(transforms: FloatArray, points: FloatArray) -> FloatArray:
    return apply(transforms[..., :3, :3], points) + transforms[..., :3, 3]
