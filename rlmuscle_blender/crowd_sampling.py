"""Reads the marked objects of the open scene as a `CrowdScene`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import Object, PropertyGroup

from rlmuscle.arrays import FloatArray
from rlmuscle.crowd.scene import description
from rlmuscle.crowd.scene.description import (
    Actor,
    CrowdScene,
    CrowdSettings,
    Manner,
    Shape,
    Stop,
    Stream,
    Vehicle,
)
from rlmuscle.errors import InputError

from . import temporary
from .baking import has_bake
from .crowd_people import is_made
from .crowd_properties import read_settings
from .meshes import FORMAT_PROPERTY, skin_meshes
from .properties import engine_settings
from .rig_mapping import corrections
from .sampling import sample_character, scene_fps
from .second_blender import SceneSettings
from .space import Space, read_triangles, read_vectors, transform, world_matrix
from .steps import Status, Steps
from .walk_ground import sample_ground

_STILL = 1e-4  # m, or rad


def marked(role: str) -> list[Object]:
    objects = (
        obj for obj in bpy.context.scene.objects if obj.rlmuscle_crowd.role == role and not is_made(obj)
    )
    return sorted(objects, key=lambda obj: obj.name)


def characters_of(start: Object) -> list[Object]:
    """Those picked for a start area, else every skinned character of the scene."""
    if picked := [entry.object for entry in start.rlmuscle_crowd.characters if entry.object]:
        return picked
    armatures = (obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE" and not is_made(obj))
    skinned = (obj for obj in armatures if FORMAT_PROPERTY not in obj and skin_meshes(obj))
    return sorted(skinned, key=lambda obj: obj.name)


def sample_crowd(preview: bool) -> Steps[tuple[CrowdScene, list[tuple[Object, Space]]]]:
    """The crowd over the scene's frames, and the armature and space of each of its actors."""
    scene, starts = bpy.context.scene, marked("START")
    for role, what in (("GROUND", "Ground"), ("START", "a Start")):
        if not marked(role):
            raise InputError(
                f"No object is marked as {what}. Select one, and choose its role in the Crowd panel."
            )
    casts = [characters_of(start) for start in starts]
    if not (preview or all(casts)):
        raise InputError(
            "The scene has no rigged character to make people of. Add one, or use Preview Paths."
        )
    armatures = list(dict.fromkeys(armature for cast in casts for armature in cast))
    stops = [_stops(start) for start in starts]
    used = [
        *starts,
        *(stop.object for some in stops for stop in some),
        *_family(marked("GROUND") + marked("OBSTACLE")),
    ]
    made = [each for each in (scene.rlmuscle_crowd.people, scene.rlmuscle_crowd.paths) if each]
    with (
        temporary.out_of_edit_mode(),
        temporary.at_frame(scene, scene.frame_start),
        temporary.setting(made, "hide_viewport", True),
        _shown(used),
    ):
        streams = (
            Stream(
                start.name,
                _area(start),
                tuple(Stop(_area(stop.object), _time(stop)) for stop in some),
                read_settings(start.rlmuscle_crowd, Manner),
                tuple(map(armatures.index, cast)),
            )
            for start, some, cast in zip(starts, stops, casts, strict=True)
        )
        crowd = CrowdScene(
            (_solid(marked("GROUND")),),
            tuple(streams),
            seconds=(scene.frame_end - scene.frame_start) / scene_fps(),
            fps=scene_fps(),
            settings=read_settings(scene.rlmuscle_crowd, CrowdSettings),
        )
        actors, spaces = [], []
        for armature in armatures:
            yield Status("Reading the characters", 0.0)
            actor, space = _actor(armature, preview)
            actors.append(actor)
            spaces.append((armature, space))
        obstacles, vehicles = yield from _obstacles()
    return replace(crowd, obstacles=obstacles, vehicles=vehicles, actors=tuple(actors)), spaces


def _stops(start: Object) -> list[PropertyGroup]:
    stored = start.rlmuscle_crowd
    if not stored.goal.object:
        raise InputError(f"The start area '{start.name}' has no goal. Choose one in the Crowd panel.")
    return [*(stop for stop in stored.waypoints if stop.object), stored.goal]


def _time(stop: PropertyGroup) -> float | None:
    return (stop.frame - bpy.context.scene.frame_start) / scene_fps() if stop.timed else None


def _family(objects: list[Object]) -> list[Object]:
    """With their children, unless those have a role of their own or are characters."""
    found = list(objects)
    for obj in found:
        found += [
            child
            for child in obj.children
            if child.rlmuscle_crowd.role == "NONE" and child.type != "ARMATURE"
        ]
    return [obj for obj in found if obj in objects or obj.name in bpy.context.view_layer.objects]


@contextmanager
def _shown(objects: list[Object]) -> Iterator[None]:
    """Marked objects count even while they are hidden."""
    with ExitStack() as stack:
        for obj in set(objects):
            if obj.name not in bpy.context.view_layer.objects:
                raise InputError(
                    f"'{obj.name}' is not in the view layer. Bring it back, or leave it out of the crowd."
                )
            if not obj.visible_get():
                hidden = [each for each in obj.users_collection if each.hide_viewport]
                stack.enter_context(temporary.setting([obj, *hidden], "hide_viewport", False))
                stack.callback(obj.hide_set, obj.hide_get())
                obj.hide_set(False)
        yield


def _solid(objects: list[Object]) -> Shape:
    vertices, triangles = sample_ground(set(_family(objects)))
    return Shape(objects[0].name, SceneSettings.current().metres * vertices[triangles])


def _area(obj: Object) -> Shape:
    """An empty is a square if it is drawn as a cube, a disc if as a circle or sphere, and else a point."""
    matrix, metres = world_matrix(obj), SceneSettings.current().metres
    if obj.type == "EMPTY" and obj.empty_display_type == "CUBE":
        square = description.flat(description.rectangle(0j, obj.empty_display_size * (2 + 2j)))
        return Shape(obj.name, metres * transform(matrix, square))
    centre, evaluated = (
        metres * complex(*matrix[:2, 3]),
        obj.evaluated_get(bpy.context.evaluated_depsgraph_get()),
    )
    if obj.type == "EMPTY" and obj.empty_display_type in ("CIRCLE", "SPHERE"):
        radius = metres * obj.empty_display_size * np.linalg.norm(matrix[:3, 0])
        return Shape(obj.name, description.flat(description.disc(centre, radius)))
    if (
        obj.type not in ("MESH", "CURVE", "SURFACE", "FONT")
        or not (mesh := evaluated.to_mesh())
        or not mesh.vertices
    ):
        return Shape(obj.name, description.flat(np.array([centre])))
    points, faces = metres * transform(matrix, read_vectors(mesh.vertices, "co")), read_triangles(mesh)
    evaluated.to_mesh_clear()
    return Shape(obj.name, points[faces] if len(faces) else description.flat(points[:, :2] @ (1, 1j)))


def _actor(armature: Object, preview: bool) -> tuple[Actor, Space]:
    if has_bake(armature) and not preview:
        raise InputError(
            f"'{armature.name}' has a muscle bake, which its copies would show. Clear it, or pick another."
        )
    settings = engine_settings(armature)
    sample = sample_character(armature, any_size=settings.height is not None)
    return Actor(
        armature.name, sample.character, corrections(armature), settings.height, settings.mass
    ), sample.space


def _may_move(obj: Object | None) -> bool:
    return obj is not None and bool(
        obj.animation_data or obj.constraints or obj.rigid_body or _may_move(obj.parent)
    )


def _obstacles() -> Steps[tuple[tuple[Shape, ...], tuple[Vehicle, ...]]]:
    scene, obstacles = bpy.context.scene, marked("OBSTACLE")
    lively, frames = (
        [obj for obj in obstacles if _may_move(obj)],
        range(scene.frame_start, scene.frame_end + 1),
    )
    matrices = np.empty((len(lively), len(frames), 4, 4))
    for index, frame in enumerate(frames if lively else ()):
        scene.frame_set(frame)
        matrices[:, index] = [world_matrix(obj) for obj in lively]
        yield Status("Reading the obstacles", 0.0)
    scene.frame_set(frames[0])
    moving = {
        obj: rows
        for obj, rows in zip(lively, matrices, strict=True)
        if not np.ptp(rows, axis=0).max() < _STILL
    }
    fixed = [obj for obj in obstacles if obj not in moving]
    return (_solid(fixed),) if fixed else (), tuple(_vehicle(obj, rows) for obj, rows in moving.items())


def _vehicle(obj: Object, matrices: FloatArray) -> Vehicle:
    """The box about it on the first frame, carried by its motion."""
    points, metres = _solid([obj]).triangles.reshape(-1, 3), SceneSettings.current().metres
    if not (len(points) and np.isfinite(matrices).all() and np.linalg.det(matrices[0])):
        raise InputError(
            f"The moving obstacle '{obj.name}' has no faces, or no size or place on some frame. Mend it."
        )
    axes = matrices[0, :3, :3] / np.linalg.norm(matrices[0, :3, :3], axis=0)
    along = np.exp(1j * np.angle(axes[:2, np.abs(axes[2]).argmin()] @ (1, 1j)))
    seen = (points[:, :2] @ (1, 1j)) / along
    low, high = complex(seen.real.min(), seen.imag.min()), complex(seen.real.max(), seen.imag.max())
    marks = along * ((low + high) / 2 + np.array([0, 1, 1j]))
    marks = np.column_stack([marks.real, marks.imag, np.full(3, points[:, 2].mean())]) / metres
    moves = matrices @ np.linalg.inv(matrices[0])
    centre, ahead, aside = metres * np.array([transform(move, marks)[:, :2] @ (1, 1j) for move in moves]).T
    sizes = (high - low).real * np.abs(ahead - centre) + 1j * (high - low).imag * np.abs(aside - centre)
    return Vehicle(
        obj.name, np.arange(len(moves)) / scene_fps(), centre, np.unwrap(np.angle(ahead - centre)), sizes
    )
