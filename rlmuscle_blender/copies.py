"""Puts a copy in the place of a mesh that Blender lets no bake into, and brings the original back.

An object whose data is linked or shared gets data of its own. One whose modifiers make its vertices is
hidden behind a stand-in that has them applied. Either way the copy is the skin from then on.
"""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import bpy
from bpy.types import Object

from rlmuscle.errors import InputError

from . import PREFIX, temporary
from .applying import applied_copy
from .meshes import (
    HIDDEN_PROPERTY,
    ORIGINAL_PROPERTY,
    baked_keys,
    bound_meshes,
    check_bakeable,
    has_foreign_data,
    modifiers_to_apply,
)
from .sampling import Sample
from .space import read_vectors
from .weights import VertexGroups

_DIGEST_PROPERTY = "rlm_digest"  # on a copy's mesh, as it was made
_VISIBILITY = ("hide_viewport", "hide_render")


@contextmanager
def bakeable(armature: Object, sample: Sample) -> Iterator[list[Object]]:
    """An object that can take shape keys for each part of the sample. A block that fails leaves no copy.

    The user was free to edit the scene while the engine ran, so this checks that the sample still fits.
    """
    changed = InputError(f"'{armature.name}' or its meshes changed during the simulation. Simulate again.")
    bound = {obj.name: obj for obj in bound_meshes(armature)}
    same_bones = tuple(armature.data.bones.keys()) == sample.character.armature.names
    if not same_bones or not all(part.name in bound for part in sample.parts):
        raise changed
    with ExitStack() as undo:
        meshes = []
        for part in sample.parts:
            obj = bound[part.name]
            check_bakeable(obj, armature)
            if modifiers := modifiers_to_apply(obj, armature):
                obj = _stand_in(obj, modifiers)
                undo.callback(_restore, obj)
            elif has_foreign_data(obj):
                _own_data(obj)
                undo.callback(_restore, obj)
            if len(obj.data.vertices) != part.vertices:
                raise changed
            meshes.append(obj)
        yield meshes
        undo.pop_all()


def restore(armature: Object) -> None:
    """Bring back the originals of the copies that hold no bake. A copy that the user has edited stays."""
    bound = bound_meshes(armature)
    for obj in [obj for obj in bound if _DIGEST_PROPERTY in obj.data]:
        in_use = baked_keys(obj) or any(modifier.name.startswith(PREFIX) for modifier in obj.modifiers)
        has_original = obj.get(ORIGINAL_PROPERTY) in bound or obj.data.get(ORIGINAL_PROPERTY)
        if has_original and not in_use and obj.data[_DIGEST_PROPERTY] == _digest(obj):
            _restore(obj)


def _own_data(obj: Object) -> None:
    if obj.override_library:
        obj.override_library.is_system_override = False
    original, obj.data = obj.data, temporary.local_copy(obj.data)
    obj.data[ORIGINAL_PROPERTY] = original
    _mark(obj, original.name)


def _stand_in(obj: Object, modifiers: list[str]) -> Object:
    copy = applied_copy(obj, modifiers)
    copy.name, copy[ORIGINAL_PROPERTY] = PREFIX + obj.name, obj
    copy.data.pop(ORIGINAL_PROPERTY, None)
    _mark(copy, obj.data.name)
    homes = [home for home in obj.users_collection if not (home.library or home.override_library)]
    for home in homes or [bpy.context.scene.collection]:
        home.objects.link(copy)
    if obj.override_library:
        obj.override_library.is_system_override = False
    _hand_over(obj, copy)
    obj.pop(HIDDEN_PROPERTY, None)
    _mute_visibility_drivers(obj, True)
    obj.hide_viewport = obj.hide_render = True
    return copy


def _mark(obj: Object, name: str) -> None:
    obj.data.name, obj.data.use_fake_user = PREFIX + name.removeprefix(PREFIX), False
    obj.data[_DIGEST_PROPERTY] = _digest(obj)


def _restore(obj: Object) -> None:
    mesh = obj.data
    if original := mesh.get(ORIGINAL_PROPERTY):
        obj.data = original
    else:
        original = obj[ORIGINAL_PROPERTY]
        _mute_visibility_drivers(original, False)
        _hand_over(obj, original)
        bpy.data.objects.remove(obj)
    if not mesh.users:
        bpy.data.meshes.remove(mesh)
    bpy.context.view_layer.update()


def _hand_over(obj: Object, successor: Object) -> None:
    """Pass on visibility and selection."""
    view_layer = bpy.context.view_layer
    for name in _VISIBILITY:
        setattr(successor, name, getattr(obj, name))
    if HIDDEN_PROPERTY in obj:
        successor[HIDDEN_PROPERTY] = obj[HIDDEN_PROPERTY]
    view_layer.update()
    if {obj, successor} <= set(view_layer.objects):
        successor.hide_set(obj.hide_get())
        successor.select_set(obj.select_get())
        if view_layer.objects.active == obj:
            view_layer.objects.active = successor


def _mute_visibility_drivers(obj: Object, mute: bool) -> None:
    for curve in obj.animation_data.drivers if obj.animation_data else ():
        if curve.data_path in _VISIBILITY:
            curve.mute = mute


def _digest(obj: Object) -> str:
    """Of what users edit: shape, shape keys, faces and weights."""
    mesh, ours = obj.data, baked_keys(obj)
    digest = hashlib.sha256(read_vectors(mesh.vertices, "co").tobytes())
    for key in mesh.shape_keys.key_blocks[1:] if mesh.shape_keys else ():
        if key not in ours:
            digest.update(read_vectors(key.points, "co").tobytes())
    digest.update(VertexGroups(obj, mesh).entries.tobytes() + str(len(mesh.loops)).encode())
    return digest.hexdigest()
