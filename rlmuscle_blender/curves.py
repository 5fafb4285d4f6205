"""Actions and F-curves, alike before and after Blender 4.4 gave actions slots."""

import bpy
import numpy as np
from bpy.types import ID, Action, FCurve, NlaStrip, Object, bpy_prop_collection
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


def action_collection(owner: ID) -> bpy_prop_collection:
    """The F-curves of its active action."""
    return _collections(owner, [])[1]


def playing_strips(owner: ID) -> list[NlaStrip]:
    """The NLA strips that are not muted or outdone by a solo track, from the lowest track up."""
    animation = owner.animation_data
    tracks = list(animation.nla_tracks) if animation and animation.use_nla else []
    playing = [track for track in tracks if track.is_solo] or [track for track in tracks if not track.mute]
    return [strip for track in playing for strip in track.strips if not strip.mute]


def leading_action(owner: ID) -> Action | None:
    """The active action if it plays, else that of the first strip that does."""
    animation = owner.animation_data
    solo = animation and animation.use_nla and any(track.is_solo for track in animation.nla_tracks)
    players = [*([animation] if animation and not solo else []), *playing_strips(owner)]
    return next((player.action for player in players if player.action), None)


def playing_curves(owner: ID) -> list[FCurve]:
    """Its drivers, and the F-curves that play on it now."""
    return [curve for curves in _collections(owner, playing_strips(owner)) for curve in curves]


def played_curves(owner: Object) -> list[bpy_prop_collection]:
    """The collections that hold an object's drivers, and the F-curves of its action and NLA strips."""
    tracks = owner.animation_data.nla_tracks if owner.animation_data else ()
    return _collections(owner, [strip for track in tracks for strip in track.strips])


def _collections(owner: ID, strips: list[NlaStrip]) -> list[bpy_prop_collection]:
    animation = owner.animation_data
    if animation is None:
        return []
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
    points.foreach_set("interpolation", np.full(len(x), _LINEAR, np.int32))
    curve.update()


def turning_points(x: IntArray, y: FloatArray) -> tuple[IntArray, FloatArray]:
    """Without the points inside level stretches."""
    kept = np.ones(len(x), bool)
    kept[1:-1] = (y[1:-1] != y[:-2]) | (y[1:-1] != y[2:])
    return x[kept], y[kept]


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
