"""Puts a finished simulation into the file, and takes it out again."""

import bpy
from bpy.types import Object

from rlmuscle import wire
from rlmuscle.errors import InputError

from . import PREFIX
from .anatomy_objects import add_anatomy
from .meshes import FORMAT, FORMAT_PROPERTY, baked_keys, baked_objects, bound_meshes, check_bakeable
from .sampling import Sample
from .shape_keys import add_keys, remove_keys
from .view import show_muscles, shows_muscles


def has_bake(armature: Object) -> bool:
    return bool(baked_objects(armature)) or any(baked_keys(obj) for obj in bound_meshes(armature))


def check_format(armature: Object) -> None:
    if any(obj[FORMAT_PROPERTY] > FORMAT for obj in baked_objects(armature)):
        raise InputError(f"'{armature.name}' was baked by a newer RLMuscle. Update the add-on.")


def write_bake(
    armature: Object, sample: Sample, frames: range, outcome: wire.Outcome, windows: list[wire.Window]
) -> None:
    """Replace any earlier bake. Whatever can be refused is refused before the file is touched."""
    meshes = _sampled_meshes(armature, sample)
    muscles_shown = shows_muscles(armature)
    clear_bake(armature)
    for index, (obj, part) in enumerate(zip(meshes, sample.parts, strict=True)):
        add_keys(obj, [(frames[window.first], window.skins[index]) for window in windows], part.from_mesh)
    muscles = add_anatomy(armature, sample, outcome, frames)
    add_keys(muscles, [(frames[w.first], w.muscles) for w in windows], sample.space.from_armature)
    show_muscles(armature, muscles_shown)


def clear_bake(armature: Object) -> None:
    """Remove all that a bake added to this character."""
    check_format(armature)
    show_muscles(armature, False)
    for obj in bound_meshes(armature):
        remove_keys(obj)
    data = bpy.data
    objects = baked_objects(armature)
    collections = {collection for obj in objects for collection in obj.users_collection}
    data.batch_remove(objects)
    data.batch_remove([c for c in collections if c.name.startswith(PREFIX) and not (c.objects or c.children)])
    # Each kind is orphaned by the removal of those before it.
    for kind in (data.meshes, data.armatures, data.materials, data.node_groups, data.actions):
        data.batch_remove([block for block in kind if block.name.startswith(PREFIX) and not block.users])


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
