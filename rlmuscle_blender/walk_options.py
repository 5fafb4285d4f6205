"""The options of `rlmuscle crowd` for walking along a path. This module needs no bpy."""

import argparse
import math
from pathlib import Path


def _points(text: str) -> list[tuple[float, ...]]:
    try:
        points = [
            (*map(float, word.split(",")), 0.0)[:3] for word in text.split() if word.count(",") in (1, 2)
        ]
    except ValueError:
        points = []
    if not 2 <= len(points) == len(text.split()):
        raise argparse.ArgumentTypeError(f"'{text}' is not two or more points, as in '0,0 4,0 6,3'")
    return points


def _speed(text: str) -> float:
    if not (math.isfinite(float(text)) and 0.0 < float(text) <= 10.0):
        raise argparse.ArgumentTypeError(f"{text} is not a speed above 0 and up to 10")
    return float(text)


def add_walk_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "walking along a path", "Without these, what the Walk Path panel stored applies."
    )
    path = group.add_mutually_exclusive_group()
    path.add_argument("--path", metavar="CURVE", help="The curve object to walk along")
    path.add_argument("--through", type=_points, metavar="'X,Y X,Y ...'", help="Walk through these points")
    group.add_argument(
        "--ground",
        action="append",
        metavar="NAME",
        help="An object or collection to walk on. May be repeated (default: every visible mesh)",
    )
    group.add_argument(
        "--speed", type=_speed, metavar="M/S", help="In place of the curve's speed and its keys"
    )
    group.add_argument("--no-ease", action="store_true", help="Do not slow down for stairs and steep ground")
    group.add_argument("--armature", metavar="NAME", help="Which character, in a file with several")
    group.add_argument("--mapping", type=Path, metavar="PRESET.json", help="Use this rig mapping preset")
