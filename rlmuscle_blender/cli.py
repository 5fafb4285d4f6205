"""The `rlmuscle` command. Arguments are checked before bpy loads."""

import argparse
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NoReturn

from rlmuscle.errors import InputError
from rlmuscle.settings import ESTIMATED, Settings
from rlmuscle.wire import PLOT_AXES

from . import AUTO, LAST_FRAME, crowd_options, direction_options
from .console import quiet, stop_on_signals
from .engine import EngineError

REFUSED, FAILED, INTERRUPTED = 2, 1, 130
# Each adds a subparser whose default `run` is "module:function", which gets the options once bpy is up.
_MORE_COMMANDS: tuple[Callable[[Any], None], ...] = (crowd_options.add_commands,)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(REFUSED, f"{self.prog}: {message}. See {self.prog} --help.\n")


def _frames(text: str) -> range:
    first, _, last = text.partition(":")
    try:
        frames = range(int(first), int(last) + 1)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not FIRST:LAST, as in 1:120") from None
    if max(abs(int(first)), abs(int(last))) > LAST_FRAME:
        raise argparse.ArgumentTypeError(f"Blender's frames end at {LAST_FRAME}")
    return frames


def _number_within(low: float, high: float, *words: str) -> Callable[[str], float | str]:
    def number(text: str) -> float | str:
        if text in words:
            return text
        if not low <= float(text) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low:g} and {high:g}")
        return float(text)

    return number


def _add_cache(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cache",
        type=Path,
        metavar="FOLDER",
        help="Where stages are kept (default: RLMUSCLE_CACHE, or the user's)",
    )


def _add_settings(parser: argparse.ArgumentParser, saved: bool = False) -> None:
    """How a bake is stored can be chosen only where it is `saved` for its own sake."""
    _add_cache(parser)
    parser.add_argument("--no-cache", action="store_true", help="Neither reuse stages nor keep them")
    for setting in (s for s in fields(Settings) if saved or s.metadata.get("panel") != "bake"):
        about = setting.metadata
        words = [AUTO] if setting.name in ESTIMATED else []
        flag = f"--{setting.name.replace('_', '-')}"
        text = f"{about['help']} (default: {AUTO if words else setting.default})".removesuffix(" (default: )")
        if "choices" in about:
            parser.add_argument(flag, choices=list(about["choices"]), help=text)
        elif "range" not in about:
            parser.add_argument(flag, metavar=about["metavar"], help=text)
        else:
            low, high = about["range"]
            parser.add_argument(
                flag, type=_number_within(low, high, *words), metavar=f"{low:g}..{high:g}", help=text
            )


def _load(text: str) -> tuple[str, float]:
    name, _, mass = text.rpartition("=")
    with suppress(ValueError):
        if name:
            return name, float(mass)
    raise argparse.ArgumentTypeError(f"'{text}' is not BONE=KG, as in hand.R=10")


def _add_character(parser: argparse.ArgumentParser, saved: bool = False) -> None:
    parser.add_argument("character", type=Path, help="A .blend, .glb, .gltf, .vrm or .fbx file")
    parser.add_argument("--armature", metavar="NAME", help="Which character, in a file with several")
    parser.add_argument("--mapping", type=Path, metavar="PRESET.json", help="Use this rig mapping preset")
    parser.add_argument(
        "--frames",
        type=_frames,
        metavar="FIRST:LAST",
        help="Frames to bake (default: all). Write a negative start as --frames=-10:40",
    )
    parser.add_argument(
        "--load",
        action="append",
        default=[],
        type=_load,
        metavar="BONE=KG",
        help="Carry a mass on a bone or a body part such as hand.R, or hold an object. May be repeated",
    )
    parser.add_argument(
        "--contact",
        action="append",
        default=[],
        metavar="OBJECT",
        help="A seat, steps or a bar that the body may rest on or hold on to. May be repeated",
    )
    _add_settings(parser, saved)
    direction_options.add_options(parser)


def _pixels(text: str) -> int:
    if not (text.isdecimal() and 16 <= int(text) <= 4000):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number between 16 and 4000")
    return int(text)


def _add_pictures(parser: argparse.ArgumentParser, height: int) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("out"), metavar="FOLDER", help="(default: out)"
    )
    parser.add_argument(
        "--picture-height", type=_pixels, default=height, metavar="PIXELS", help=f"(default: {height})"
    )


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="rlmuscle", description="Muscle simulation for rigged characters.")
    top.add_argument("--version", action="version", version=version("rlmuscle"))
    commands = top.add_subparsers(dest="command", required=True)

    bake = commands.add_parser(
        "bake",
        help="Simulate a character and save it with the result",
        epilog="Settings stored in a .blend apply unless they are given here.",
    )
    _add_character(bake, saved=True)
    bake.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.blend", help="File to write")
    source = bake.add_mutually_exclusive_group()
    source.add_argument("--action", metavar="NAME", help="Play this action alone (default: whatever plays)")
    source.add_argument("--motion", type=Path, metavar="CLIP.bvh", help="Retarget this clip to a new action")
    bake.add_argument(
        "--activations", type=Path, metavar="OUT.csv", help="Also write each muscle's activation"
    )
    bake.add_argument("--report", type=Path, metavar="OUT.json", help="Also write sizes, timings and errors")
    bake.add_argument(
        "--export",
        action="append",
        default=[],
        type=Path,
        metavar="OUT.glb",
        help="Also write a .glb or .fbx. May be repeated",
    )
    bake.add_argument("--overwrite-input", action="store_true", help="Let the output replace the character")

    demo = commands.add_parser("demo", help="Build a figure, simulate it, and write a .blend and pictures")
    demo.add_argument(
        "--exercise",
        choices=["routine", "overhead-squat", "curl"],
        default="routine",
        help="A routine without weights (default), a squat under a barbell, or a dumbbell curl",
    )
    _add_settings(demo)
    _add_pictures(demo, 900)

    gallery = commands.add_parser(
        "gallery",
        help="Render armature alone, skin and muscles side by side, one sheet for each motion",
        epilog="A baked .blend is shown as it is, unless a motion, frames or any setting is given.",
    )
    _add_character(gallery)
    gallery.add_argument("--action", action="append", default=[], metavar="NAME", help="May be repeated")
    gallery.add_argument(
        "--motion", action="append", default=[], type=Path, metavar="CLIP.bvh", help="May be repeated"
    )
    gallery.add_argument("--frame", type=int, help="Frame to show (default: where the muscles work hardest)")
    _add_pictures(gallery, 500)

    plot = commands.add_parser("plot", help="Plot the activations of a baked file")
    plot.add_argument("baked", type=Path, metavar="BAKED.blend")
    plot.add_argument("--armature", metavar="NAME", help="Which character, in a file with several")
    plot.add_argument(
        "--muscles", metavar="NAMES", help="Names or parts of names, between commas (default: six of the leg)"
    )
    plot.add_argument(
        "--over",
        choices=list(PLOT_AXES),
        help="Every frame (default), or the mean stride against measured EMG",
    )
    plot.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT.png", help="A .png, .svg or .pdf file"
    )

    export = commands.add_parser(
        "export", help="Export a baked file with its animation, and check the result"
    )
    export.add_argument("baked", type=Path, metavar="BAKED.blend")
    export.add_argument("--armature", metavar="NAME", help="Which character, in a file with several")
    export.add_argument("--action", metavar="NAME", help="Which action's bake (default: the one that plays)")
    export.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT.glb", help="A .glb or .fbx file"
    )
    for command in (bake, export):
        command.add_argument("--export-anatomy", action="store_true", help="Export the muscles and bones too")

    cache = commands.add_parser("cache", help="Show the size of the engine's cache, or of a file's")
    cache.add_argument(
        "baked", type=Path, nargs="?", metavar="BAKED.blend", help="Show its PC2, Alembic or USD files"
    )
    cache.add_argument(
        "--clear", action="store_true", help="Delete the engine's cache, or the file's unused caches"
    )
    _add_cache(cache)

    for name, command in commands.choices.items():
        command.set_defaults(run=f"commands:{name}")
    commands.add_parser("doctor", help="Check the installation")
    for add_command in _MORE_COMMANDS:
        add_command(commands)
    return top


def _run(options: argparse.Namespace) -> int:
    if options.command == "doctor":
        from .doctor import examine

        return 0 if examine() else FAILED
    if find_spec("bpy") is None:
        raise InputError(
            "This command needs Blender's bpy module. Install rlmuscle with its [blender] extra, "
            "on Python 3.11 or 3.13."
        )
    with quiet():
        from . import addon

        run = resolve_name(f"{__package__}.{options.run}")

    addon.register()
    try:
        run(options)
    finally:
        addon.unregister()  # bpy 4.5 hangs at exit while classes are registered
    return 0


def main() -> int:
    options = parser().parse_args()
    stop_on_signals()
    try:
        return _run(options)
    except (InputError, EngineError, OSError) as error:
        print(f"rlmuscle: {error}", file=sys.stderr)
        return REFUSED if isinstance(error, InputError) else FAILED
    except KeyboardInterrupt:
        print("rlmuscle: cancelled; nothing was written.", file=sys.stderr)
        return INTERRUPTED
