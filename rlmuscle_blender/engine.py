"""The worker process, as its host sees it. It is polled, because Blender does not support threads."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, cast

from rlmuscle import records, wire
from rlmuscle.errors import InputError

from .steps import Status, Steps

_LOG = "log.txt"
_WHERE = "Name the engine's Python in the add-on's preferences, or in RLMUSCLE_PYTHON"


class EngineError(Exception):
    """The worker could not start, or ended without a result. The message is for the user."""


def default_python() -> Path:
    """`RLMUSCLE_PYTHON`, else the running Python."""
    return Path(os.environ.get("RLMUSCLE_PYTHON") or sys.executable)


def run_module(python: Path, module: str, folder: Path, *arguments: str | Path) -> None:
    """Run one of the engine's short programs in a folder, and wait for it."""
    with _start([*_command(python, module), *arguments], folder) as process:
        status = process.wait()
    if status:
        raise EngineError(_explain(python, folder, status))


def _command(python: Path, module: str) -> list[str]:
    return [
        str(python.expanduser().absolute()),
        "-X",
        "utf8",
        "-m",
        module,
    ]  # a resolved link would miss its venv


def _start(command: Sequence[str | Path], folder: Path) -> subprocess.Popen[bytes]:
    with (folder / _LOG).open("wb") as log:
        try:
            return subprocess.Popen(
                command,
                bufsize=0,
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise EngineError(f"Cannot run {command[0]}: {error.strerror}. {_WHERE}.") from error


def _explain(python: Path, folder: Path, status: int) -> str:
    log = (folder / _LOG).read_text(encoding="utf-8", errors="replace")
    last = log.strip().rpartition("\n")[2]
    if "No module named" in last:
        return f"The engine is not installed in {python} ({last}). {_WHERE}."
    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", prefix="rlmuscle-", suffix=".log", delete=False
    ) as kept:
        kept.write(log)
    cause = last if status > 0 and last else f"exit status {status}"
    return (
        f"The engine stopped before it finished ({cause}). If memory or disk space ran out, try a lower "
        f"quality or fewer frames. Its log is {kept.name}."
    )


class Worker:
    """One job in one process. `close` ends the process and removes its files, whatever has happened."""

    def __init__(
        self, job: object, python: Path | list[str], scratch: str | None = None, module: str = "rlmuscle.job"
    ) -> None:
        """`job` is a record, which `module` reads from `folder` (see `rlmuscle.worker`).

        With None, `submit` it later. In place of the engine's `python`, any worker's command will do.
        """
        self.stage, self.fraction = "Starting the engine", 0.0
        command = python if isinstance(python, list) else _command(python, "rlmuscle.worker")
        self._python, self._unread = Path(command[0]), ""
        with ExitStack() as stack:
            folder = tempfile.TemporaryDirectory(prefix="rlmuscle-", dir=scratch, ignore_cleanup_errors=True)
            self.folder = Path(stack.enter_context(folder))
            (self.folder / wire.EVENTS).touch()
            self._events = stack.enter_context((self.folder / wire.EVENTS).open(encoding="utf-8"))
            self._process = stack.enter_context(_start([*command, module, self.folder], self.folder))
            stack.callback(self._process.kill)
            if job is not None:
                self.submit(job)
            self.close = stack.pop_all().close

    def submit(self, job: object) -> None:
        records.write(self.folder / wire.JOB, job)
        with suppress(OSError):  # it has ended, and `poll` will say why
            cast(IO[bytes], self._process.stdin).write(b"\n")

    def poll(self) -> bool:
        """Bring `stage` and `fraction` up to date, and say whether the result is ready."""
        status = self._process.poll()
        *lines, self._unread = (self._unread + self._events.read()).split("\n")
        for event in map(json.loads, lines):
            if "refusal" in event:
                raise InputError(event["refusal"])
            if "failure" in event:
                raise EngineError(f"The work could not be finished ({event['failure']}). Is the disk full?")
            self.stage, self.fraction = event["stage"], event["fraction"]
        ready = (self.folder / wire.OUTCOME).exists()
        if status is not None and not ready:
            raise EngineError(_explain(self._python, self.folder, status))
        return ready

    def steps(self) -> Steps[None]:
        """Wait for the result."""
        while not self.poll():
            yield Status(self.stage, self.fraction, waiting=True)
