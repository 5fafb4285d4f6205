"""Reads an armature and its meshes into the engine's `Character` and `Animation`."""

from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Mesh, Object

from rlmuscle.arrays import BoolArray, FloatArray, IntArray
from rlmuscle.character import Animation, Armature, Character, Skin
from rlmuscle.errors import InputError

from . import temporary
from .meshes import (
    RESHAPING,
    baked_keys,
    baked_objects,
    check_bakeable,
    modifiers_ahead,
    skin_meshes,
)
from .space import Space, read_matrices, read_triangles, read_vectors, transform, world_matrix

MAX_VERTICES = 1_000_000
MAX_FRAMES = 10_000
MAX_VERTEX_FRAMES = 500_000_000
SIZE_RANGE = (0.3, 10.0)  # m, of the longest side of the skin's bounding box


@dataclass(frozen=True)
class SkinPart:
    """One mesh's run of vertices within `Skin`."""

    name: str  # of the object
    vertices: int
    from_mesh: FloatArray  # (4, 4), to the engine's space at rest


@dataclass(frozen=True)
class Sample:
    """A character at rest, and what is needed to carry results back to its objects."""

    character: Character
    space: Space
    parts: tuple[SkinPart, ...]


@dataclass(frozen=True)
class _Memberships:
    """Every entry of a mesh's vertex groups, in order of vertex."""

    vertex: IntArray
    group: IntArray
    weight: FloatArray


def scene_fps() -> float:
    render = bpy.context.scene.render
    return render.fps / render.fps_base


def whole_range(armature: Object) -> range:
    """The frames of the active action and of all NLA strips that play; without any, the scene's."""
    spans = []
    if animation := armature.animation_data:
        tracks = list(animation.nla_tracks) if animation.use_nla else []
        solo = [track for track in tracks if track.is_solo]
        playing = solo or [track for track in tracks if not track.mute]
        spans = [(s.frame_start, s.frame_end) for track in playing for s in track.strips if not s.mute]
        if animation.action and not solo and not animation.use_tweak_mode:
            spans.append(tuple(animation.action.frame_range))
    scene = bpy.context.scene
    starts, ends = zip(*spans or [(scene.frame_start, scene.frame_end)], strict=True)
    return range(round(min(starts)), round(max(ends)) + 1)


def check_size(armature: Object, frames: range) -> None:
    """Refuse a job that is empty or past the limits, before any work is done on it."""
    vertices = sum(len(obj.data.vertices) for obj in skin_meshes(armature))
    if not frames:
        raise InputError(f"The range {frames.start} to {frames.stop - 1} has no frames. Put the end last.")
    if vertices > MAX_VERTICES:
        raise InputError(
            f"The skin has {vertices:,} vertices, and the limit is {MAX_VERTICES:,}. Hide or reduce meshes."
        )
    limit = min(MAX_FRAMES, MAX_VERTEX_FRAMES // max(vertices, 1))
    if len(frames) > limit:
        raise InputError(
            f"The range has {len(frames):,} frames, and the limit for this skin is {limit:,}. "
            "Choose a shorter frame range."
        )


def sample_character(armature: Object, *, any_size: bool = False) -> Sample:
    """The armature and its visible meshes in the rest pose, without any earlier bake.

    Unless `any_size` is set, a character that cannot be of its real size is refused.
    """
    meshes = skin_meshes(armature)
    for obj in meshes:
        check_bakeable(obj, armature)
    space = Space.of(armature)
    parts = tuple(
        SkinPart(obj.name, len(obj.data.vertices), space.from_world @ world_matrix(obj)) for obj in meshes
    )
    with (
        temporary.setting([armature.data], "pose_position", "REST"),
        temporary.setting([key for obj in meshes for key in baked_keys(obj)], "mute", True),
    ):
        skins = [_sample_skin(obj, armature, part) for obj, part in zip(meshes, parts, strict=True)]
    if not any(skin.weights.any() and len(skin.triangles) for skin in skins):
        raise InputError(
            f"No visible mesh is skinned to '{armature.name}'. "
            "Give the body an Armature modifier and vertex weights, and unhide it."
        )
    skin = _join(skins)
    if not any_size:
        _check_scale(skin)
    return Sample(Character(_sample_bones(armature, space), skin), space, parts)


def sample_animation(armature: Object, space: Space, frames: range) -> Animation:
    """The evaluated pose on each frame: actions, NLA, constraints, drivers and the object's own motion."""
    if armature.data.pose_position == "REST":
        raise InputError(f"'{armature.name}' is held in Rest Position. Switch it to Pose Position.")
    scene, bones = bpy.context.scene, armature.data.bones
    pose_order = [armature.pose.bones.find(bone.name) for bone in bones]
    from_rest = np.linalg.inv(space.from_armature @ read_matrices(bones, "matrix_local"))
    transforms = np.empty((len(frames), len(bones), 4, 4))
    placements = np.empty((len(frames), 4, 4))
    meshes = skin_meshes(armature)
    # Blender poses a hidden armature only for the sake of a mesh that it still evaluates.
    idle = meshes + baked_objects(armature) if armature.visible_get() else []
    with temporary.at_frame(scene, frames[0]):
        with temporary.disabled(idle):
            for index, frame in enumerate(frames):
                scene.frame_set(frame)
                posed = armature.evaluated_get(bpy.context.evaluated_depsgraph_get())
                placements[index] = world_matrix(armature)
                pose = read_matrices(posed.pose.bones, "matrix")[pose_order]
                transforms[index] = space.from_world @ placements[index] @ pose @ from_rest
        furthest = int(np.abs(placements - placements[0]).sum(axis=(1, 2)).argmax())
        _check_meshes_follow(armature, meshes, frames[0], frames[furthest])
    _check_drivers_ran(armature)
    return Animation(scene_fps(), transforms)


def _sample_bones(armature: Object, space: Space) -> Armature:
    bones = armature.data.bones
    index = {bone.name: number for number, bone in enumerate(bones)}
    return Armature(
        names=tuple(index),
        parents=np.array([index[bone.parent.name] if bone.parent else -1 for bone in bones]),
        heads=transform(space.from_armature, read_vectors(bones, "head_local")),
        tails=transform(space.from_armature, read_vectors(bones, "tail_local")),
    )


def _sample_skin(obj: Object, armature: Object, part: SkinPart) -> Skin:
    """One mesh as the Armature modifier receives it, on the vertices that shape keys can move."""
    reshaping = {m.name for m in modifiers_ahead(obj, armature) if m.type in RESHAPING}
    with temporary.scratch_copy(obj) as twin:
        for modifier in twin.modifiers:
            modifier.show_viewport &= modifier.name in reshaping
        mesh = twin.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        vertices = transform(part.from_mesh, read_vectors(mesh.vertices, "co"))
        triangles = read_triangles(mesh)
        memberships = _read_memberships(mesh)
    triangles = triangles[_unmasked(obj, memberships)[triangles].all(axis=1)]
    if np.linalg.det(part.from_mesh) < 0:
        triangles = triangles[:, ::-1]
    return Skin(vertices, triangles, *_influences(obj, armature, memberships))


def _read_memberships(mesh: Mesh) -> _Memberships:
    entries = np.fromiter(
        ((vertex.index, entry.group, entry.weight) for vertex in mesh.vertices for entry in vertex.groups),
        dtype=[("vertex", int), ("group", int), ("weight", float)],
    )
    return _Memberships(entries["vertex"], entries["group"], entries["weight"])


def _unmasked(obj: Object, memberships: _Memberships) -> BoolArray:
    """Which vertices the Mask modifiers leave in a render."""
    shown = np.ones(len(obj.data.vertices), bool)
    for mask in obj.modifiers:
        if mask.type != "MASK" or not mask.show_render or mask.mode != "VERTEX_GROUP":
            continue
        if group := obj.vertex_groups.get(mask.vertex_group):
            inside = np.zeros_like(shown)
            entries = (memberships.group == group.index) & (memberships.weight > mask.threshold)
            inside[memberships.vertex[entries]] = True
            shown &= inside != mask.invert_vertex_group
    return shown


def _influences(obj: Object, armature: Object, memberships: _Memberships) -> tuple[IntArray, FloatArray]:
    """The bones of each vertex and their weights, normalised as the Armature modifier does."""
    deforming = {bone.name: index for index, bone in enumerate(armature.data.bones) if bone.use_deform}
    # Entries may outlive their group; all of those land on the last item.
    bone_of_group = np.array([*(deforming.get(group.name, -1) for group in obj.vertex_groups), -1])
    bone = bone_of_group.take(memberships.group, mode="clip")
    used = (bone >= 0) & (memberships.weight > 0)
    vertex = memberships.vertex[used]
    column = np.arange(len(vertex)) - np.searchsorted(vertex, vertex)
    bones = np.zeros((len(obj.data.vertices), column.max(initial=0) + 1), int)
    weights = np.zeros(bones.shape)
    bones[vertex, column] = bone[used]
    weights[vertex, column] = memberships.weight[used]
    total = weights.sum(axis=1, keepdims=True)
    return bones, weights / np.where(total > 0, total, 1.0)


def _join(skins: list[Skin]) -> Skin:
    starts = np.cumsum([0, *(len(skin.vertices) for skin in skins[:-1])])
    width = max(skin.bones.shape[1] for skin in skins)

    def widened(values: np.ndarray) -> np.ndarray:
        return np.pad(values, ((0, 0), (0, width - values.shape[1])))

    return Skin(
        np.concatenate([skin.vertices for skin in skins]),
        np.concatenate([skin.triangles + start for skin, start in zip(skins, starts, strict=True)]),
        np.concatenate([widened(skin.bones) for skin in skins]),
        np.concatenate([widened(skin.weights) for skin in skins]),
    )


def _check_scale(skin: Skin) -> None:
    size = np.ptp(skin.vertices[skin.weights.any(axis=1)], axis=0).max()
    if not SIZE_RANGE[0] <= size <= SIZE_RANGE[1]:
        raise InputError(
            f"The character measures {size:.3g} m, and muscles need its real size, between {SIZE_RANGE[0]:g} "
            f"and {SIZE_RANGE[1]:g} m. Set its Height, scale the armature, or set Scene > Units > Unit Scale."
        )


def _check_meshes_follow(armature: Object, meshes: list[Object], frame: int, other_frame: int) -> None:
    def offsets(at: int) -> list[FloatArray]:
        bpy.context.scene.frame_set(at)
        return [np.linalg.pinv(world_matrix(armature)) @ world_matrix(obj) for obj in meshes]

    for obj, before, after in zip(meshes, offsets(frame), offsets(other_frame), strict=True):
        if np.abs(after - before).max() > 0.01 * np.abs(before).max():
            raise InputError(f"The mesh '{obj.name}' does not move with '{armature.name}'. Parent it to it.")


def _check_drivers_ran(armature: Object) -> None:
    if not (bpy.app.autoexec_fail and armature.animation_data):
        return
    for curve in armature.animation_data.drivers:
        driver = curve.driver
        if driver.type == "SCRIPTED" and not (curve.mute or driver.is_simple_expression or driver.is_valid):
            raise InputError(
                f"The pose of '{armature.name}' needs a Python driver on {curve.data_path}, and scripts "
                "are off. Allow them in Blender and use the button, or bake the pose to keyframes."
            )
