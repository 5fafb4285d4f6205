"""The worker process, as its host sees it. It is polled, because Blender does not support threads."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from rlmuscle import wire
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
    with _start(python, module, folder, *arguments) as process:
        status = process.wait()
    if status:
        raise EngineError(_explain(python, folder, status))


def _start(python: Path, module: str, folder: Path, *arguments: str | Path) -> subprocess.Popen[bytes]:
    python = python.expanduser().absolute()  # not resolved: the link is what selects a venv
    with (folder / _LOG).open("wb") as log:
        try:
            return subprocess.Popen(
                [python, "-X", "utf8", "-m", module, *arguments],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise EngineError(f"Cannot run {python}: {error.strerror}. {_WHERE}.") from error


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
        self, job: object, python: Path, scratch: str | None = None, module: str = "rlmuscle.job"
    ) -> None:
        """`job` is a record, which `module` reads from `folder` (see `rlmuscle.worker`)."""
        self.stage, self.fraction = "Starting the engine", 0.0
        self._python = python
        self._refusal = self._unread = ""
        with ExitStack() as stack:
            self.folder = Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="rlmuscle-", dir=scratch))
            )
            wire.write(self.folder / wire.JOB, job)
            (self.folder / wire.EVENTS).touch()
            self._events = stack.enter_context((self.folder / wire.EVENTS).open(encoding="utf-8"))
            self._process = stack.enter_context(
                _start(python, "rlmuscle.worker", self.folder, module, self.folder)
            )
            stack.callback(self._process.kill)
            self.close = stack.pop_all().close

    def poll(self) -> bool:
        """Bring `stage` and `fraction` up to date, and say whether the result is ready."""
        status = self._process.poll()
        *lines, self._unread = (self._unread + self._events.read()).split("\n")
        for event in map(json.loads, lines):
            if "refusal" in event:
                self._refusal = event["refusal"]
            else:
                self.stage, self.fraction = event["stage"], event["fraction"]
        if self._refusal:
            raise InputError(self._refusal)
        if status is not None and (status or not (self.folder / wire.OUTCOME).exists()):
            raise EngineError(_explain(self._python, self.folder, status))
        return status == 0

    def steps(self) -> Steps[None]:
        """Wait for the result."""
        while not self.poll():
            yield Status(self.stage, self.fraction, waiting=True)

    def result(self) -> tuple[wire.Outcome, list[wire.Window]]:
        outcome = wire.read(self.folder / wire.OUTCOME, wire.Outcome)
        paths = (self.folder / wire.window_file(index) for index in range(outcome.windows))
        return outcome, [wire.read(path, wire.Window) for path in paths]
