"""Reads an armature and its meshes into the engine's `Character` and `Animation`."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

import bpy
import numpy as np
from bpy.types import Object

from rlmuscle.arrays import FloatArray
from rlmuscle.character import Animation, Armature, Character, Skin
from rlmuscle.errors import InputError

from . import PREFIX, temporary
from .applying import applied_copy
from .bendy import BendyBones
from .curves import leading_action, playing_strips
from .meshes import (
    RESHAPING,
    SMOOTHING,
    baked_keys,
    baked_objects,
    check_bakeable,
    has_foreign_data,
    modifiers_ahead,
    modifiers_to_apply,
    skin_meshes,
)
from .space import Space, read_matrices, read_triangles, read_vectors, transform, world_matrix
from .steps import Status, Steps, finish
from .weights import VertexGroups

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
    groups: VertexGroups


@dataclass(frozen=True)
class Sample:
    """A character at rest, and what is needed to carry results back to its objects."""

    character: Character
    space: Space
    parts: tuple[SkinPart, ...]
    warnings: tuple[str, ...] = ()  # such as which meshes will be baked on a copy, and why


def scene_fps() -> float:
    render = bpy.context.scene.render
    return render.fps / render.fps_base


def whole_range(armature: Object) -> range:
    """The frames of the active action and of all NLA strips that play; without any, the scene's."""
    spans = [(strip.frame_start, strip.frame_end) for strip in playing_strips(armature)]
    animation = armature.animation_data
    if (action := leading_action(armature)) and action == animation.action and not animation.use_tweak_mode:
        spans.append(tuple(action.frame_range))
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
    with temporary.out_of_edit_mode(), temporary.evaluated(armature, *meshes):
        for obj in meshes:
            check_bakeable(obj, armature)
        space = Space.of(armature)
        with (
            temporary.at_rest(armature),
            temporary.setting([key for obj in meshes for key in baked_keys(obj)], "mute", True),
        ):
            sampled = [_sample_skin(obj, armature, space) for obj in meshes]
            if not any(skin.weights.any() and len(skin.triangles) for skin, _ in sampled):
                raise InputError(
                    f"No visible mesh is skinned to '{armature.name}'. "
                    "Give the body an Armature modifier and vertex weights, and unhide it."
                )
            skin = _join([skin for skin, _ in sampled])
            skin = replace(skin, bends=BendyBones(armature).bends(skin, np.linalg.inv(space.from_armature)))
        character = Character(_sample_bones(armature, space), skin)
    if not any_size:
        _check_scale(skin)
    warnings = (warning for obj in meshes for warning in _warnings(obj, armature))
    return Sample(character, space, tuple(part for _, part in sampled), tuple(warnings))


def group_weights(sample: Sample, name: str) -> FloatArray:
    """(skin vertices,), of one vertex group; NaN on meshes that lack it."""
    return np.concatenate([part.groups.weights(name) for part in sample.parts])


@contextmanager
def posing_only(armature: Object, needed: Collection[Object] = ()) -> Iterator[None]:
    """Make changing the frame cheap: the armature is posed, but only the needed meshes are deformed."""
    ours = (obj for obj in armature.children if obj.name.startswith(PREFIX))
    idle = list({*skin_meshes(armature), *baked_objects(armature), *ours} - set(needed))
    with temporary.out_of_edit_mode(), temporary.evaluated(armature), temporary.disabled(idle):
        yield


def sample_animation(armature: Object, space: Space, frames: range) -> Animation:
    return finish(animation_steps(armature, space, frames))


def animation_steps(armature: Object, space: Space, frames: range) -> Steps[Animation]:
    """The evaluated pose on each frame: actions, NLA, constraints, drivers and the object's own motion."""
    if armature.data.pose_position == "REST":
        raise InputError(f"'{armature.name}' is held in Rest Position. Switch it to Pose Position.")
    scene, meshes = bpy.context.scene, skin_meshes(armature)
    with temporary.at_frame(scene, frames[0]):
        with posing_only(armature):
            bones, bendy = armature.data.bones, BendyBones(armature)
            pose_order = [armature.pose.bones.find(bone.name) for bone in bones]
            from_rest = np.linalg.inv(space.from_armature @ read_matrices(bones, "matrix_local"))
            joints_from_rest = np.linalg.inv(space.from_armature @ bendy.rest())
            transforms = np.empty((len(frames), len(bones), 4, 4))
            bends = np.empty((len(frames), len(bendy.owners), 4, 4))
            placements = np.empty((len(frames), 4, 4))
            for index, frame in enumerate(frames):
                scene.frame_set(frame)
                posed = armature.evaluated_get(bpy.context.evaluated_depsgraph_get())
                placements[index] = world_matrix(armature)
                pose = space.from_world @ placements[index] @ read_matrices(posed.pose.bones, "matrix")
                transforms[index] = pose[pose_order] @ from_rest
                bends[index] = pose[pose_order][bendy.owners] @ bendy.joints() @ joints_from_rest
                yield Status("Reading the animation", index / len(frames))
        furthest = int(np.abs(placements - placements[0]).sum(axis=(1, 2)).argmax())
        if furthest:
            _check_meshes_follow(armature, meshes, frames[0], frames[furthest])
    _check_drivers_ran(armature)
    return Animation(scene_fps(), transforms, bends if len(bendy.owners) else None)


def is_at_rest(animation: Animation) -> bool:
    """Whether no bone ever leaves the rest pose."""
    return np.allclose(animation.transforms, np.eye(4), rtol=0, atol=1e-3)


def _sample_bones(armature: Object, space: Space) -> Armature:
    bones = armature.data.bones
    index = {bone.name: number for number, bone in enumerate(bones)}
    return Armature(
        names=tuple(index),
        parents=np.array([index[bone.parent.name] if bone.parent else -1 for bone in bones]),
        heads=transform(space.from_armature, read_vectors(bones, "head_local")),
        tails=transform(space.from_armature, read_vectors(bones, "tail_local")),
    )


def _sample_skin(obj: Object, armature: Object, space: Space) -> tuple[Skin, SkinPart]:
    """One mesh as the Armature modifier receives it, on the vertices that shape keys can move."""
    with ExitStack() as stack:
        source = obj
        if modifiers := modifiers_to_apply(obj, armature):
            source = applied_copy(obj, modifiers)
            stack.enter_context(temporary.block(source.data))
            stack.enter_context(temporary.block(source))
        twin = stack.enter_context(temporary.scratch_copy(source))
        reshaping = {m.name for m in modifiers_ahead(source, armature) if m.type in RESHAPING}
        for modifier in twin.modifiers:
            modifier.show_viewport &= modifier.name in reshaping
        mesh = twin.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        from_mesh, groups = space.from_world @ world_matrix(obj), VertexGroups(source, mesh)
        vertices, triangles = transform(from_mesh, read_vectors(mesh.vertices, "co")), read_triangles(mesh)
        triangles = triangles[groups.unmasked(source)[triangles].all(axis=1)]
        dual = groups.dual(source, armature)
    if np.linalg.det(from_mesh) < 0:
        triangles = triangles[:, ::-1]
    skin = Skin(vertices, triangles, *groups.influences(armature), dual)
    return skin, SkinPart(obj.name, len(vertices), from_mesh, groups)


def _warnings(obj: Object, armature: Object) -> Iterator[str]:
    if applied := modifiers_to_apply(obj, armature):
        yield (
            f"Shape keys cannot steer what {', '.join(applied)} makes of '{obj.name}', so the bake is on "
            f"the copy '{PREFIX}{obj.name}', with that applied. Clear Bake brings the original back."
        )
    elif has_foreign_data(obj):
        yield (
            f"The mesh data of '{obj.name}' is linked or shared, so the bake is on a copy of it. "
            "Clear Bake brings the original back."
        )
    for modifier in obj.modifiers:
        if modifier.type in SMOOTHING and modifier.show_render and modifier.name not in applied:
            yield f"'{modifier.name}' on '{obj.name}' smooths the muscles too. Without it they are sharper."


def _join(skins: list[Skin]) -> Skin:
    starts = np.cumsum([0, *(len(skin.vertices) for skin in skins[:-1])])
    width = max(skin.bones.shape[1] for skin in skins)

    def widened(values: np.ndarray) -> np.ndarray:
        return np.pad(values, ((0, 0), (0, width - values.shape[1])))

    dual = np.concatenate([skin.dual for skin in skins if skin.dual is not None])
    return Skin(
        np.concatenate([skin.vertices for skin in skins]),
        np.concatenate([skin.triangles + start for skin, start in zip(skins, starts, strict=True)]),
        np.concatenate([widened(skin.bones) for skin in skins]),
        np.concatenate([widened(skin.weights) for skin in skins]),
        dual if dual.any() else None,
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

    with temporary.evaluated(armature, *meshes):
        pairs = list(zip(meshes, offsets(frame), offsets(other_frame), strict=True))
    for obj, before, after in pairs:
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
