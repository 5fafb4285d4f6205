"""A contact sheet of one baked frame. It rearranges the open scene, so that is not to be saved afterwards.

Its rows are the armature alone, the simulated skin and the muscles. A humanoid's columns are `SHOTS`.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Vector

from rlmuscle.arrays import FloatArray
from rlmuscle.rig import NotHumanoid, sample_motion
from rlmuscle.skeleton import INDEX

from .anatomy_objects import activation_curves
from .baking import show_bake
from .meshes import baked_objects, skin_meshes
from .own_muscles import own_muscles
from .pictures import skin_points
from .rig_mapping import sample_rig
from .sampling import sample_animation
from .space import transform
from .view import show_muscles

LAYERS = ("armature alone", "simulated skin", "muscles")
SHOTS = {  # the joint in the middle (None: all), the segment that the camera turns with, and its direction
    "front": (None, "pelvis", (0.5, -1.0, 0.1)),
    "back": (None, "pelvis", (-0.5, 1.0, 0.1)),
    "shoulder": ("upper_arm.L", "thorax", (1.0, 0.8, 0.4)),
    "elbow": ("forearm.L", "upper_arm.L", (1.0, -0.2, 0.0)),
    "hip": ("thigh.L", "pelvis", (1.0, 0.8, 0.0)),
    "knee": ("shin.L", "thigh.L", (1.0, -0.4, 0.0)),
}
_CLOSE_UP = 0.36  # height of a close-up, over the length from head to ankle
_ASPECT = 0.8  # of a tile
_CLAY = (0.72, 0.56, 0.47)
_BACKDROP = (0.03, 0.033, 0.042)


class _View(NamedTuple):
    """In the world."""

    centre: Vector
    direction: Vector  # to the camera
    height: float


def baked_activity(armature: Object) -> dict[int, float]:
    """The sum of all activations on each baked frame; nothing without a bake."""
    curves = activation_curves(armature).values()
    if not curves:
        return {}
    first, last = np.median([curve.range() for curve in curves], axis=0)  # the user may have edited some
    frames = range(round(first), round(last) + 1)
    return {frame: sum(curve.evaluate(frame) for curve in curves) for frame in frames}


def render_sheet(armature: Object, frame: int, pixels: int, path: Path) -> None:
    """Write a PNG of tiles that are `pixels` high."""
    show_muscles(armature, False)
    views = _views(armature, frame)
    camera = _set_stage(armature, pixels)
    rows = []
    for layer in LAYERS:
        _show(armature, layer)
        tiles = []
        for shot, (centre, direction, height) in views.items():
            camera.location = centre + 5 * height * direction
            camera.rotation_euler = direction.to_track_quat("Z", "Y").to_euler()
            camera.data.ortho_scale = height
            camera.data.clip_start, camera.data.clip_end = height, 10 * height
            tiles.append(_render(f"{layer}: {shot}, frame {frame}"))
        rows.append(np.hstack(tiles))
    sheet = np.vstack(rows[::-1])  # Blender's images start at the bottom
    image = bpy.data.images.new("Sheet", sheet.shape[1], sheet.shape[0])
    image.pixels.foreach_set(sheet.ravel())
    image.save(filepath=str(path))


def _views(armature: Object, frame: int) -> dict[str, _View]:
    skin = skin_points(armature, frame)
    try:
        return dict(_humanoid_views(armature, frame, skin))
    except NotHumanoid:
        bpy.context.scene.frame_set(frame)  # the search left the bones at rest
        return dict(_creature_views(armature, frame, skin))


def _humanoid_views(armature: Object, frame: int, skin: FloatArray) -> Iterator[tuple[str, _View]]:
    sample, rig = sample_rig(armature)
    motion = sample_motion(rig, sample_animation(armature, sample.space, range(frame, frame + 1)))
    to_world = np.linalg.inv(sample.space.from_world)
    joints = transform(to_world, motion.position[0])
    turns = to_world[:3, :3] @ motion.rotation[0] @ rig.figure.skeleton.orientation
    line = joints[[INDEX[name] for name in ("head", "thigh.L", "shin.L", "foot.L")]]
    close = _CLOSE_UP * float(np.linalg.norm(np.diff(line, axis=0), axis=1).sum())
    for shot, (joint, segment, offset) in SHOTS.items():
        direction = Vector(turns[INDEX[segment]] @ offset).normalized()
        if joint == "forearm.L":  # either side of an arm may be turned to the body
            around = (skin - joints[INDEX[joint]]) / close
            direction = min(direction, -direction, key=partial(_in_the_way, around))
        yield (
            shot,
            _View(Vector(joints[INDEX[joint]]), direction, close) if joint else _whole(skin, direction),
        )


def _creature_views(armature: Object, frame: int, skin: FloatArray) -> Iterator[tuple[str, _View]]:
    """Both flanks, and the joints of the own muscles that work hardest."""
    length = np.linalg.eigh(np.cov(skin[:, :2].T))[1][:, -1]
    flanks = [Vector((sign * length[1], -sign * length[0], 0.15)).normalized() for sign in (1, -1)]
    yield from zip(("one side", "other side"), (_whole(skin, flank) for flank in flanks), strict=True)
    curves, bones = activation_curves(armature), armature.pose.bones
    muscles = [obj for obj in own_muscles(armature) if obj.name in curves and obj.rlmuscle.insertion in bones]
    for muscle in sorted(muscles, key=lambda obj: -curves[obj.name].evaluate(frame))[: len(SHOTS) - 2]:
        joint = armature.matrix_world @ bones[muscle.rlmuscle.insertion].head
        close = 2.2 * muscle.dimensions.length
        flank = max(flanks, key=(joint - Vector(skin.mean(axis=0))).dot)
        yield muscle.name, _View(joint, flank, close)


def _whole(skin: FloatArray, direction: Vector) -> _View:
    axes = np.array(direction.to_track_quat("Z", "Y").to_matrix())
    low, high = (skin @ axes).min(axis=0), (skin @ axes).max(axis=0)
    width, height = (high - low)[:2]
    return _View(Vector(axes @ (low + high) / 2), direction, 1.12 * float(max(height, width / _ASPECT)))


def _in_the_way(points: FloatArray, direction: Vector) -> int:
    """How many points, in close-up heights from a joint, hide it from a camera in that direction."""
    along = points @ np.array(direction)
    return int(((along > 0.2) & (np.square(points).sum(axis=1) - along**2 < 0.25**2)).sum())


def _set_stage(armature: Object, pixels: int) -> Object:
    """Leave only the character to render, in Workbench, and return the camera."""
    scene = bpy.context.scene
    for obj in set(scene.objects) - {*skin_meshes(armature), *baked_objects(armature)}:
        obj.hide_render = True
    scene.timeline_markers.clear()  # they may switch cameras
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    scene.camera.data.type, scene.camera.data.sensor_fit = "ORTHO", "VERTICAL"
    scene.world = bpy.data.worlds.new("World")
    scene.world.color = _BACKDROP
    scene.view_settings.view_transform, scene.display.render_aa = "Standard", "5"
    scene.view_settings.exposure = 0.6
    scene.display.shading.light, scene.display.shading.single_color = "STUDIO", _CLAY
    render = scene.render
    render.engine, render.resolution_percentage = "BLENDER_WORKBENCH", 100
    render.resolution_x, render.resolution_y = round(_ASPECT * pixels), pixels
    render.use_compositing = render.use_sequencer = render.use_border = render.film_transparent = False
    if hasattr(render.image_settings, "media_type"):  # from Blender 5.0
        render.image_settings.media_type = "IMAGE"
    render.image_settings.file_format, render.image_settings.color_depth = "PNG", "8"
    for name in dir(render):
        if name.startswith("use_stamp"):
            setattr(render, name, name in ("use_stamp", "use_stamp_note"))
    render.stamp_font_size = max(8, pixels // 30)
    return scene.camera


def _show(armature: Object, layer: str) -> None:
    show_bake(armature, layer != "armature alone")
    show_muscles(armature, layer == "muscles")
    bpy.context.scene.display.shading.color_type = "MATERIAL" if layer == "muscles" else "SINGLE"


def _render(caption: str) -> FloatArray:
    """(rows, columns, 4). Python can read a render only from a file."""
    bpy.context.scene.render.stamp_note_text = caption
    bpy.ops.render.render()
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "tile.png"))
        bpy.data.images["Render Result"].save_render(path)
        image = bpy.data.images.load(path)
        pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
        image.pixels.foreach_get(pixels.ravel())
        bpy.data.images.remove(image)
    return pixels
