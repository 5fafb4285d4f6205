"""Exports a baked character with its animation to glTF or FBX, and checks the file by importing it."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Modifier, Object

from rlmuscle import records, wire
from rlmuscle.arrays import FloatArray
from rlmuscle.basis import TOLERANCE
from rlmuscle.errors import InputError
from rlmuscle.files import staged

from . import PREFIX, second_blender, staleness, temporary
from .bakes import FRAMES_PROPERTY, ROLE_PROPERTY, Bake, playing_bakes
from .meshes import RESHAPING, skin_meshes
from .properties import chosen_frames
from .recording import deformed, evaluated_points
from .space import transform, world_matrix
from .steps import Status, Steps

SUFFIXES = {".glb": "glTF", ".fbx": "FBX"}
CHECKED_FRAMES = 25
REFUSED_ERROR = 0.01  # m
SOURCE = "character.blend"


@dataclass(frozen=True)
class Exported:
    error: float  # m, the furthest that an imported vertex lies from where Blender shows it
    warnings: list[str]


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot export to {path}. End its name with {' or '.join(SUFFIXES)}.")


def keeps_vertices(modifier: Modifier) -> bool:
    """Whether shape keys can stand for it."""
    return modifier.type in (*RESHAPING, "ARMATURE") or modifier.name.startswith(PREFIX)


def export(armature: Object, path: Path, anatomy: bool = False) -> Steps[Exported]:
    """The skin over the baked frames, and with `anatomy` the muscles and bones. The scene is not changed."""
    check_suffix(path)
    bake = next(iter(playing_bakes(armature)), None)
    if bake is None:
        raise InputError(
            f"'{armature.name}' has no bake for the action that plays. Simulate its muscles first."
        )
    if staleness.is_damaged(bake):
        raise InputError(f"A cache file of '{armature.name}' is missing or damaged. Simulate again.")
    warnings = [f"The bake is stale: its {what} changed." for what in staleness.changes(bake)]
    with staged([path]) as drafts, closing(second_blender.start("export_job")) as worker:
        with temporary.out_of_edit_mode():
            job = yield from _prepare(bake, anatomy, worker.folder / SOURCE, warnings)
        worker.submit(job | {"output": str(drafts[path])})
        yield from worker.steps()
        error = records.read(worker.folder / wire.OUTCOME, float)
        missed = f"Imported again, the export is up to {1000 * error:.1f} mm off"
        if not error <= REFUSED_ERROR:
            raise InputError(
                f"{missed}, so it was not written. Python drivers and simulations do not run in an export: "
                "bake the pose to keyframes."
            )
    warnings += [f"{missed}."] if error > TOLERANCE else []
    return Exported(error, warnings)


def _prepare(bake: Bake, anatomy: bool, source: Path, warnings: list[str]) -> Steps[dict[str, object]]:
    """Write the character to `source`, and note where its vertices are on some frames."""
    armature, scene, record = bake.armature, bpy.context.scene, bake.record()
    frames = range(*record[FRAMES_PROPERTY]) if record else chosen_frames(armature)
    checked = np.unique(np.linspace(frames[0], frames[-1], CHECKED_FRAMES).round().astype(int)).tolist()
    inner = [obj for obj in bake.objects() if obj.type == "MESH" and obj.get(ROLE_PROPERTY) != "tets"]
    meshes = [*skin_meshes(armature), *(inner if anatomy else ())]
    dropped = [m for obj in meshes for m in obj.modifiers if m.show_viewport and not keeps_vertices(m)]
    if names := sorted({m.name for m in dropped if m.type != "MASK"}):
        warnings.append(
            f"A mesh with shape keys is exported without what changes its vertices: {', '.join(names)}."
        )
    with ExitStack() as stack:
        stack.callback(bake.show, bake.is_shown())
        bake.show(True)
        second_blender.write_blocks(source, {armature, *meshes})
        stack.enter_context(temporary.at_frame(scene, frames[0]))
        stack.enter_context(deformed(meshes))
        stack.enter_context(temporary.setting(dropped, "show_viewport", False))
        shown: list[FloatArray] = []
        for frame in checked:
            yield Status("Reading the character", len(shown) / len(checked))
            scene.frame_set(frame)
            shown.append(np.vstack([transform(world_matrix(obj), evaluated_points(obj)) for obj in meshes]))
    action = bake.action()
    return {
        "armature": armature.name,
        "meshes": [obj.name for obj in meshes],
        "clip": action.name if action else armature.name,
        "scene": second_blender.SceneSettings.current(),
        "frames": frames,
        "shown": dict(zip(checked, shown, strict=True)),
    }
