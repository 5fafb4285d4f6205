"""Reads a character's direction from the scene, and puts the command line's into it."""

from argparse import Namespace
from dataclasses import fields

import bpy
import numpy as np
from bpy.types import Object

from rlmuscle.arrays import FloatArray
from rlmuscle.direction import Curves, Direction
from rlmuscle.errors import InputError
from rlmuscle.groups import chosen, split_side
from rlmuscle.settings import LOOKS, MuscleSettings

from . import AUTO
from .anatomy_objects import activation_curves
from .curves import played_curves
from .declared import stamp
from .direction_options import SIDES
from .muscle_list import Pool, edit_steps, list_muscles, row_for
from .own_muscles import add_muscle, own_muscles, sample_own_muscles, show_shapes, use_meshes
from .sampling import Sample, group_weights
from .steps import Status, Steps

NEUTRAL = {"influence": 1.0, "fat": 0.5, "sliding": 1.0}  # the painted weights that change nothing


def direction_steps(armature: Object, sample: Sample, frames: range) -> Steps[Direction]:
    """Call it on the first frame, where the sample was taken."""
    if region := armature.rlmuscle.region.strip():
        chosen(region, Pool.of(armature).regions())  # a mistyped one is refused before any work
    maps = {name: _painted(armature, sample, name) for name in NEUTRAL}
    muscles = sample_own_muscles(armature, sample.space, own_muscles(armature))
    curves = (yield from _curve_steps(armature, frames)) if armature.rlmuscle.source == "curves" else None
    return Direction((yield from edit_steps(armature, frames)), curves, muscles, **maps)


def after_bake(armature: Object) -> None:
    """List the muscles, and put away the shapes of own muscles, which the bake now shows in motion."""
    stamp(armature)
    stored = armature.rlmuscle
    humanoid = any(entry.bone for entry in stored.mapping)
    list_muscles(armature, atlas=humanoid)
    if not (humanoid or stored.is_property_set("plot_muscles")):
        names = dict.fromkeys(split_side(name)[0] for name in activation_curves(armature))
        stored.plot_muscles = ", ".join(list(names)[:6])
    show_shapes(armature, False)


def _painted(armature: Object, sample: Sample, name: str) -> FloatArray | None:
    group = getattr(armature.rlmuscle, f"{name}_group")
    if not group:
        return None
    weights = group_weights(sample, group)
    if np.isnan(weights).all():
        raise InputError(f"No skin mesh has the vertex group {group!r} for {name}. Choose another, or none.")
    weights = np.nan_to_num(weights, nan=NEUTRAL[name])
    return np.square(weights / NEUTRAL[name]) if name == "fat" else weights


def _curve_steps(armature: Object, frames: range) -> Steps[Curves]:
    curves = activation_curves(armature)
    if not curves:
        raise InputError(
            f"'{armature.name}' has no baked activation curves to re-solve. Simulate with Activations set to "
            "From Motion (--source motion) first."
        )
    values = np.zeros((len(frames), len(curves)), np.float32)
    for column, curve in enumerate(curves.values()):
        if not curve.mute:
            values[:, column] = list(map(curve.evaluate, frames))
        yield Status("Reading the activation curves", column / len(curves))
    return Curves(tuple(curves), values)


def apply_options(armature: Object, options: Namespace) -> None:
    """Store what `direction_options` read. A value takes the place of any keys that it has."""
    for name, value in LOOKS.get(options.look, {}).items():
        if getattr(options, name) is None:
            setattr(armature.rlmuscle, name, value)
    for name, origin, insertion, side in options.add_muscle:
        if side not in SIDES:
            raise InputError(f"The side of {name!r} is {side!r}. Choose from: {', '.join(SIDES)}.")
        if name in bpy.data.objects:
            raise InputError(f"The file has an object called {name!r}. Give the new muscle another name.")
        add_muscle(armature, origin, insertion, SIDES[side], name)
    meshes = {obj.name: obj for obj in bpy.context.scene.objects if obj.type == "MESH"}
    for name, *bones in options.mesh_muscle:
        if name not in meshes:
            raise InputError(f"The scene has no mesh {name!r}. Choose from: {', '.join(meshes)}.")
        use_meshes(armature, [meshes[name]], *("" if bone == AUTO else bone for bone in bones))
    for setting in fields(MuscleSettings):
        for name, value in getattr(options, setting.name):
            row = row_for(armature, name)
            for curves in played_curves(armature):
                if curve := curves.find(row.path_from_id(setting.name)):
                    curve.mute = True
            setattr(row, setting.name, value)
