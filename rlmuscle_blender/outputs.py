"""The command line's files, written whole or not at all."""

import csv
import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rlmuscle.errors import InputError
from rlmuscle.wire import Outcome


def check_distinct(inputs: list[Path], outputs: list[Path]) -> None:
    """Refuse outputs that would replace an input, or one another."""
    for index, output in enumerate(outputs):
        if any(output.exists() and path.exists() and output.samefile(path) for path in inputs):
            raise InputError(f"{output} is an input. Choose another name, or add --overwrite-input.")
        if output.resolve() in (path.resolve() for path in outputs[:index]):
            raise InputError(f"{output} is named for two outputs. Give each its own file.")


@contextmanager
def staged(outputs: list[Path]) -> Iterator[dict[Path, Path]]:
    """A draft beside each output. The drafts take the outputs' places only if the block succeeds."""
    with ExitStack() as stack:
        drafts = {}
        for output in outputs:
            if output.exists() and not output.is_file():
                raise InputError(f"{output} is a folder or a device. Give the name of a file.")
            folder = output.resolve().parent
            try:
                # The draft shares the output's folder, so that a .blend's relative paths hold for both.
                with tempfile.NamedTemporaryFile(
                    dir=folder, prefix=".rlmuscle-", suffix=output.suffix
                ) as probe:
                    drafts[output] = Path(probe.name)
            except OSError as error:
                raise InputError(
                    f"Cannot write in {folder}: {error.strerror}. Choose another folder."
                ) from error
            stack.callback(drafts[output].unlink, missing_ok=True)
        yield drafts
        for output, draft in drafts.items():
            draft.replace(output.resolve())


def write_activations(path: Path, frames: range, outcome: Outcome) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["frame", *outcome.surface.names])
        for frame, values in zip(frames, outcome.activations, strict=True):
            table.writerow([frame, *(f"{value:.4f}" for value in values)])


def write_report(path: Path, outcome: Outcome) -> None:
    path.write_text(json.dumps(outcome.report, indent=2) + "\n", encoding="utf-8")
