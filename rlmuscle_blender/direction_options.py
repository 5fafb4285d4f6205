"""The command line's options for directing muscles. They are checked before bpy loads."""

import argparse
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any

from rlmuscle.errors import InputError
from rlmuscle.settings import LOOKS, MuscleSettings, check

SIDES = {  # directions in the world, at rest
    "front": (0, -1, 0),
    "back": (0, 1, 0),
    "left": (1, 0, 0),
    "right": (-1, 0, 0),
    "top": (0, 0, 1),
    "bottom": (0, 0, -1),
}
_LISTS = (*(setting.name for setting in fields(MuscleSettings)), "add_muscle", "mesh_muscle")


def _named_value(setting: Field[Any]) -> Callable[[str], tuple[str, float]]:
    def parse(text: str) -> tuple[str, float]:
        name, _, number = text.rpartition("=")
        try:
            check(setting, float(number if name else ""), name)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error).removesuffix(".")) from None
        except ValueError:
            raise argparse.ArgumentTypeError(f"'{text}' is not MUSCLES=NUMBER, as in biceps.L=1") from None
        return name, float(number)

    return parse


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "directing",
        "MUSCLES is a muscle, group or region, with .L or .R for one side. All but --look may be repeated.",
    )
    group.add_argument(
        "--look", choices=list(LOOKS), help="A preset of exaggeration, tone, jiggle and stiffness"
    )
    listed: dict[str, Any] = {"action": "append", "default": []}
    for setting in fields(MuscleSettings):
        about, flag = setting.metadata, f"--{setting.name}"
        if "range" in about:
            metavar = "MUSCLES={:g}..{:g}".format(*about["range"])
            group.add_argument(
                flag, type=_named_value(setting), metavar=metavar, help=about["help"], **listed
            )
        else:
            group.add_argument(
                flag, type=lambda name: (name, True), metavar="MUSCLES", help=about["help"], **listed
            )
    group.add_argument(
        "--add-muscle",
        nargs=4,
        metavar=("NAME", "ORIGIN", "INSERTION", "SIDE"),
        help=f"Add a muscle between two bones, on one side of them: {', '.join(SIDES)}",
        **listed,
    )
    group.add_argument(
        "--mesh-muscle",
        nargs=3,
        metavar=("OBJECT", "ORIGIN", "INSERTION"),
        help="Turn a closed mesh of the scene into a muscle between two bones. A bone may be 'auto'",
        **listed,
    )


def directs(options: argparse.Namespace) -> bool:
    """Whether any of these options is given."""
    return bool(options.look) or any(getattr(options, name) for name in _LISTS)
