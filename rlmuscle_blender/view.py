"""Switches a baked character between its skin, its muscles and both, in the viewport and in renders."""

import bpy
from bpy.types import NodeTree, Object

from . import PREFIX
from .materials import ghost_material
from .meshes import HIDDEN_PROPERTY, baked_objects, bound_meshes, skin_meshes

VIEWS = {
    "SKIN": ("Skin", "The character's own meshes"),
    "XRAY": ("X-Ray", "Muscles and bones through a clear skin"),
    "MUSCLES": ("Muscles", "Muscles coloured by activation, and bones"),
}
GHOST_PROPERTY = "rlm_ghost"  # on the object that shows the skin in X-ray


def current_view(armature: Object) -> str:
    if not shows_muscles(armature):
        return "SKIN"
    return "XRAY" if _ghosts(armature) else "MUSCLES"


def shows_muscles(armature: Object) -> bool:
    return any(not obj.hide_render for obj in _anatomy(armature))


def show_muscles(armature: Object, shown: bool) -> None:
    """Show the muscles and bones, in X-ray if they were; or the skin as the user had it."""
    show_view(armature, "SKIN" if not shown else "XRAY" if _ghosts(armature) else "MUSCLES")


def show_view(armature: Object, view: str) -> None:
    anatomy = _anatomy(armature)
    for ghost in _ghosts(armature):
        _remove_ghost(ghost)
    for obj in anatomy:
        obj.hide_viewport = obj.hide_render = view == "SKIN"  # behind a closed eye, they would slow playback
    for obj in bound_meshes(armature):
        if HIDDEN_PROPERTY in obj:
            obj.hide_render = obj.pop(HIDDEN_PROPERTY)
            hide(obj, False)
    if view == "SKIN" or not anatomy:
        return
    skins = skin_meshes(armature)
    if view == "XRAY":
        _add_ghost(armature, skins)
    for obj in skins:
        obj[HIDDEN_PROPERTY] = obj.hide_render
        obj.hide_render = True
        hide(obj, True)


def hide(obj: Object, hidden: bool) -> None:
    """Close or open an object's eye, if it has one in this view layer."""
    view_layer = bpy.context.view_layer
    view_layer.update()
    if obj.name in view_layer.objects:
        obj.hide_set(hidden)


def _anatomy(armature: Object) -> list[Object]:
    meshes = (obj for obj in baked_objects(armature) if obj.type == "MESH")
    return [obj for obj in meshes if obj.get("rlm_role", "muscles") in ("muscles", "bones")]


def _ghosts(armature: Object) -> list[Object]:
    return [obj for obj in armature.children if GHOST_PROPERTY in obj]


def _add_ghost(armature: Object, skins: list[Object]) -> None:
    """One object that repeats the skins in a clear material, so that their own materials stay as they are."""
    name = f"{PREFIX}X-Ray"
    ghost = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    ghost[GHOST_PROPERTY], ghost.parent, ghost.hide_select, ghost.visible_shadow = True, armature, True, False
    ghost.data.materials.append(ghost_material(name))
    ghost.modifiers.new(name, "NODES").node_group = _repeating(name, skins, ghost.data.materials[0])
    bpy.context.scene.collection.objects.link(ghost)


def _repeating(name: str, skins: list[Object], material: bpy.types.Material) -> NodeTree:
    tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    join, paint, sink = map(
        tree.nodes.new, ("GeometryNodeJoinGeometry", "GeometryNodeSetMaterial", "NodeGroupOutput")
    )
    for skin in skins:
        source = tree.nodes.new("GeometryNodeObjectInfo")
        source.transform_space, source.inputs["Object"].default_value = "RELATIVE", skin
        tree.links.new(source.outputs["Geometry"], join.inputs[0])
    paint.inputs["Material"].default_value = material
    tree.links.new(join.outputs[0], paint.inputs["Geometry"])
    tree.links.new(paint.outputs[0], sink.inputs[0])
    return tree


def _remove_ghost(ghost: Object) -> None:
    trees = [modifier.node_group for modifier in ghost.modifiers if modifier.type == "NODES"]
    parts = (ghost, ghost.data, *ghost.data.materials, *trees)
    bpy.data.batch_remove(
        [part for part in parts if part == ghost or (part and part.name.startswith(PREFIX))]
    )
