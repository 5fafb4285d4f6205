"""`rlmuscle bake` and `rlmuscle demo`."""

import sys
import time
from argparse import Namespace
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import bpy
from bpy.types import Object

from rlmuscle.errors import InputError
from rlmuscle.settings import Settings
from rlmuscle.wire import Outcome

from .console import progress_bar, quiet
from .curves import play_action
from .loading import load_character
from .outputs import check_distinct, staged, write_activations, write_report
from .properties import chosen_frames
from .simulation import Simulation


def bake(options: Namespace) -> None:
    if options.output.suffix != ".blend":
        raise InputError(f"The output {options.output} is a Blender file. End its name with .blend.")
    outputs = [path for path in (options.output, options.activations, options.report) if path]
    in_place = options.overwrite_input and options.output.resolve() == options.character.resolve()
    check_distinct(
        [path for path in (None if in_place else options.character, options.motion) if path], outputs
    )
    with staged(outputs) as drafts:
        started = time.perf_counter()
        with quiet():
            armature = load_character(options.character, options.armature)
        warnings = _choose_animation(armature, options)
        loading = time.perf_counter() - started
        outcome = _simulate(armature, options, warnings)
        started = time.perf_counter()
        _save(drafts[options.output])
        outcome.report["seconds"] |= {"load": loading, "save": time.perf_counter() - started}
        if options.activations:
            write_activations(drafts[options.activations], chosen_frames(armature), outcome)
        if options.report:
            write_report(drafts[options.report], outcome)
    _summarise(outcome, outputs)


def demo(options: Namespace) -> None:
    from .demo_figure import build_figure
    from .pictures import PICTURES, build_studio, fit_camera, render_pictures

    options.output.mkdir(parents=True, exist_ok=True)
    blend, pictures = options.output / "demo.blend", [options.output / f"{name}.png" for name in PICTURES]
    with staged([blend, *pictures]) as drafts:
        with quiet():
            armature = build_figure()
        _frame_scene(armature)
        outcome = _simulate(armature, options, [])
        print("Rendering the pictures...")
        with quiet():
            frames, busiest = chosen_frames(armature), int(outcome.activations.sum(axis=1).argmax())
            build_studio(armature, options.picture_height)
            fit_camera(armature, frames[busiest : busiest + 1])
            render_pictures(armature, [drafts[path] for path in pictures])
            fit_camera(armature, frames[::8])
            _frame_scene(armature)
        _save(drafts[blend])
    _summarise(outcome, [blend, *pictures])


def _choose_animation(armature: Object, options: Namespace) -> list[str]:
    """Play what the options ask for, and return any warnings."""
    warnings = []
    if options.action is not None:
        play_action(armature, options.action)
    elif options.motion:
        from .clips import play_clip

        warnings = play_clip(armature, options.motion)
    stored, replaced = armature.rlmuscle, options.action or options.motion
    if options.frames is not None:
        stored.use_frame_range = True
        stored.frame_start, stored.frame_end = options.frames.start, options.frames.stop - 1
    elif replaced:
        stored.use_frame_range = False
    if replaced or options.character.suffix.lower() != ".blend":
        _frame_scene(armature)
    return warnings


def _frame_scene(armature: Object) -> None:
    """Open the saved file on the simulated frames, with the character active."""
    scene, frames = bpy.context.scene, chosen_frames(armature)
    scene.frame_start, scene.frame_end = frames.start, frames.stop - 1
    scene.frame_set(frames.start)
    if armature.visible_get():
        bpy.context.view_layer.objects.active = armature


def _simulate(armature: Object, options: Namespace, warnings: list[str]) -> Outcome:
    for setting in fields(Settings):
        if (value := getattr(options, setting.name)) is not None:
            setattr(armature.rlmuscle, setting.name, value)
    with quiet():
        simulation = Simulation(armature)
    with closing(simulation), progress_bar() as progress:
        simulation.wait(progress)
        progress("Baking", 1.0)
        with quiet():
            outcome = simulation.bake()
    outcome.report["warnings"] = [*warnings, *outcome.report["warnings"]]
    return outcome


def _save(path: Path) -> None:
    try:
        with quiet():
            bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=False)
    except RuntimeError as error:
        raise OSError(f"Blender could not save in {path.parent}. {str(error).strip()}") from error


def _summarise(outcome: Outcome, outputs: list[Path]) -> None:
    for warning in outcome.report["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)
    frames, muscles = outcome.activations.shape
    print(f"Baked {muscles} muscles over {frames} frames. Wrote {', '.join(map(str, outputs))}")
