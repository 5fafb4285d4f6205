"""Sets a scene file up as ordinary marked objects, in a new Blender file."""

import tempfile
from dataclasses import replace
from pathlib import Path

import bpy
import igl
import numpy as np
from bpy.types import Collection, Object
from mathutils import Matrix

from rlmuscle.anatomy import reference_figure
from rlmuscle.crowd.scene.description import Shape, Vehicle, prism, rectangle
from rlmuscle.crowd.scene.scene_file import read_scene
from rlmuscle.skeleton import SEGMENTS

from .building import new_mesh_object
from .crowd_properties import write_settings
from .curves import assign, new_action, set_points
from .demo_figure import add_figure
from .loading import load_character, new_file
from .materials import plain_material
from .meshes import skin_meshes
from .second_blender import SceneSettings

_COLOURS = {"GROUND": (0.16, 0.155, 0.145), "OBSTACLE": (0.6, 0.55, 0.47), "VEHICLE": (0.55, 0.06, 0.05)}
_VEHICLE_HEIGHT = 1.5  # m
# The people of a scene that names no characters: size, added flesh on the belly (m), and colour.
_FIGURES = {
    "Lean": (1.0, 0.0, (0.1, 0.27, 0.55)),
    "Short": (0.9, 0.012, (0.75, 0.4, 0.08)),
    "Stout": (0.98, 0.055, (0.13, 0.4, 0.2)),
}
_FLESH = {"pelvis": 0.7, "lumbar": 1.0, "thorax": 0.55, "neck": 0.15, "clavicle": 0.25}
_FLESH |= {"upper_arm": 0.2, "forearm": 0.1, "thigh": 0.25, "shin": 0.12}


def stage_scene(path: Path) -> None:
    crowd, files = read_scene(path)
    with tempfile.TemporaryDirectory(prefix="rlmuscle-") as folder:
        stored = [_store(file, Path(folder) / f"{index}.blend") for index, file in enumerate(files)]
        new_file()
        cast = _collection("Characters")
        characters = [_append(*each, cast) for each in stored]
    figures = (
        [] if all(stream.actors for stream in crowd.streams) else [_figure(name, cast) for name in _FIGURES]
    )
    cast.hide_viewport = cast.hide_render = True

    scene, scenery, areas = bpy.context.scene, _collection("Scenery"), _collection("Areas")
    scene.render.fps = int(np.ceil(crowd.fps))
    scene.render.fps_base, scene.frame_start, scene.frame_end = scene.render.fps / crowd.fps, 1, crowd.frames
    write_settings(scene.rlmuscle_crowd, crowd.settings)
    materials = {
        role: plain_material(role.title(), colour, roughness=0.8) for role, colour in _COLOURS.items()
    }
    parts = [(_mesh(shape, scenery), "GROUND") for shape in crowd.ground]
    parts += [(_mesh(shape, scenery), "OBSTACLE") for shape in crowd.obstacles]
    for obj, kind in parts + [(_vehicle(each, crowd.fps, scenery), "VEHICLE") for each in crowd.vehicles]:
        obj.rlmuscle_crowd.role = "GROUND" if kind == "GROUND" else "OBSTACLE"
        obj.data.materials.append(materials[kind])
    starts = [
        _area(replace(stream.start, name=stream.name), areas).rlmuscle_crowd for stream in crowd.streams
    ]
    for stream, start in zip(crowd.streams, starts, strict=True):
        start.role = "START"
        write_settings(start, stream.manner)
        for armature in [characters[actor] for actor in stream.actors] or figures:
            start.characters.add().object = armature
        for stop in stream.stops:
            entry = start.goal if stop is stream.stops[-1] else start.waypoints.add()
            entry.object = _area(stop.area, areas)
            if stop.time is not None:
                entry.timed, entry.frame = True, 1 + stop.time * crowd.fps
    bpy.context.view_layer.update()


def _collection(name: str) -> Collection:
    collection = bpy.data.collections.new(name)
    bpy.context.scene.collection.children.link(collection)
    return collection


def _store(file: Path, library: Path) -> tuple[Path, str, float]:
    """Loading a character replaces the open file, so each waits in a library of its own."""
    armature = load_character(file)
    objects = {armature, *skin_meshes(armature), *armature.children_recursive}
    bpy.data.libraries.write(str(library), objects, path_remap="ABSOLUTE")
    return library, armature.name, SceneSettings.current().metres


def _append(library: Path, name: str, metres: float, collection: Collection) -> Object:
    with bpy.data.libraries.load(str(library)) as (source, loaded):
        names = list(source.objects)
        loaded.objects = list(names)
    for obj in loaded.objects:
        collection.objects.link(obj)
        if obj.parent is None:
            obj.matrix_basis = Matrix.Scale(metres, 4) @ obj.matrix_basis
    return loaded.objects[names.index(name)]


def _figure(name: str, collection: Collection) -> Object:
    size, belly, colour = _FIGURES[name]
    figure = reference_figure()
    flesh = belly * figure.weights @ [_FLESH.get(segment.split(".")[0], 0.0) for segment in SEGMENTS]
    vertices = figure.vertices + flesh[:, None] * igl.per_vertex_normals(figure.vertices, figure.triangles)
    armature = add_figure(replace(figure, vertices=vertices), plain_material(name, colour, roughness=0.6))
    armature.name, armature.scale = name, (size,) * 3
    for obj in (armature, *armature.children):
        bpy.context.scene.collection.objects.unlink(obj)
        collection.objects.link(obj)
    return armature


def _mesh(shape: Shape, collection: Collection) -> Object:
    vertices, corners = np.unique(shape.triangles.reshape(-1, 3), axis=0, return_inverse=True)
    faces = corners.reshape(-1, 3)
    obj = new_mesh_object(
        shape.name, vertices, faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)], collection
    )
    obj.data.shade_flat()
    return obj


def _area(shape: Shape, collection: Collection) -> Object:
    if np.ptp(shape.triangles, axis=(0, 1)).any():
        obj = _mesh(shape, collection)
    else:
        obj = bpy.data.objects.new(shape.name, None)
        obj.location = shape.triangles[0, 0]
        collection.objects.link(obj)
    obj.display_type, obj.hide_render, obj.show_in_front, obj.show_name = "WIRE", True, True, True
    return obj


def _vehicle(vehicle: Vehicle, fps: float, collection: Collection) -> Object:
    obj = _mesh(
        Shape(vehicle.name, prism(rectangle(0j, vehicle.sizes[0]), 0.15, _VEHICLE_HEIGHT)), collection
    )
    action, curves = new_action(vehicle.name, obj)
    channels = {
        ("location", 0): vehicle.centres.real,
        ("location", 1): vehicle.centres.imag,
        ("rotation_euler", 2): vehicle.headings,
    }
    for (path, axis), values in channels.items():
        set_points(curves.new(path, index=axis), 1 + vehicle.times * fps, values)
    assign(obj, action)
    return obj
