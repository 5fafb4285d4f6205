"""Applies modifiers to a copy of a mesh with shape keys, which Blender itself refuses to do."""

from collections.abc import Collection

import bpy
from bpy.types import Mesh, Object, ShapeKey

from rlmuscle.arrays import FloatArray
from rlmuscle.errors import InputError

from . import temporary
from .meshes import baked_keys
from .space import read_vectors


def applied_copy(obj: Object, modifiers: Collection[str]) -> Object:
    """A new object, in no collection, without these modifiers. Drivers tie its shape keys to the user's."""
    keys, ours = obj.data.shape_keys, baked_keys(obj)
    blocks = [key for key in keys.key_blocks if key not in ours] if keys else []
    mesh, shapes = _evaluate(obj, modifiers, [key.name for key in blocks[1:]])
    copy = temporary.local_copy(obj)
    copy.data = mesh
    for name in modifiers:
        copy.modifiers.remove(copy.modifiers[name])
    if shapes:
        copy.shape_key_add(name=blocks[0].name, from_mix=False)
    for key, shape in zip(blocks[1:], shapes, strict=True):
        follower = copy.shape_key_add(name=key.name, from_mix=False)
        follower.points.foreach_set("co", shape.ravel())
        _follow(follower, key)
    return copy


def _evaluate(obj: Object, modifiers: Collection[str], keys: list[str]) -> tuple[Mesh, list[FloatArray]]:
    """The mesh that these modifiers alone make, and its vertices under each shape key alone."""
    with temporary.block(temporary.local_copy(obj.data)) as source, temporary.scratch_copy(obj) as twin:
        twin.data = source
        for modifier in twin.modifiers:
            modifier.show_viewport = modifier.name in modifiers
        blocks = source.shape_keys.key_blocks if source.shape_keys else {}
        if blocks:
            source.shape_keys.animation_data_clear()
        for key in blocks:
            key.slider_min, key.slider_max, key.value, key.mute = -10.0, 10.0, 1.0, True

        def evaluated() -> Object:
            return twin.evaluated_get(bpy.context.evaluated_depsgraph_get())

        vertices, shapes = len(evaluated().data.vertices), []
        for name in keys:
            with temporary.setting([blocks[name]], "mute", False):
                shapes.append(read_vectors(evaluated().data.vertices, "co"))
            if len(shapes[-1]) != vertices:
                raise InputError(
                    f"The shape key '{name}' changes how many vertices the modifiers of '{obj.name}' make. "
                    "Keep its middle vertices on the mirror plane, or hide the mesh to leave it out."
                )
        depsgraph = bpy.context.evaluated_depsgraph_get()
        mesh = bpy.data.meshes.new_from_object(
            evaluated(), preserve_all_data_layers=True, depsgraph=depsgraph
        )
    return mesh, shapes


def _follow(follower: ShapeKey, key: ShapeKey) -> None:
    follower.slider_min = -10.0
    for name in ("slider_max", "slider_min", "value", "mute"):
        setattr(follower, name, getattr(key, name))
    driver = follower.driver_add("value").driver
    driver.type = "AVERAGE"
    target = driver.variables.new().targets[0]
    target.id_type, target.id, target.data_path = "KEY", key.id_data, key.path_from_id("value")
