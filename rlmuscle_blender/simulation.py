"""One run of Simulate Muscles, from sampling to baking. The button and the command line both use it."""

import time
from contextlib import closing
from pathlib import Path

import bpy
from bpy.types import Object

from rlmuscle import records, wire
from rlmuscle.errors import InputError

from . import directing, linking, staleness, temporary
from .baking import Simulated, action_uid, check_format
from .delivery import check_form, deliver
from .engine import Worker
from .preferences import engine_python
from .properties import chosen_frames, engine_settings, show_estimates
from .rig_mapping import corrections, show_mapping
from .sampling import Sample, animation_steps, check_size, is_at_rest, sample_character
from .steps import Status, Steps
from .surroundings import scene_steps


def simulate(armature: Object, cache: Path | None = None, blend: Path | None = None) -> Steps[wire.Outcome]:
    """Sample a character, wait for the engine, and bake. If that fails or is cancelled, nothing has changed.

    The engine keeps its stages in the folder `cache`, if there is one. Disk caches are named after `blend`,
    and lie relative to it; by default, that is the open file.
    """
    started, armature = time.perf_counter(), linking.editable(armature)
    frames, form, uid = chosen_frames(armature), armature.rlmuscle.bake_to, armature.session_uid
    check_format(armature)
    check_size(armature, frames)
    check_form(armature, blend)
    with closing(Worker(None, engine_python(), bpy.app.tempdir)) as worker:
        with temporary.out_of_edit_mode():
            inputs, action = staleness.fingerprint(armature), action_uid(armature)
            sample, job = yield from _sample(armature, frames, cache)
        worker.submit(job)
        sampling = time.perf_counter() - started
        yield from worker.steps()

        started, outcome = time.perf_counter(), records.read(worker.folder / wire.OUTCOME, wire.Outcome)
        outcome.report["warnings"][:0] = sample.warnings
        paths = [worker.folder / wire.window_file(index) for index in range(outcome.windows)]
        windows = (records.read(path, wire.Window) for path in paths)
        result = Simulated(sample, frames, outcome, windows, action, job.settings.source == "curves")
        armature = yield from deliver(uid, result, inputs, form, blend)
    show_estimates(armature, outcome.report)
    show_mapping(armature, outcome.report["mapping"])
    directing.after_bake(armature)
    outcome.report["seconds"] |= {"sample": sampling, "bake": time.perf_counter() - started}
    return outcome


def _sample(armature: Object, frames: range, cache: Path | None) -> Steps[tuple[Sample, wire.Job]]:
    yield Status("Reading the character", 0.0)
    with temporary.at_frame(bpy.context.scene, frames[0]):
        sample = sample_character(armature, any_size=not armature.rlmuscle.auto_height)
        animation = yield from animation_steps(armature, sample.space, frames)
        scene = yield from scene_steps(armature, sample.space, frames)
        direction = yield from directing.direction_steps(armature, sample, frames)
    if not armature.rlmuscle.use_frame_range and is_at_rest(animation):
        raise InputError(
            f"'{armature.name}' does not move in frames {frames[0]} to {frames[-1]}. Give it "
            "an action or a --motion clip, or set a frame range to simulate the still pose."
        )
    return sample, wire.Job(
        sample.character,
        animation,
        engine_settings(armature),
        tuple(part.vertices for part in sample.parts),
        corrections(armature),
        scene,
        direction,
        cache=str(cache.absolute()) if cache else None,
    )
