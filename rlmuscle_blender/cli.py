"""The `rlmuscle` command. Arguments are checked before bpy loads."""

import argparse
import signal
import sys
from collections.abc import Callable
from dataclasses import fields
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from rlmuscle.errors import InputError
from rlmuscle.settings import Settings

from . import LAST_FRAME
from .console import quiet
from .engine import EngineError

REFUSED, FAILED, INTERRUPTED = 2, 1, 130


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


def _number_within(low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= float(text) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low:g} and {high:g}")
        return float(text)

    return number


def _add_settings(parser: argparse.ArgumentParser) -> None:
    for setting in fields(Settings):
        about = setting.metadata
        flag, text = f"--{setting.name.replace('_', '-')}", f"{about['help']} (default: {setting.default})"
        if "choices" in about:
            parser.add_argument(flag, choices=list(about["choices"]), help=text)
        else:
            low, high = about["range"]
            parser.add_argument(flag, type=_number_within(low, high), metavar=f"{low:g}..{high:g}", help=text)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="rlmuscle", description="Muscle simulation for rigged characters.")
    parser.add_argument("--version", action="version", version=version("rlmuscle"))
    commands = parser.add_subparsers(dest="command", required=True)

    bake = commands.add_parser(
        "bake",
        help="Simulate a character and save it with the result",
        epilog="Settings stored in a .blend apply unless they are given here.",
    )
    bake.add_argument("character", type=Path, help="A .blend, .glb, .gltf, .vrm or .fbx file")
    bake.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.blend", help="File to write")
    source = bake.add_mutually_exclusive_group()
    source.add_argument("--action", metavar="NAME", help="Play this action alone (default: whatever plays)")
    source.add_argument("--motion", type=Path, metavar="CLIP.bvh", help="Retarget this clip to a new action")
    bake.add_argument(
        "--frames",
        type=_frames,
        metavar="FIRST:LAST",
        help="Frames to bake (default: all). Write a negative start as --frames=-10:40",
    )
    _add_settings(bake)
    bake.add_argument("--armature", metavar="NAME", help="Which character, in a file with several")
    bake.add_argument(
        "--activations", type=Path, metavar="OUT.csv", help="Also write each muscle's activation"
    )
    bake.add_argument("--report", type=Path, metavar="OUT.json", help="Also write sizes, timings and errors")
    bake.add_argument("--overwrite-input", action="store_true", help="Let the output replace the character")

    demo = commands.add_parser("demo", help="Build a figure, simulate it, and write a .blend and pictures")
    demo.add_argument(
        "-o", "--output", type=Path, default=Path("out"), metavar="FOLDER", help="(default: out)"
    )
    _add_settings(demo)
    demo.add_argument("--picture-height", type=int, default=900, metavar="PIXELS", help="(default: 900)")

    commands.add_parser("doctor", help="Check the installation")
    return parser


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
        from . import addon, commands

    addon.register()
    try:
        {"bake": commands.bake, "demo": commands.demo}[options.command](options)
    finally:
        addon.unregister()  # bpy 4.5 hangs at exit while classes are registered
    return 0


def main() -> int:
    options = _parser().parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _run(options)
    except (InputError, EngineError, OSError) as error:
        print(f"rlmuscle: {error}", file=sys.stderr)
        return REFUSED if isinstance(error, InputError) else FAILED
    except KeyboardInterrupt:
        print("rlmuscle: cancelled; nothing was written.", file=sys.stderr)
        return INTERRUPTED
