"""Takes the engine's result to the character, by way of cache files if it is baked to those."""

from contextlib import closing
from pathlib import Path
from typing import cast

import bpy
from bpy.types import Object

from rlmuscle import records, wire
from rlmuscle.errors import InputError

from . import cache_files, second_blender, temporary
from .bakes import INPUTS_PROPERTY
from .baking import Simulated, bake_steps, record_steps
from .converting import SUFFIXES
from .curves import leading_action
from .staleness import character_digest
from .steps import Status, Steps


def deliver(
    uid: int, result: Simulated, inputs: dict[str, str], form: str, blend: Path | None = None
) -> Steps[Object]:
    """Bake on the armature of this `session_uid`, and return it. `inputs` is the sample's fingerprint."""
    stored = (yield from _store(uid, result, form, blend)) if form in wire.ON_DISK else None
    armature = yield from found_again(uid)
    with temporary.out_of_edit_mode():
        unchanged = character_digest(armature) == inputs["character"]
        bake = yield from bake_steps(armature, result, stored)
        if unchanged:  # but for any copy that now stands in for a mesh
            inputs = inputs | {"character": character_digest(armature)}
        cast(Object, bake.record())[INPUTS_PROPERTY] = inputs
    return armature


def found_again(uid: int) -> Steps[Object]:
    """The armature, after a wait in which the user may have done anything."""
    while bpy.context.mode.startswith("EDIT") and not bpy.app.background:
        yield Status("Ready to bake when you leave Edit Mode", 1.0, waiting=True)
    armature = next((obj for obj in bpy.context.scene.objects if obj.session_uid == uid), None)
    if armature is None:
        raise InputError("The character left the scene during the simulation, so nothing was baked.")
    return armature


def check_form(armature: Object, blend: Path | None) -> None:
    """Refuse a cache that could not be written, before any work is done."""
    form = armature.rlmuscle.bake_to
    if form not in wire.ON_DISK:
        return
    if form in SUFFIXES and not getattr(bpy.app.build_options, form):
        raise InputError(f"This Blender was built without {form.upper()}. Bake to PC2 instead.")
    with cache_files.draft_folder(cache_files.shot_folder(armature, blend)):
        pass


def _store(uid: int, result: Simulated, form: str, blend: Path | None) -> Steps[cache_files.Stored]:
    """Write the result's files into a new folder."""
    armature = yield from found_again(uid)
    shot, action = cache_files.shot_folder(armature, blend), leading_action(armature)
    name = f"{armature.name}-{action.name}" if action else armature.name
    with cache_files.draft_folder(shot) as draft, cache_files.draft_folder(shot) as scratch:
        with temporary.out_of_edit_mode():
            recording = yield from record_steps(armature, result, scratch)
        result.outcome.report["warnings"] += recording.warnings
        files, objects = [f"{mesh}.pc2" for mesh in recording.names], ()
        if form in SUFFIXES:
            files = [cache_files.plain_name(name) + SUFFIXES[form]]
            job = {"source": str(scratch), "output": str(draft / files[0]), "frames": result.frames}
            with closing(second_blender.start("converting")) as worker:
                worker.submit(job | vars(recording) | {"scene": second_blender.SceneSettings.current()})
                yield from worker.steps()
                objects = records.read(worker.folder / wire.OUTCOME, tuple)
        else:
            for file in files:
                (scratch / file).rename(draft / file)
        armature = yield from found_again(uid)
        folder = cache_files.publish(draft, shot, name)
    paths = tuple(cache_files.stored_path(armature, folder / file, blend) for file in files)
    return cache_files.Stored(folder, paths, objects)
