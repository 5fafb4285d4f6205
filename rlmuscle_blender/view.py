"""Switches a baked character between its skin and its muscles, in the viewport and in renders."""

import bpy
from bpy.types import Object

from .meshes import HIDDEN_PROPERTY, baked_objects, bound_meshes, skin_meshes


def shows_muscles(armature: Object) -> bool:
    return any(obj.type == "MESH" and not obj.hide_render for obj in baked_objects(armature))


def show_muscles(armature: Object, shown: bool) -> None:
    """Show the muscles and bones in place of the skin, or the skin as the user had it."""
    anatomy = [obj for obj in baked_objects(armature) if obj.type == "MESH"]
    for obj in anatomy:
        obj.hide_viewport = obj.hide_render = not shown  # behind a closed eye, they would still slow playback
    for obj in bound_meshes(armature):
        if HIDDEN_PROPERTY in obj:
            obj.hide_render = obj.pop(HIDDEN_PROPERTY)
            _hide(obj, False)
    if shown and anatomy:
        for obj in skin_meshes(armature):
            obj[HIDDEN_PROPERTY] = obj.hide_render
            obj.hide_render = True
            _hide(obj, True)


def _hide(obj: Object, hidden: bool) -> None:
    view_layer = bpy.context.view_layer
    view_layer.update()
    if obj.name in view_layer.objects:
        obj.hide_set(hidden)
