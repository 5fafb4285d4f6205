"""Runs a Python program a step at a time, for the installer and the doctor."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .steps import Status, Steps


def run_python(
    python: Path,
    arguments: Sequence[str | Path],
    log: Path,
    status: Callable[[list[str]], Status],
    *,
    folder: Path | None = None,
    variables: Mapping[str, str] | None = None,
) -> Steps[tuple[bool, str]]:
    """Whether it succeeded, and what it printed, which is also added to `log`.

    `status` makes each step's progress of the lines printed since the last. Closing ends the program.
    """
    with log.open("ab") as output, log.open(encoding="utf-8", errors="replace") as printed:
        printed.seek(0, os.SEEK_END)
        try:
            process = subprocess.Popen(
                [python, "-u", "-X", "utf8", *arguments],
                cwd=folder or log.parent,
                env={**os.environ, **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            return False, f"Cannot run {python}: {error.strerror}"
        text, told = "", 0
        try:
            while process.poll() is None:
                text += printed.read()
                lines, told = text[told : text.rfind("\n") + 1].splitlines(), text.rfind("\n") + 1
                yield status(lines)._replace(waiting=True)
        finally:
            process.kill()
            process.wait()
        return process.returncode == 0, text + printed.read()


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]
