"""Gives a character that is linked from another file a library override, on which it can be baked."""

import bpy
from bpy.types import Collection, Object

from .meshes import bound_meshes


def editable(armature: Object) -> Object:
    """The armature itself if it belongs to this file, or else the override that now takes its place."""
    if not armature.library:
        if armature.override_library:
            armature.override_library.is_system_override = False
        return armature
    scene, view_layer = bpy.context.scene, bpy.context.view_layer
    was_active = view_layer.objects.active == armature
    holders = (c for c in scene.collection.children_recursive if c.library)
    if collection := next((c for c in holders if armature in c.all_objects[:]), None):
        overridden = _override(collection)
        for parent in (scene.collection, *scene.collection.children_recursive):
            if not parent.library and collection in parent.children[:]:
                parent.children.unlink(collection)
        override = next(obj for obj in overridden.all_objects if _reference(obj) == armature)
    else:
        for obj in {*bound_meshes(armature), *armature.children_recursive}:
            if obj.library:
                obj.override_create(remap_local_usages=True).override_library.is_system_override = False
        override = armature.override_create(remap_local_usages=True)
    view_layer.update()
    if was_active or view_layer.objects.active is None:
        view_layer.objects.active = override
    return editable(override)


def instanced_armature(obj: Object | None) -> Object | None:
    """A linked armature that an Empty shows as part of a collection."""
    collection = obj.instance_collection if obj and obj.instance_type == "COLLECTION" else None
    if collection is None or not collection.library:
        return None
    modifiers = (modifier for member in collection.all_objects for modifier in member.modifiers)
    members = set(collection.all_objects)
    return next((m.object for m in modifiers if m.type == "ARMATURE" and m.object in members), None)


def realise(instance: Object) -> Object:
    """Show an override of the collection that an Empty instances, where it stood. Returns its armature."""
    armature, collection = instanced_armature(instance), instance.instance_collection
    overridden = _override(collection)
    for obj in overridden.all_objects:
        if obj.override_library and obj.parent is None:
            obj.parent = instance
            obj.matrix_parent_inverse.identity()
            obj.matrix_parent_inverse.translation = -collection.instance_offset
    instance.instance_type = "NONE"
    bpy.context.view_layer.update()
    return next(obj for obj in overridden.all_objects if _reference(obj) == armature)


def _override(collection: Collection) -> Collection:
    context = bpy.context
    return collection.override_hierarchy_create(context.scene, context.view_layer, do_fully_editable=True)


def _reference(obj: Object) -> Object | None:
    return obj.override_library and obj.override_library.reference
