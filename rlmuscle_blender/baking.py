"""Puts a finished simulation into the file, and takes it out again."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import ID, Mesh, NlaTrack, Object, ShapeKey

from rlmuscle import wire
from rlmuscle.errors import InputError

from . import PREFIX
from .anatomy_objects import add_anatomy
from .meshes import FORMAT, FORMAT_PROPERTY, baked_keys, baked_objects, bound_meshes, check_bakeable
from .sampling import Sample
from .shape_keys import add_keys, baked_parts, remove_keys, rename_keys
from .view import show_muscles, shows_muscles

# Each kind is orphaned by the removal of objects and of the kinds before it.
_OWNED = ("meshes", "armatures", "materials", "node_groups", "actions")


def has_bake(armature: Object) -> bool:
    return bool(baked_objects(armature)) or any(baked_keys(obj) for obj in bound_meshes(armature))


def check_format(armature: Object) -> None:
    if any(obj[FORMAT_PROPERTY] > FORMAT for obj in baked_objects(armature)):
        raise InputError(f"'{armature.name}' was baked by a newer RLMuscle. Update the add-on.")


def write_bake(
    armature: Object, sample: Sample, frames: range, outcome: wire.Outcome, windows: list[wire.Window]
) -> None:
    """Replace any earlier bake, which stays until the new one is whole."""
    meshes = _sampled_meshes(armature, sample)
    with _replacing_bake(armature):
        for index, (obj, part) in enumerate(zip(meshes, sample.parts, strict=True)):
            add_keys(obj, [(frames[w.first], w.skins[index]) for w in windows], part.from_mesh)
        muscles = add_anatomy(armature, sample, outcome, frames)
        add_keys(muscles, [(frames[w.first], w.muscles) for w in windows], sample.space.from_armature)


def clear_bake(armature: Object) -> None:
    """Remove all that a bake added to this character."""
    check_format(armature)
    show_muscles(armature, False)
    _remove(baked_objects(armature), {obj: baked_parts(obj) for obj in bound_meshes(armature)})


@contextmanager
def _replacing_bake(armature: Object) -> Iterator[None]:
    """What the block adds takes the earlier bake's place and names, or is removed if the block fails."""
    check_format(armature)
    muscles_shown, existing = shows_muscles(armature), _blocks()
    objects, keys = baked_objects(armature), {obj: baked_parts(obj) for obj in bound_meshes(armature)}
    try:
        yield
    except BaseException:
        for obj, parts in keys.items():
            remove_keys(obj, baked_parts(obj) - parts)
        bpy.data.batch_remove(_blocks() - existing)
        raise
    added = [block for block in _blocks() - existing if block.users]
    _remove(objects, keys)
    for block in (*added, *(b.shape_keys for b in added if isinstance(b, Mesh) and b.shape_keys)):
        block.name = _unnumbered(block.name)
    for obj in (*keys, *(obj for obj in baked_objects(armature) if obj.type == "MESH")):
        rename_keys(obj, _unnumbered)
    show_muscles(armature, muscles_shown)


def _blocks() -> set[ID]:
    return {block for kind in ("objects", "collections", *_OWNED) for block in getattr(bpy.data, kind)}


def _unnumbered(name: str) -> str:
    """Without the suffix that Blender gives a name that is taken."""
    return re.sub(r"\.\d{3}(?=_|$)", "", name)


def _remove(objects: list[Object], keys: dict[Object, set[ShapeKey | NlaTrack]]) -> None:
    for obj, parts in keys.items():
        remove_keys(obj, parts)
    data = bpy.data
    collections = {collection for obj in objects for collection in obj.users_collection}
    data.batch_remove(objects)
    data.batch_remove([c for c in collections if c.name.startswith(PREFIX) and not (c.objects or c.children)])
    for kind in _OWNED:
        data.batch_remove([b for b in getattr(data, kind) if b.name.startswith(PREFIX) and not b.users])


def _sampled_meshes(armature: Object, sample: Sample) -> list[Object]:
    """The sampled objects, which the user was free to edit while the engine ran."""
    bound = {obj.name: obj for obj in bound_meshes(armature)}
    same_bones = tuple(armature.data.bones.keys()) == sample.character.armature.names
    if not same_bones or not all(
        part.name in bound and len(bound[part.name].data.vertices) == part.vertices for part in sample.parts
    ):
        raise InputError(f"'{armature.name}' or its meshes changed during the simulation. Simulate again.")
    meshes = [bound[part.name] for part in sample.parts]
    for obj in meshes:
        check_bakeable(obj, armature)
    return meshes
