"""The command line's files, written whole or not at all."""

import csv
import json
from pathlib import Path

from rlmuscle.errors import InputError
from rlmuscle.wire import Outcome


def check_distinct(inputs: list[Path], outputs: list[Path]) -> None:
    """Refuse outputs that would replace an input, or one another."""
    for index, output in enumerate(outputs):
        if any(output.exists() and path.exists() and output.samefile(path) for path in inputs):
            raise InputError(f"{output} is an input. Choose another name (bake has --overwrite-input).")
        if output.resolve() in (path.resolve() for path in outputs[:index]):
            raise InputError(f"{output} is named for two outputs. Give each its own file.")


def write_activations(path: Path, frames: range, outcome: Outcome) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["frame", *map(_as_text, outcome.surface.names)])
        for frame, values in zip(frames, outcome.activations, strict=True):
            table.writerow([frame, *(f"{value:.4f}" for value in values)])


def _as_text(name: str) -> str:
    """A spreadsheet would run these as formulas."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def write_report(path: Path, outcome: Outcome) -> None:
    path.write_text(json.dumps(outcome.report, indent=2) + "\n", encoding="utf-8")
