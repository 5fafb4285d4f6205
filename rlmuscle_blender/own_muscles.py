"""The user's own muscles: mesh objects whose `rlmuscle.muscle_of` is a character's armature."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.props import PointerProperty, StringProperty
from bpy.types import Object
from mathutils import Matrix, Vector

from rlmuscle.arrays import FloatArray
from rlmuscle.direction import OwnMuscle
from rlmuscle.errors import InputError
from rlmuscle.groups import split_side
from rlmuscle.own.bones import likely_bones
from rlmuscle.own.spindle import FACES, spindle

from . import temporary
from .declared import STATIC, check_stamp, stamp
from .materials import RAMP, plain_material
from .meshes import FORMAT_PROPERTY, skin_meshes
from .sampling import sample_character
from .space import Space, read_triangles, read_vectors, transform, world_matrix
from .view import hide
from .weights import VertexGroups

END_GROUPS = ("Origin", "Insertion")
LONGEST_NAME = 63  # bytes, of the custom property that holds its activation
MATERIAL = "Muscle Shape"
PROPERTIES = {
    "muscle_of": PointerProperty(
        type=Object,
        name="Muscle Of",
        description="The armature that this mesh is a muscle of",
        poll=lambda self, obj: obj.type == "ARMATURE",
        **STATIC,
    ),
    "origin": StringProperty(name="Origin", description="The bone that the muscle starts on", **STATIC),
    "insertion": StringProperty(name="Insertion", description="The bone that the muscle pulls", **STATIC),
}


def own_muscles(armature: Object) -> list[Object]:
    meshes = (obj for obj in bpy.context.scene.objects if obj.type == "MESH" and FORMAT_PROPERTY not in obj)
    return sorted((obj for obj in meshes if obj.rlmuscle.muscle_of == armature), key=lambda obj: obj.name)


def is_spindle(mesh: bpy.types.Mesh) -> bool:
    """Whether the mesh still has the faces that Add Muscle gave it, and no other vertices."""
    same_size = len(mesh.polygons) == len(FACES) and len(mesh.vertices) == FACES[-1][-1] + 1
    return same_size and [face.vertices[:] for face in mesh.polygons] == list(map(tuple, FACES))


def sample_own_muscles(armature: Object, space: Space, objects: Sequence[Object]) -> tuple[OwnMuscle, ...]:
    """The meshes with their modifiers, where they lie in the rest pose."""
    if not objects:
        return ()
    with ExitStack() as stack:
        stack.enter_context(temporary.out_of_edit_mode())
        stack.enter_context(temporary.at_rest(armature))
        twins = [stack.enter_context(temporary.scratch_copy(obj)) for obj in objects]
        return tuple(_sampled(obj, twin, space) for obj, twin in zip(objects, twins, strict=True))


def _sampled(obj: Object, twin: Object, space: Space) -> OwnMuscle:
    check_stamp(obj)
    if len(obj.name.encode()) > LONGEST_NAME or obj.name.lower().startswith(("rlm_", "rlmuscle")):
        raise InputError(f"Give the muscle '{obj.name}' a shorter name, or one that does not start with RLM.")
    mesh, ends = twin.evaluated_get(bpy.context.evaluated_depsgraph_get()).data, None
    vertices = transform(space.from_world @ world_matrix(twin), read_vectors(mesh.vertices, "co"))
    if any(name in obj.vertex_groups for name in END_GROUPS):
        groups = VertexGroups(obj, mesh)
        ends = np.column_stack([groups.weights(name, absent=0.0) for name in END_GROUPS])
    stored = obj.rlmuscle
    return OwnMuscle(
        obj.name, stored.origin, stored.insertion, vertices, read_triangles(mesh), ends, is_spindle(mesh)
    )


def add_muscle(
    armature: Object, origin: str, insertion: str, side: Sequence[float], name: str = "", **shape: Any
) -> Object:
    """A new muscle on the `side` of two bones, a direction in the world at rest. `shape` is `spindle`'s."""
    sample = sample_character(armature, any_size=True)
    name = name or f"{_plain(insertion)}_muscle"
    made = spindle(sample.character, name, origin, insertion, sample.space.from_world[:3, :3] @ side, **shape)
    vertices = transform(np.linalg.inv(sample.space.from_armature), made.vertices)
    middle, mesh = vertices.mean(axis=0), bpy.data.meshes.new(name)
    mesh.from_pydata((vertices - middle).tolist(), [], FACES, shade_flat=False)
    mesh.materials.append(bpy.data.materials.get(MATERIAL) or plain_material(MATERIAL, RAMP[0.3]))
    obj = bpy.data.objects.new(name, mesh)
    obj.show_in_front = True
    _hang(obj, armature, origin, Matrix.Translation(middle))
    _enlist(obj, armature, origin, insertion)
    return obj


def use_meshes(armature: Object, objects: Sequence[Object], origin: str = "", insertion: str = "") -> None:
    """Make muscles of closed meshes that lie in the rest pose. Bones that are not named are guessed."""
    skins = skin_meshes(armature)
    if skins and set(skins) <= set(objects):
        raise InputError(f"That is all the skin of '{armature.name}'. Choose only meshes that are muscles.")
    for bone in (origin, insertion):
        if bone and bone not in armature.data.bones:
            raise InputError(f"'{armature.name}' has no bone {bone!r}.")
    sample = sample_character(armature, any_size=True)
    muscles = sample_own_muscles(armature, sample.space, objects)
    for muscle in muscles:
        if not (len(muscle.triangles) and np.isfinite(muscle.vertices).all()):
            raise InputError(f"The mesh '{muscle.name}' has no usable faces, so it cannot be a muscle.")
    guesses = list(likely_bones(sample.character, [muscle.vertices for muscle in muscles]))
    for obj, likely in zip(objects, guesses, strict=True):
        if obj.parent is None:
            obj.parent, obj.matrix_parent_inverse = armature, armature.matrix_world.inverted()
        _enlist(obj, armature, origin or likely[0], insertion or likely[1])


def mirror_muscle(obj: Object) -> Object:
    """A twin on the other side. The two share their mesh, so shaping one shapes both."""
    armature, stored = obj.rlmuscle.muscle_of, obj.rlmuscle
    bones = armature.data.bones
    if stored.origin not in bones or stored.insertion not in bones:
        raise InputError(f"Choose the origin and the insertion of '{obj.name}' first.")
    mirror, opposite = _symmetry(armature)
    with temporary.evaluated(armature, obj), temporary.at_rest(armature):
        at_rest = np.linalg.inv(world_matrix(armature)) @ world_matrix(obj)
    origin, insertion = opposite[stored.origin], opposite[stored.insertion]
    base, side = split_side(obj.name)
    if not side:
        middle = transform(at_rest, read_vectors(obj.data.vertices, "co")).mean(axis=0)
        outward = armature.matrix_world.to_3x3() @ Vector(middle - transform(mirror, middle))
        side = _side(stored.origin) or _side(stored.insertion) or "RL"[outward.x > 0]
    other = f"{base}.{'LR'.replace(side, '')}"
    if split_side(obj.name)[1] and any(
        split_side(one.name) == split_side(other) for one in own_muscles(armature)
    ):
        raise InputError(f"'{obj.name}' has a twin already. Remove that one to mirror it afresh.")
    twin = obj.copy()
    for modifier in [modifier for modifier in twin.modifiers if modifier.type == "ARMATURE"]:
        twin.modifiers.remove(modifier)  # its weights are for this side's bones
    obj.name, twin.name = obj.name if split_side(obj.name)[1] else f"{base}.{side}", other
    _hang(twin, armature, origin, Matrix((mirror @ at_rest).tolist()))
    _enlist(twin, armature, origin, insertion)
    return twin


def remove_muscle(obj: Object) -> None:
    """One that Add Muscle made is deleted. Any other becomes a plain mesh again."""
    if is_spindle(obj.data):
        bpy.data.objects.remove(obj)
    else:
        obj.rlmuscle.muscle_of, obj.hide_render = None, False
        hide(obj, False)


def shows_shapes(armature: Object) -> bool:
    return any(obj.visible_get() for obj in own_muscles(armature))


def show_shapes(armature: Object, shown: bool) -> None:
    for obj in own_muscles(armature):
        hide(obj, not shown)


def _enlist(obj: Object, armature: Object, origin: str, insertion: str) -> None:
    stored = obj.rlmuscle
    stored.muscle_of, stored.origin, stored.insertion = armature, origin, insertion
    obj.hide_render = True  # the bake shows it in motion
    stamp(obj)


def _hang(obj: Object, armature: Object, bone: str, at_rest: Matrix) -> None:
    """Let an object ride on a bone, with its own transform in the armature's space at rest."""
    rest = armature.data.bones[bone]
    obj.parent, obj.parent_type, obj.parent_bone = armature, "BONE", bone
    tail = rest.matrix_local @ Matrix.Translation((0, rest.length, 0))
    obj.matrix_parent_inverse, obj.matrix_basis = (
        Matrix() if rest.use_relative_parent else tail.inverted(),
        at_rest,
    )
    editable = (c for c in armature.users_collection if not (c.library or c.override_library))
    next(editable, bpy.context.scene.collection).objects.link(obj)


def _symmetry(armature: Object) -> tuple[FloatArray, dict[str, str]]:
    """The reflection (4, 4) that best takes the deforming bones onto each other, and each bone's opposite."""
    bones = armature.data.bones
    ends = np.stack([read_vectors(bones, "head_local"), read_vectors(bones, "tail_local")], axis=1)
    deforms = np.array([bone.use_deform for bone in bones])
    trials = []
    for axis in range(3):
        mirror = np.eye(4)
        mirror[axis, axis], mirror[axis, 3] = -1, 2 * ends[deforms, 0, axis].mean()
        apart = np.linalg.norm(transform(mirror, ends)[:, None] - ends, axis=-1) @ (1.0, 0.2)
        apart[deforms[:, None] != deforms] = np.inf
        moved = apart.diagonal()[deforms].mean() + 1e-9  # a flat skeleton matches itself front to back
        trials.append(((apart.min(axis=1)[deforms].mean() + 1e-9) / moved, mirror, apart.argmin(axis=1)))
    _, mirror, nearest = min(trials, key=lambda trial: trial[0])
    flipped = (bpy.utils.flip_name(bone.name) for bone in bones)
    return mirror, {
        bone.name: name if name != bone.name and name in bones else bones[int(index)].name
        for bone, name, index in zip(bones, flipped, nearest, strict=True)
    }


def _side(bone: str) -> str:
    word = re.search("left|right", bone, re.IGNORECASE)
    return split_side(bone)[1] or (word[0][0].upper() if word else "")


def _plain(bone: str) -> str:
    """A bone's name without its rig's prefix or its side."""
    return re.sub("left|right", "", split_side(bone)[0].rpartition(":")[2], flags=re.IGNORECASE).lower()
