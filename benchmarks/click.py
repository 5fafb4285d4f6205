"""One click on Simulate Muscles for `benchmarks.pipeline`, which gives the order as JSON."""

import json
import os
import sys
import time
from pathlib import Path

import bpy  # isort: skip (it makes bmesh importable)
import bmesh
import numpy as np
import psutil

import rlmuscle_blender
from rlmuscle import records
from rlmuscle.cache import Cache, default_folder
from rlmuscle.results import Chunk
from rlmuscle_blender import temporary
from rlmuscle_blender.clips import play_clip
from rlmuscle_blender.curves import action_curves
from rlmuscle_blender.loading import load_character
from rlmuscle_blender.recording import evaluated_points
from rlmuscle_blender.sampling import sample_character
from rlmuscle_blender.simulation import simulate
from rlmuscle_blender.space import transform, world_matrix
from rlmuscle_blender.steps import POLL_SECONDS, Status, finish

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def main(
    folder: str,
    first: int,
    frames: int,
    quality: str,
    emg_weight: float = 0.5,
    vertices: int = 0,
    inspect: bool = False,
) -> None:
    rlmuscle_blender.register()
    armature = load_character(_character(Path(folder, "in.blend")))
    body, settings = bpy.data.objects["Body"], armature.rlmuscle
    if vertices:
        _refine(body.data, vertices)
    settings.quality, settings.device, settings.emg_weight, settings.use_frame_range = (
        quality,
        "cpu",
        emg_weight,
        True,
    )
    settings.frame_start, settings.frame_end = first, first + frames - 1
    bpy.context.view_layer.update()

    started = time.perf_counter()
    steps: list[tuple[float, Status]] = [(started, Status("", 0.0))]
    outcome = finish(
        simulate(armature, default_folder()), lambda status: steps.append((time.perf_counter(), status))
    )
    steps.append((time.perf_counter(), Status("", 1.0)))
    waiting = np.array([status.waiting for _, status in steps])
    busy = np.diff([moment for moment, _ in steps]) - POLL_SECONDS * waiting[:-1]
    figures = {
        "seconds": steps[-1][0] - started,
        "first_progress_seconds": next(moment for moment, status in steps if status.fraction) - started,
        "longest_step_while_engine_works_ms": 1000 * busy[waiting[:-1] & waiting[1:]].max(),
        "longest_step_ms": 1000 * busy.max(),
        "vertices": len(body.data.vertices),
        "host_memory": psutil.Process().memory_info().rss,
        **{name: outcome.report[name] for name in ("frames", "tets")},
        **{f"{stage}_seconds": seconds for stage, seconds in outcome.report["seconds"].items()},
    }
    if inspect:
        figures |= (
            _sizes(Path(folder))
            | _playback(armature, range(first, first + frames))
            | _errors(armature, first)
        )
    Path(folder, "figures.json").write_text(json.dumps(figures), encoding="utf-8")


def _character(path: Path) -> Path:
    """Jumping jacks, twists and bends, played back and forth without end."""
    if not path.exists():
        armature = load_character(DATA / "characters" / "anny_lean_male_mixamo.glb")
        play_clip(armature, DATA / "motions" / "cmu_14_20.bvh")
        for curve in action_curves(armature.animation_data.action):
            curve.modifiers.new("CYCLES").mode_after = "MIRROR"
        for name, compress in ((path, False), (path.with_stem("in-compressed"), True)):
            bpy.ops.wm.save_as_mainfile(filepath=str(name), compress=compress)
    return path


def _refine(mesh: bpy.types.Mesh, vertices: int) -> None:
    fine = bmesh.new()
    fine.from_mesh(mesh)
    bmesh.ops.subdivide_edges(fine, edges=fine.edges, cuts=2, use_grid_fill=True)
    missing = vertices - len(fine.verts)
    bmesh.ops.poke(fine, faces=list(fine.faces)[:: len(fine.faces) // missing][:missing])
    fine.to_mesh(mesh)


def _sizes(folder: Path) -> dict[str, float]:
    figures = {"skin_keys": len(bpy.data.objects["Body"].data.shape_keys.key_blocks) - 1.0}
    for name, before, compress in (("added_mb", "in", False), ("added_compressed_mb", "in-compressed", True)):
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / "out.blend"), compress=compress, copy=True)
        figures[name] = (
            (folder / "out.blend").stat().st_size - (folder / f"{before}.blend").stat().st_size
        ) / 1e6
    return figures


def _playback(armature: bpy.types.Object, frames: range) -> dict[str, float]:
    """Blender's evaluation of each frame, without drawing."""
    figures = {}
    for view in ("SKIN", "MUSCLES"):
        armature.rlmuscle.view = view
        started = time.perf_counter()
        for frame in frames:
            bpy.context.scene.frame_set(frame)
        figures[f"{view.lower()}_playback_frames_per_second"] = len(frames) / (time.perf_counter() - started)
    return figures


def _errors(armature: bpy.types.Object, first: int) -> dict[str, float]:
    """How far any vertex that Blender shows, on any frame, lies from the simulation that the cache holds."""
    bpy.context.scene.frame_set(first)
    sample, body, muscles = (
        sample_character(armature),
        bpy.data.objects["Body"],
        bpy.data.objects["RLM_Muscles"],
    )
    worst = np.zeros(2)
    with temporary.setting(body.modifiers, "show_viewport", False):
        for path in Cache().folder.glob("flesh-*[0-9].zip"):
            chunk = records.read(path, Chunk)
            for frame, (skin, posed) in enumerate(
                zip(chunk.skin, chunk.muscles, strict=True), first + chunk.first
            ):
                bpy.context.scene.frame_set(frame)
                misses = (
                    transform(sample.parts[0].from_mesh, evaluated_points(body))
                    - sample.character.skin.vertices
                    - skin,
                    transform(sample.space.from_world @ world_matrix(muscles), evaluated_points(muscles))
                    - posed,
                )
                worst = np.maximum(worst, [np.linalg.norm(miss, axis=1).max() for miss in misses])
    return {"skin_error_mm": 1000 * worst[0], "muscles_error_mm": 1000 * worst[1]}


if __name__ == "__main__":
    try:
        main(**json.loads(sys.argv[1]))
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    os._exit(0)  # bpy may hang in an orderly exit
