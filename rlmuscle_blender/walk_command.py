"""`rlmuscle crowd` for a character that walks along a path."""

import json
from argparse import Namespace
from pathlib import Path

import bpy
from bpy.types import Object

from rlmuscle.errors import InputError
from rlmuscle.files import staged

from .commands import save_blend, warn
from .console import quiet, run_steps
from .curves import played_curves
from .loading import load_character
from .mapping_operators import load_preset
from .outputs import check_distinct
from .walking import walk


def walk_file(source: Path, output: Path, report_file: Path | None, options: Namespace) -> None:
    """`options` are those of `add_walk_arguments`."""
    if output.suffix != ".blend":
        raise InputError(f"The output {output} is a Blender file. End its name with .blend.")
    outputs = [path for path in (output, report_file) if path]
    check_distinct([path for path in (source, options.mapping) if path], outputs)
    with staged(outputs) as drafts:
        with quiet():
            armature = load_character(source, options.armature)
        if options.mapping:
            load_preset(armature, options.mapping)
        _choose_path(armature, options)
        ground = [obj for name in options.ground for obj in _named_ground(name)] if options.ground else None
        report = run_steps(walk(armature, ground))
        save_blend(drafts[output])
        if report_file:
            drafts[report_file].write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
    warn(report["warnings"])
    print(f"Keyed {report['frames']} frames in '{report['action']}'. Wrote {', '.join(map(str, outputs))}")


def new_path(points: list[tuple[float, ...]], name: str = "Path") -> Object:
    """A smooth curve through points, in the scene."""
    curve = bpy.data.objects.new(name, bpy.data.curves.new(name, "CURVE"))
    curve.data.dimensions = "3D"
    spline = curve.data.splines.new("BEZIER")
    spline.bezier_points.add(len(points) - 1)
    for point, place in zip(spline.bezier_points, points, strict=True):
        point.co, point.handle_left_type, point.handle_right_type = place, "AUTO", "AUTO"
    bpy.context.scene.collection.objects.link(curve)
    bpy.context.view_layer.update()
    return curve


def _choose_path(armature: Object, options: Namespace) -> None:
    stored = armature.rlmuscle_walk
    curves = {obj.name: obj for obj in bpy.context.scene.objects if obj.type == "CURVE"}
    if options.through:
        stored.path = new_path(options.through)
    elif options.path in curves:
        stored.path = curves[options.path]
    elif options.path or not stored.path:
        cause = (
            f"The scene has no curve '{options.path}'" if options.path else f"'{armature.name}' has no path"
        )
        choices = f"Choose one with --path: {', '.join(curves)}" if curves else "Give points with --through"
        raise InputError(f"{cause}. {choices}.")
    settings = stored.path.rlmuscle_walk
    settings.ease &= not options.no_ease
    if options.speed:
        for curve in (curve for held in played_curves(stored.path) for curve in held):
            curve.mute |= curve.data_path == settings.path_from_id("speed")
        settings.speed = options.speed


def _named_ground(name: str) -> list[Object]:
    if name in bpy.context.scene.objects:
        return [bpy.context.scene.objects[name]]
    if name in bpy.data.collections:
        return list(bpy.data.collections[name].all_objects)
    raise InputError(f"The scene has no object or collection '{name}' for the ground. Check the name.")
