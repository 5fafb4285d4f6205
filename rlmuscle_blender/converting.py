"""A second Blender's job: turns a `recording.Recording` into one Alembic or USD file."""

from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np

from rlmuscle import records, wire

from .cache_files import Stored
from .curves import assign, new_action
from .keying import key_placements
from .loading import new_file
from .recording import MESHES, add_players, evaluated_points
from .second_blender import SceneSettings

SUFFIXES = {"alembic": ".abc", "usd": ".usdc"}
_ROUNDING = 1e-5  # of a mesh's size


def run(folder: Path, tell: Callable[[str, float], None]) -> None:
    job = records.read(folder / wire.JOB, dict)
    source, output, frames, names = Path(job["source"]), Path(job["output"]), job["frames"], job["names"]
    new_file()
    scene = bpy.context.scene
    SceneSettings(*job["scene"]).apply(frames)
    with bpy.data.libraries.load(str(source / MESHES)) as (_, loaded):
        loaded.meshes = list(job["meshes"])
    bpy.data.batch_remove(bpy.data.objects)  # any that came along with the materials
    meshes = [bpy.data.objects.new(name, mesh) for name, mesh in zip(names, loaded.meshes, strict=True)]
    for obj, name, placements in zip(meshes, names, job["placements"], strict=True):
        obj.shape_key_clear()
        obj.data.name = f"{name}_mesh"
        scene.collection.objects.link(obj)
        action, curves = new_action(name, obj)
        key_placements(obj, curves, frames[0], placements)
        assign(obj, action)
    add_players(
        meshes, Stored(source, tuple(str(source / f"{name}.pc2") for name in names)), frames[0], "PC2"
    )
    scene.frame_set(frames[-1])
    last = list(map(evaluated_points, meshes))

    def progress(*_: object) -> None:
        tell("Writing the cache", (scene.frame_current - frames[0]) / len(frames))

    bpy.app.handlers.frame_change_post.append(progress)
    root = _export(output, frames)
    bpy.app.handlers.frame_change_post.remove(progress)

    # The exporters do not all report a full disk, so the file is played before it is trusted.
    paths = tuple(f"{root}/{obj.name}/{obj.data.name}" for obj in meshes)
    for obj in meshes:
        obj.modifiers.clear()
    add_players(meshes, Stored(output.parent, (str(output),), paths), frames[0], "Archive")
    scene.frame_set(frames[-1])
    for obj, points in zip(meshes, last, strict=True):
        if not np.allclose(
            evaluated_points(obj), points, rtol=0, atol=_ROUNDING * np.abs(points).max(initial=0)
        ):
            raise OSError(f"{output.name} does not hold '{obj.name}' as it was written")
    records.write(folder / wire.OUTCOME, paths)


def _export(output: Path, frames: range) -> str:
    """Returns the path of the objects' parent."""
    if output.suffix == SUFFIXES["alembic"]:
        bpy.ops.wm.alembic_export(
            filepath=str(output), start=frames[0], end=frames[-1], normals=False, orcos=False, face_sets=True
        )
        return ""
    bpy.ops.wm.usd_export(
        filepath=str(output),
        export_animation=True,
        export_normals=False,
        export_materials=False,
        root_prim_path="/root",
    )
    return "/root"
