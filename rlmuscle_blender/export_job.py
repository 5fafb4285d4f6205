"""A second Blender's job for `exporting`: exports the character, imports the file, and measures it."""

from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object
from mathutils.kdtree import KDTree

from rlmuscle import records, wire
from rlmuscle.arrays import FloatArray
from rlmuscle.basis import TOLERANCE
from rlmuscle.errors import InputError

from .exporting import SOURCE
from .loading import new_file
from .plain_skinning import make_plain
from .recording import evaluated_points
from .second_blender import SceneSettings
from .space import transform, world_matrix


def run(folder: Path, tell: Callable[[str, float], None]) -> None:
    job = records.read(folder / wire.JOB, dict)
    output, frames, settings = Path(job["output"]), job["frames"], SceneSettings(*job["scene"])
    bpy.ops.wm.open_mainfile(filepath=str(folder / SOURCE), use_scripts=False)
    settings.apply(frames)
    scene = bpy.context.scene
    scene.name = job["clip"]  # both exporters name the animation after it
    for obj in set(bpy.data.objects) - set(scene.objects):
        scene.collection.objects.link(obj)
    named = {obj.name: obj for obj in sorted(bpy.data.objects, key=lambda obj: not obj.library)}
    armature, meshes = named[job["armature"]], [named[name] for name in job["meshes"]]
    chosen = make_plain(armature, meshes, frames, settings.metres, lambda done: tell("Preparing", 0.3 * done))
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in chosen)
    tell("Exporting", 0.3)
    write, read = _FORMATS[output.suffix.lower()]
    write(str(output))

    tell("Checking the file", 0.7)
    new_file()
    settings.apply(frames)
    read(str(output))
    if sum(obj.type == "MESH" for obj in bpy.context.scene.objects) < len(meshes):
        raise InputError(f"Blender left a mesh out of the {output.suffix} file. Try the other format.")
    start = min((action.frame_range[0] for action in bpy.data.actions), default=0)
    shown = {round(start) + frame - frames[0]: points for frame, points in job["shown"].items()}
    records.write(folder / wire.OUTCOME, settings.metres * _furthest(shown, TOLERANCE / settings.metres))


def write_gltf(path: str) -> None:
    bpy.ops.export_scene.gltf(
        filepath=path,
        use_selection=True,
        export_animation_mode="SCENE",
        export_anim_scene_split_object=False,
        export_anim_slide_to_zero=True,
        export_all_influences=True,
    )


def _write_fbx(path: str) -> None:
    bpy.ops.export_scene.fbx(
        filepath=path,
        use_selection=True,
        use_mesh_modifiers=False,
        add_leaf_bones=False,
        bake_anim_use_nla_strips=False,
        bake_anim_use_all_actions=False,
        bake_anim_simplify_factor=0.0,
        path_mode="COPY",
        embed_textures=True,
    )


_FORMATS: dict[str, tuple[Callable[[str], None], Callable[[str], object]]] = {
    ".glb": (write_gltf, lambda path: bpy.ops.import_scene.gltf(filepath=path, disable_bone_shape=True)),
    ".fbx": (_write_fbx, lambda path: bpy.ops.import_scene.fbx(filepath=path, ignore_leaf_bones=False)),
}


def _furthest(shown: dict[int, FloatArray], tolerance: float) -> float:
    """How far the scene's vertices lie from the points that each frame should show.

    Exporters split and reorder vertices, so each follows its nearest point until that strays.
    """
    meshes: list[Object] = [obj for obj in bpy.context.scene.objects if obj.type == "MESH"]
    furthest, twins = 0.0, np.zeros(sum(len(obj.data.vertices) for obj in meshes), int)
    for frame, points in shown.items():
        bpy.context.scene.frame_set(frame)
        found = np.vstack([transform(world_matrix(obj), evaluated_points(obj)) for obj in meshes])
        strayed = np.flatnonzero(np.linalg.norm(found - points[twins], axis=1) > 0.5 * tolerance)
        if len(strayed):
            tree = KDTree(len(points))
            for index, point in enumerate(points.tolist()):
                tree.insert(point, index)
            tree.balance()
            twins[strayed] = [tree.find(point)[1] for point in found[strayed].tolist()]
        furthest = max(furthest, float(np.linalg.norm(found - points[twins], axis=1).max()))
    return furthest
