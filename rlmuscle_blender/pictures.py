"""A small studio around a baked character, and its pictures. Cycles needs no display."""

from collections.abc import Sequence
from pathlib import Path

import bpy
import numpy as np
from bpy.types import ID, Object
from mathutils import Vector

from rlmuscle.arrays import FloatArray

from .building import new_mesh_object
from .materials import plain_material
from .meshes import skin_meshes
from .space import read_vectors, transform, world_matrix
from .view import show_muscles

PICTURES = {"skin": False, "muscles": True}  # name: whether it shows the muscles
_ASPECT = 0.8  # width over height
_SAMPLES = 16
_VIEW_FROM = Vector((0.75, -1.0, 0.3))
_LENS = 85.0  # mm
_MARGIN = 1.12
_LIGHTS = (  # offset from the character (m), power (W), size (m), colour
    ((-2.0, -2.4, 2.2), 190.0, 1.2, (1.0, 0.95, 0.88)),
    ((3.0, -1.0, 0.3), 35.0, 3.0, (0.85, 0.92, 1.0)),
    ((1.4, 2.8, 1.4), 260.0, 1.2, (0.8, 0.9, 1.0)),
    ((-3.0, 1.0, 0.6), 110.0, 1.2, (1.0, 0.9, 0.8)),
)
_FLOOR = (0.03, 0.033, 0.042)
_BACKDROP = (0.022, 0.025, 0.033, 1.0)


def build_studio(armature: Object, pixels: int) -> None:
    """Add a floor, lights and a camera around the character, for pictures `pixels` high."""
    scene = bpy.context.scene
    points = skin_points(armature, scene.frame_current)
    centre = Vector((points.min(axis=0) + points.max(axis=0)) / 2)
    corners = 100.0 * np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
    floor = new_mesh_object("Floor", corners, np.arange(4)[None], scene.collection)
    floor.data.materials.append(plain_material("Floor", _FLOOR, roughness=1.0))
    floor.display_type, floor.hide_select = "BOUNDS", True
    scene.camera = _aim(bpy.data.cameras.new("Camera"), _VIEW_FROM, centre)
    for offset, power, size, colour in _LIGHTS:
        light = bpy.data.lights.new("Light", "AREA")
        light.energy, light.size, light.color = power, size, colour
        _aim(light, Vector(offset), centre)
    scene.world = bpy.data.worlds.new("World")
    if scene.world.node_tree is None:
        scene.world.use_nodes = True
    background = next(node for node in scene.world.node_tree.nodes if node.type == "BACKGROUND")
    background.inputs["Color"].default_value = _BACKDROP
    scene.view_settings.view_transform = "Khronos PBR Neutral"
    scene.render.engine, scene.cycles.samples, scene.cycles.max_bounces = "CYCLES", _SAMPLES, 3
    scene.render.resolution_x, scene.render.resolution_y = round(_ASPECT * pixels), pixels
    for area in bpy.context.window_manager.windows[0].screen.areas:
        if area.type == "VIEW_3D":
            area.spaces.active.region_3d.view_perspective = "CAMERA"


def fit_camera(armature: Object, frames: range) -> None:
    """Move the camera so that it sees the character and its props on all of these frames."""
    camera, props = bpy.context.scene.camera, [load.prop for load in armature.rlmuscle.loads if load.prop]
    points = np.concatenate([skin_points(armature, frame, props) for frame in frames])
    camera.data.lens = _LENS * _MARGIN
    camera.location, _ = camera.camera_fit_coords(bpy.context.evaluated_depsgraph_get(), points.ravel())
    camera.data.lens = _LENS


def render_pictures(armature: Object, paths: list[Path]) -> None:
    """Render the current frame once for each of `PICTURES`. The last one's view stays."""
    for path, muscles in zip(paths, PICTURES.values(), strict=True):
        show_muscles(armature, muscles)
        bpy.ops.render.render()
        bpy.data.images["Render Result"].save_render(str(path))


def skin_points(armature: Object, frame: int, others: Sequence[Object] = ()) -> FloatArray:
    """(vertices, 3) of the skin and any other meshes, in the world."""
    bpy.context.scene.frame_set(frame)
    posed = [
        obj.evaluated_get(bpy.context.evaluated_depsgraph_get()) for obj in (*skin_meshes(armature), *others)
    ]
    return np.concatenate(
        [transform(world_matrix(obj), read_vectors(obj.data.vertices, "co")) for obj in posed]
    )


def _aim(data: ID, offset: Vector, target: Vector) -> Object:
    obj = bpy.data.objects.new(data.name, data)
    obj.location, obj.rotation_euler = target + offset, offset.to_track_quat("Z", "Y").to_euler()
    bpy.context.scene.collection.objects.link(obj)
    return obj
