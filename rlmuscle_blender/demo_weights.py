"""The barbell and dumbbells of the demo's lifts."""

import bpy
import numpy as np
from bpy.types import Object

from rlmuscle.arrays import FloatArray
from rlmuscle.rig.posing import moved_tips
from rlmuscle.skeleton import INDEX, SIDES, Motion, Skeleton, sided

from .building import new_mesh_object
from .curves import assign, new_action, set_points
from .materials import plain_material
from .surroundings import add_load

BARBELL_KG, DUMBBELL_KG = 20.0, 10.0
# Half of each outline: the distance from the middle and the radius, in metres.
_BARBELL = ((0.7, 0.014), (0.7, 0.17), (0.75, 0.17), (0.75, 0.025), (0.9, 0.025), (0.9, 0.0))
_DUMBBELL = ((0.065, 0.015), (0.065, 0.06), (0.12, 0.06), (0.12, 0.0))
_PALM = np.array([0.0, -0.03, 0.015])  # m, from the knuckle to a handle, in the neutral pose
_IRON = (0.09, 0.09, 0.1)
_FACETS = 32


def add_barbell(armature: Object, skeleton: Skeleton, motion: Motion) -> None:
    _add_weight(armature, "Barbell", _BARBELL, BARBELL_KG, _handles(skeleton, motion).mean(axis=1))


def add_dumbbells(armature: Object, skeleton: Skeleton, motion: Motion) -> None:
    for side, path in zip(SIDES, _handles(skeleton, motion).swapaxes(0, 1), strict=True):
        _add_weight(armature, f"Dumbbell.{side}", _DUMBBELL, DUMBBELL_KG, path)


def _handles(skeleton: Skeleton, motion: Motion) -> FloatArray:
    """(frames, sides, 3)"""
    palms = moved_tips(skeleton, motion) + motion.rotation @ skeleton.orientation @ _PALM
    return palms[:, [INDEX[sided("hand", side)] for side in SIDES]]


def _add_weight(
    armature: Object, name: str, outline: tuple[tuple[float, float], ...], mass: float, path: FloatArray
) -> None:
    """Turn the outline about X, key it along a path (frames, 3) from frame 1, and make it a load."""
    along, radius = np.vstack([np.array(outline)[::-1] * (-1, 1), outline]).T[..., None]
    angle = np.linspace(0.0, 2.0 * np.pi, _FACETS, endpoint=False)
    vertices = np.stack(np.broadcast_arrays(along, radius * np.cos(angle), radius * np.sin(angle)), axis=-1)
    ring = np.arange(vertices[..., 0].size).reshape(-1, _FACETS)
    beside = np.roll(ring, -1, axis=1)
    quads = np.stack([ring[:-1], beside[:-1], beside[1:], ring[1:]], axis=-1)
    obj = new_mesh_object(name, vertices.reshape(-1, 3), quads.reshape(-1, 4), bpy.context.scene.collection)
    obj.data.set_sharp_from_angle(angle=1.0)
    obj.data.materials.append(plain_material("Iron", _IRON, roughness=0.35))
    action, curves = new_action(name, obj)
    for axis, values in enumerate(path.T):
        set_points(curves.new("location", index=axis), 1 + np.arange(len(path)), values)
    assign(obj, action)
    add_load(armature, mass, prop=obj)
