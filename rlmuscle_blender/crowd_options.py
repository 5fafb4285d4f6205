"""The options of `rlmuscle crowd` and `rlmuscle batch`. This module needs no bpy."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rlmuscle.crowd.scene.outcome import TRACK_SUFFIXES
from rlmuscle.settings import QUALITY_TETS

from .walk_options import add_walk_arguments

EXPORT_SUFFIXES = (".glb", ".usd", ".usda", ".usdc")


def _file(*suffixes: str) -> Callable[[str], Path]:
    def file(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f"end the name '{text}' with {' or '.join(suffixes)}")
        return Path(text)

    return file


def _whole(low: int, high: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not (text.isdecimal() and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(f"{text} is not a whole number from {low} to {high}")
        return int(text)

    return number


def add_commands(commands: Any) -> None:
    crowd = commands.add_parser("crowd", help="Simulate a crowd, or walk one character along a path")
    crowd.set_defaults(run="crowd_command:crowd")
    crowd.add_argument(
        "scene", type=Path, help="A .toml scene or a .blend; for one walk, any character's file"
    )
    crowd.add_argument(
        "-o", "--output", type=_file(".blend"), metavar="OUT.blend", help="Save the scene with the result"
    )
    crowd.add_argument("--report", type=Path, metavar="OUT.json", help="Write arrivals, falls and warnings")
    group = crowd.add_argument_group("a crowd", "All but --seed, --preview and --quality may be repeated.")
    many: dict[str, Any] = {"action": "append", "default": []}
    group.add_argument(
        "--tracks", type=_file(*TRACK_SUFFIXES), metavar="OUT.csv", **many,
        help="Write tracks, headings, joints and body sizes, as .csv or .parquet",
    )  # fmt: skip
    group.add_argument(
        "--export", type=_file(*EXPORT_SUFFIXES), metavar="OUT.glb", **many,
        help="Write the animated people and the scenery, as .glb, .usd, .usda or .usdc",
    )  # fmt: skip
    group.add_argument("--seed", type=_whole(0, 2**31 - 1), help="In place of the scene's")
    group.add_argument("--preview", action="store_true", help="Plan paths only, with no bodies")
    group.add_argument(
        "--redo", metavar="PERSON", **many, help="In a simulated .blend, redo only this person"
    )
    group.add_argument("--muscles", metavar="PERSON", **many, help="Then simulate this person's muscles")
    group.add_argument("--quality", choices=list(QUALITY_TETS), help="Of those muscles")
    add_walk_arguments(crowd)

    commands.choices["demo"].add_argument(
        "--crowd",
        action="store_const",
        dest="run",
        const="crowd_demo:demo",
        help="A crowd in a square, instead",
    )

    batch = commands.add_parser("batch", help="Run many crowds or bakes, here or on a Dask cluster")
    batch.set_defaults(run="batch:batch")
    batch.add_argument("jobs", type=Path, metavar="JOBS.toml", help="Run it again to do only what is left")
    where = batch.add_mutually_exclusive_group()
    where.add_argument(
        "--processes", type=_whole(1, 256), help="Jobs at once (default: one for each core, up to 8)"
    )
    where.add_argument("--cluster", metavar="ADDRESS", help="A Dask scheduler, as in tcp://HOST:8786")
