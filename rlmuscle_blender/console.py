"""What the command line shows while it works."""

import ctypes
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tqdm import tqdm

from .steps import Status, Steps, Value, finish

_signals: list[int] = []  # that have asked the command to stop


def stop_on_signals() -> None:
    """Cancel on Ctrl-C and on a request to terminate."""
    for kind in (signal.SIGINT, signal.SIGTERM):
        signal.signal(kind, _stop)


def _stop(kind: int, frame: object) -> None:
    _signals.append(kind)
    raise KeyboardInterrupt


@contextmanager
def quiet() -> Iterator[None]:
    """Drop what Blender prints. It writes from C, so `sys.stdout` is too shallow a place to stop it."""
    with ExitStack() as stack, Path(os.devnull).open("wb") as nowhere:
        _flush()
        for descriptor in (1, 2):
            saved = os.dup(descriptor)
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, descriptor)
            os.dup2(nowhere.fileno(), descriptor)
        stack.callback(_flush)
        yield


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """A bar on a terminal, even in `quiet`. Logs get none, so that a refusal stays one plain line."""
    layout = "{desc:<26}{percentage:3.0f}% |{bar}| {elapsed}"
    with (
        os.fdopen(os.dup(2), "w", encoding=sys.stderr.encoding) as terminal,
        tqdm(
            total=1.0,
            bar_format=layout,
            leave=False,
            disable=None,
            file=terminal,
            dynamic_ncols=True,
            miniters=0,
        ) as bar,
    ):

        def show(stage: str, fraction: float) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(min(fraction, 1.0) - bar.n)

        yield show


def run_steps(steps: Steps[Value]) -> Value:
    """With a bar, and without Blender's chatter."""
    with progress_bar() as show, quiet():

        def step(status: Status) -> None:
            if _signals:  # Python drops an interrupt that lands in a finaliser, and Blender one in a handler
                raise KeyboardInterrupt
            show(status.stage, status.fraction)

        return finish(steps, step)
