"""Writes files whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rlmuscle.errors import InputError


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
