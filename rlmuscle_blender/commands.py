"""`rlmuscle bake`, `export`, `cache`, `demo`, `gallery` and `plot`."""

import math
import re
import sys
import time
from argparse import Namespace
from dataclasses import fields
from pathlib import Path

import bpy
from bpy.types import Object

from rlmuscle.cache import Cache, default_folder, size_text
from rlmuscle.errors import InputError
from rlmuscle.files import staged
from rlmuscle.settings import ESTIMATED, Settings
from rlmuscle.skeleton import SEGMENTS
from rlmuscle.wire import Outcome

from . import AUTO, cache_files, directing, direction_options, exporting
from .bakes import bakes_of, follow_action
from .console import quiet, run_steps
from .curves import play_action
from .loading import load_character
from .mapping_operators import load_preset
from .outputs import check_distinct, write_activations, write_report
from .plotting import save_plot
from .properties import automatic, chosen_frames
from .simulation import simulate
from .staleness import is_damaged
from .surroundings import add_load, remove_load


def bake(options: Namespace) -> None:
    if options.output.suffix != ".blend":
        raise InputError(
            f"The output {options.output} is a Blender file. End its name with .blend, or use --export."
        )
    for path in options.export:
        exporting.check_suffix(path)
    outputs = [
        path for path in (options.output, options.activations, options.report, *options.export) if path
    ]
    in_place = options.overwrite_input and options.output.resolve() == options.character.resolve()
    inputs = (None if in_place else options.character, options.motion, options.mapping)
    check_distinct([path for path in inputs if path], outputs)
    with staged(outputs) as drafts:
        started = time.perf_counter()
        armature = _load(options)
        warnings = _choose_animation(armature, options, options.motion or options.action)
        loading = time.perf_counter() - started
        outcome = _simulate(armature, options, warnings, options.output)
        started = time.perf_counter()
        save_blend(drafts[options.output])
        outcome.report["seconds"] |= {"load": loading, "save": time.perf_counter() - started}
        if options.activations:
            write_activations(drafts[options.activations], chosen_frames(armature), outcome)
        if options.export:
            name = armature.name
            with quiet():  # only the saved file is sure to find its caches
                armature = load_character(drafts[options.output], name)
            exports = [
                run_steps(exporting.export(armature, drafts[path], options.export_anatomy))
                for path in options.export
            ]
            outcome.report["export_error_mm"] = 1000 * max(exported.error for exported in exports)
            outcome.report["warnings"] += dict.fromkeys(
                text for exported in exports for text in exported.warnings
            )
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
            armature = build_figure(options.exercise)
        _frame_scene(armature)
        _apply_settings(armature, options)
        outcome = _simulate(armature, options, [])
        print("Rendering the pictures...")
        with quiet():
            frames, busiest = chosen_frames(armature), int(outcome.activations.sum(axis=1).argmax())
            build_studio(armature, options.picture_height)
            fit_camera(armature, frames[busiest : busiest + 1])
            render_pictures(armature, [drafts[path] for path in pictures])
            fit_camera(armature, frames[::8])
            _frame_scene(armature)
        save_blend(drafts[blend])
    _summarise(outcome, [blend, *pictures])


def gallery(options: Namespace) -> None:
    from .gallery import baked_activity, render_sheet

    motions = [*options.action, *options.motion] or [None]
    sheets = [options.output / _sheet_name(options.character, motion) for motion in motions]
    check_distinct([], sheets)
    for motion in motions:  # a mistyped name is refused before any work
        _choose_animation(_load(options), options, motion)
    changed = (
        options.frames is not None
        or options.mapping
        or options.load
        or options.contact
        or _given_settings(options)
        or direction_options.directs(options)
    )
    options.output.mkdir(parents=True, exist_ok=True)
    with staged(sheets) as drafts:
        for motion, sheet in zip(motions, sheets, strict=True):
            armature = _load(options)
            if changed or motion is not None or not baked_activity(armature):
                warn(
                    _simulate(armature, options, _choose_animation(armature, options, motion)).report[
                        "warnings"
                    ]
                )
            activity = baked_activity(armature)
            frame = max(activity, key=activity.__getitem__) if options.frame is None else options.frame
            if frame not in activity:
                raise InputError(
                    f"Frame {frame} is not baked. Choose from {min(activity)} to {max(activity)}."
                )
            print(f"Rendering {sheet.stem}, frame {frame}...")
            with quiet():
                render_sheet(armature, frame, options.picture_height, drafts[sheet])
    print(f"Wrote {', '.join(map(str, sheets))}")


def plot(options: Namespace) -> None:
    with quiet():
        armature = load_character(options.baked, options.armature)
    if options.muscles is not None:
        armature.rlmuscle.plot_muscles = options.muscles
    if options.over:
        armature.rlmuscle.plot_over = options.over
    save_plot(armature, options.output)
    print(f"Wrote {options.output}")


def export(options: Namespace) -> None:
    exporting.check_suffix(options.output)
    check_distinct([options.baked], [options.output])
    with quiet():
        armature = load_character(options.baked, options.armature)
    if options.action:
        play_action(armature, options.action)
        follow_action(armature)
    exported = run_steps(exporting.export(armature, options.output, options.export_anatomy))
    warn(exported.warnings)
    print(f"Wrote {options.output}. Imported again, it is within {1000 * exported.error:.2f} mm.")


def cache(options: Namespace) -> None:
    if options.baked is None:
        stages = Cache(options.cache)
        if options.clear:
            stages.clear()
        print(f"{size_text(stages.size())} in {stages.folder}")
        return
    with quiet():
        armature = load_character(options.baked, None)
    if options.clear:
        cache_files.delete_unused(armature)
    for state, folders in zip(("in use", "unused"), cache_files.folders(armature), strict=True):
        print(f"{size_text(cache_files.size(folders))} {state}", *sorted(folders), sep="\n  ")
    warn(
        ["A cache file is missing or damaged. Bake again." for bake in bakes_of(armature) if is_damaged(bake)]
    )


def _sheet_name(character: Path, motion: str | Path | None) -> str:
    name = motion.stem if isinstance(motion, Path) else re.sub(r"[^\w-]", "_", motion or "gallery")
    return f"{character.stem}-{name}.png"


def _load(options: Namespace) -> Object:
    with quiet():
        armature = load_character(options.character, options.armature)
    _apply_settings(armature, options)
    if options.mapping:
        load_preset(armature, options.mapping)
    if options.contact:
        _replace_supports(armature, options.contact)
    return armature


def _replace_supports(armature: Object, names: list[str]) -> None:
    objects = dict(bpy.context.scene.objects.items())
    armature.rlmuscle.supports.clear()
    for name in names:
        if name not in objects:
            raise InputError(f"The scene has no object {name!r}. Choose from: {', '.join(objects)}.")
        armature.rlmuscle.supports.add().object = objects[name]


def _replace_loads(armature: Object, loads: list[tuple[str, float]]) -> None:
    """A name is a bone's, else a body part's, else an object's."""
    while armature.rlmuscle.loads:
        remove_load(armature, 0)
    objects = dict(bpy.context.scene.objects.items())
    for name, mass in loads:
        if not 0.0 <= mass < math.inf:  # Blender would store these as other numbers
            raise InputError(f"The load on '{name}' is {mass:g} kg. Give a mass of 0 or more.")
        if name in objects and name not in (*armature.data.bones.keys(), *SEGMENTS):
            add_load(armature, mass, prop=objects[name])
        else:
            add_load(armature, mass, bone=name)


def _given_settings(options: Namespace) -> dict[str, object]:
    values = {setting.name: getattr(options, setting.name, None) for setting in fields(Settings)}
    return {name: value for name, value in values.items() if value is not None}


def _apply_settings(armature: Object, options: Namespace) -> None:
    for name, value in _given_settings(options).items():
        if name in ESTIMATED and value == AUTO:
            setattr(armature.rlmuscle, automatic(name), True)
        else:
            setattr(armature.rlmuscle, name, value)


def _choose_animation(armature: Object, options: Namespace, motion: str | Path | None) -> list[str]:
    """Play an action, a clip or whatever plays, over the frames asked for. Returns any warnings."""
    warnings = []
    if isinstance(motion, str):
        play_action(armature, motion)
    elif motion:
        from .clips import play_clip

        warnings = play_clip(armature, motion)
    if options.load:  # only now, as the chosen action may key the loads that these replace
        _replace_loads(armature, options.load)
    directing.apply_options(armature, options)
    stored = armature.rlmuscle
    if options.frames is not None:
        stored.use_frame_range = True
        stored.frame_start, stored.frame_end = options.frames.start, options.frames.stop - 1
    elif motion:
        stored.use_frame_range = False
    if motion or options.character.suffix.lower() != ".blend":
        _frame_scene(armature)
    return warnings


def _frame_scene(armature: Object) -> None:
    """Open the saved file on the simulated frames, with the character active."""
    scene, frames = bpy.context.scene, chosen_frames(armature)
    scene.frame_start, scene.frame_end = frames.start, frames.stop - 1
    scene.frame_set(frames.start)
    if armature.visible_get():
        bpy.context.view_layer.objects.active = armature


def _simulate(
    armature: Object, options: Namespace, warnings: list[str], blend: Path | None = None
) -> Outcome:
    """Without a `blend` to be saved, the bake is only for pictures."""
    if blend is None:
        armature.rlmuscle.bake_to = "compact"
    cache = None if options.no_cache else options.cache or default_folder()
    outcome = run_steps(simulate(armature, cache, blend))
    outcome.report["warnings"] = [*warnings, *outcome.report["warnings"]]
    return outcome


def save_blend(path: Path) -> None:
    try:
        with quiet():
            bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=True)
    except RuntimeError as error:
        raise OSError(f"Blender could not save in {path.parent}. {str(error).strip()}") from error


def warn(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


def _summarise(outcome: Outcome, outputs: list[Path]) -> None:
    warn(outcome.report["warnings"])
    frames, muscles = outcome.activations.shape
    print(f"Baked {muscles} muscles over {frames} frames. Wrote {', '.join(map(str, outputs))}")
