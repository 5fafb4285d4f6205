"""Long work as a generator of short steps, so that a button can run it between redraws."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple, TypeVar

POLL_SECONDS = 0.05

Value = TypeVar("Value")


class Status(NamedTuple):
    """What a step yields. Until the next step the user cannot change the scene, unless it is `waiting`.

    After waiting, any Blender data that the work held may be gone: find it again by its `session_uid`.
    """

    stage: str
    fraction: float
    waiting: bool = False  # for another process


Steps = Generator[Status, None, Value]  # closing it cancels the work


def finish(steps: Steps[Value], progress: Callable[[Status], None] = lambda status: None) -> Value:
    """Run all the steps at once."""
    with closing(steps):
        while True:
            try:
                status = next(steps)
            except StopIteration as end:
                return end.value
            progress(status)
            if status.waiting:
                time.sleep(POLL_SECONDS)
