"""Actions and F-curves, alike before and after Blender 4.4 gave actions slots."""

import bpy
import numpy as np
from bpy.types import ID, Action, FCurve, Object, bpy_prop_collection
from bpy_extras import anim_utils

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.errors import InputError

_SLOTTED = bpy.app.version >= (4, 4, 0)
_LINEAR = bpy.types.Keyframe.bl_rna.properties["interpolation"].enum_items["LINEAR"].value


def new_action(name: str, owner: ID) -> tuple[Action, bpy_prop_collection]:
    """An empty action for `owner`, not yet assigned, and the collection that takes its F-curves."""
    action = bpy.data.actions.new(name)
    if not _SLOTTED:
        return action, action.fcurves
    slot = action.slots.new(owner.id_type, owner.name)
    strip = action.layers.new("Layer").strips.new(type="KEYFRAME")
    return action, strip.channelbag(slot, ensure=True).fcurves


def action_curves(action: Action) -> list[FCurve]:
    if not _SLOTTED:
        return list(action.fcurves)
    bags = [bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags]
    return [curve for bag in bags for curve in bag.fcurves]


def played_curves(owner: Object) -> list[bpy_prop_collection]:
    """The collections that hold an object's drivers, and the F-curves of its action and NLA strips."""
    animation = owner.animation_data
    if animation is None:
        return []
    strips = [strip for track in animation.nla_tracks for strip in track.strips]
    players = [player for player in (animation, *strips) if player.action]
    if not _SLOTTED:
        return [animation.drivers, *(action.fcurves for action in {player.action for player in players})]
    slots = {(player.action, player.action_slot) for player in players if player.action_slot}
    bags = [anim_utils.action_get_channelbag_for_slot(action, slot) for action, slot in slots]
    return [animation.drivers, *(bag.fcurves for bag in bags if bag)]


def property_path(name: str) -> str:
    """The data path of a custom property."""
    return f'["{bpy.utils.escape_identifier(name)}"]'


def set_points(curve: FCurve, x: FloatArray | IntArray, y: FloatArray) -> None:
    """Make a curve the straight lines through the given points."""
    points = curve.keyframe_points
    points.clear()
    points.add(len(x))
    points.foreach_set("co", np.column_stack([x, y]).astype(np.float32).ravel())
    points.foreach_set("interpolation", [_LINEAR] * len(x))
    curve.update()


def assign(owner: Object, action: Action) -> None:
    """Make `action` the active one, with the slot that suits the object."""
    animation = owner.animation_data_create()
    animation.action = action
    if _SLOTTED and animation.action_slot is None:
        animation.action_slot = next(iter(animation.action_suitable_slots), None)


def push_to_track(owner: ID, action: Action) -> None:
    """Play `action` at its own frames on a new NLA track of its name, beside whatever else plays."""
    track = owner.animation_data_create().nla_tracks.new()
    track.name = action.name
    strip = track.strips.new(action.name, round(action.frame_range[0]), action)
    if _SLOTTED:
        strip.action_slot = action.slots[0]


def stop_animation(armature: Object) -> None:
    """Let nothing play on the armature, and relax the bones that its action posed. No action is lost."""
    animation = armature.animation_data_create()
    animation.use_tweak_mode = False
    if any(track.is_solo or not track.mute for track in animation.nla_tracks):
        animation.use_nla = False
    animation.action_blend_type, animation.action_influence = "REPLACE", 1.0
    if action := animation.action:
        posed = {curve.data_path.rpartition(".")[0] for curve in action_curves(action)}
        animation.action = None
        action.use_fake_user |= action.users == 0
        for bone in armature.pose.bones:
            if bone.path_from_id() in posed:
                bone.matrix_basis.identity()


def play_action(armature: Object, name: str) -> None:
    """Play the named action, alone."""
    bones = {bone.path_from_id() for bone in armature.pose.bones}
    usable = {
        action.name: action
        for action in bpy.data.actions
        if any(curve.data_path.rpartition(".")[0] in bones for curve in action_curves(action))
    }
    if name not in usable:
        remedy = f"Choose from: {', '.join(usable)}" if usable else "It has none: give a clip with --motion"
        raise InputError(f"'{armature.name}' has no action '{name}'. {remedy}.")
    stop_animation(armature)
    assign(armature, usable[name])
