"""Runs one job in a process of its own: `python -m rlmuscle.worker MODULE FOLDER` (see `rlmuscle.wire`).

The module has `run(folder, tell)`, where `tell` takes words for the user and the share of all work done.
The host keeps the worker's standard input open, and writes a line to it when the job is in the folder.
When it closes, the worker ends, so none outlives its host.
"""

import json
import os
import sys
import threading
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from rlmuscle import wire
from rlmuscle.errors import InputError


def _watch_host() -> threading.Event:
    """End the process when the host has gone. The event is set once the job is written."""
    # On Windows, a pending read of descriptor 0 stalls the loading of libraries, so the pipe moves off it.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    written = threading.Event()

    def wait() -> None:
        while os.read(pipe, 1):
            written.set()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
    return written


def main(module: str, folder: Path) -> NoReturn:
    written, status = _watch_host(), 0
    with (folder / wire.EVENTS).open("a", encoding="utf-8", buffering=1) as events:

        def tell(**event: object) -> None:
            events.write(json.dumps(event) + "\n")

        try:
            run = import_module(module).run  # this takes seconds, in which the host prepares the job
            written.wait()
            run(folder, lambda stage, fraction: tell(stage=stage, fraction=float(fraction)))
        except InputError as error:
            tell(refusal=str(error))
            status = 2
        except OSError as error:
            tell(failure=str(error))
            status = 1
    os._exit(status)  # bpy may hang in an orderly exit


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
