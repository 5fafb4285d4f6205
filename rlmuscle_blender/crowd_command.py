"""`rlmuscle crowd`."""

import json
from argparse import Namespace
from pathlib import Path

import bpy

from rlmuscle.cache import default_folder
from rlmuscle.crowd.scene.description import person_name
from rlmuscle.crowd.scene.scene_file import read_scene
from rlmuscle.errors import InputError
from rlmuscle.files import staged

from .commands import save_blend, warn
from .console import quiet, run_steps
from .crowd import add_muscles, made_collection, simulate_crowd
from .crowd_export import export_crowd
from .crowd_people import people_in
from .crowd_sampling import marked
from .crowd_staging import stage_scene
from .loading import open_file
from .outputs import check_distinct
from .walk_command import walk_file

_OF_A_WALK = ("path", "through", "ground", "speed", "no_ease", "armature", "mapping")
_OF_A_CROWD = ("tracks", "export", "seed", "preview", "redo", "muscles", "quality")


def crowd(options: Namespace) -> None:
    of_walk, of_crowd = (
        [f"--{name.replace('_', '-')}" for name in names if _is_given(getattr(options, name))]
        for names in (_OF_A_WALK, _OF_A_CROWD)
    )
    is_toml = options.scene.suffix.lower() == ".toml"
    if of_walk and (of_crowd or is_toml):
        raise InputError(
            f"{of_walk[0]} is for one walk, and {[*of_crowd, options.scene][0]} for a crowd. Give one kind."
        )
    outputs = [path for path in (options.output, options.report, *options.tracks, *options.export) if path]
    if not outputs:
        raise InputError("Nothing would be written. Give -o OUT.blend, --tracks OUT.csv or --export OUT.glb.")
    if options.preview and (options.export or options.muscles):
        raise InputError("A preview has no bodies to export or to give muscles. Leave out --preview.")
    if options.muscles and not options.output:
        raise InputError("Muscles are kept in the .blend. Add -o OUT.blend.")
    if options.redo and options.tracks:
        raise InputError("Tracks come from a whole simulation. Leave out --redo or --tracks.")
    check_distinct([options.scene, *(read_scene(options.scene)[1] if is_toml else ())], outputs)
    if not of_walk:
        with quiet():
            (stage_scene if is_toml else open_file)(options.scene)
        if of_crowd or marked("START") or marked("GROUND"):
            return _simulate(options, outputs)
    if not options.output:
        raise InputError("A walk is kept in a .blend. Add -o OUT.blend.")
    return walk_file(options.scene, options.output, options.report, options)


def _is_given(value: object) -> bool:
    return value is not None and value is not False and value != []


def _simulate(options: Namespace, outputs: list[Path]) -> None:
    if options.seed is not None:
        bpy.context.scene.rlmuscle_crowd.seed = options.seed
    names = [
        person_name(start.name, index)
        for start in marked("START")
        for index in range(start.rlmuscle_crowd.count)
    ]
    if names and (unknown := set(options.muscles) - set(names)):
        raise InputError(
            f"The crowd has nobody called '{min(unknown)}'. The names go from '{names[0]}' to '{names[-1]}'."
        )
    with staged(outputs) as drafts:
        tracks, keep = [drafts[path] for path in options.tracks], bool(options.output or options.export)
        report = run_steps(simulate_crowd(options.preview, options.redo, tracks, keep))
        for path in options.export:
            with quiet():
                export_crowd(drafts[path])
        for name in options.muscles if options.quality else ():
            people_in(made_collection(False))[name].rlmuscle.quality = options.quality
        report["warnings"] += run_steps(add_muscles(options.muscles, default_folder(), options.output))
        if options.output:
            save_blend(drafts[options.output])
        if options.report:
            drafts[options.report].write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
    warn(report["warnings"])
    summary = f"{report['arrived']} of {report['people']} people arrived in {report['frames']} frames."
    print(f"{summary} Wrote {', '.join(map(str, outputs))}")
