"""Runs one job in a process of its own: `python -m rlmuscle.worker MODULE FOLDER` (see `rlmuscle.wire`).

The module has `run(folder, tell)`, where `tell` takes words for the user and the share of all work done.
The host keeps the worker's standard input open. When it closes, the worker ends, so none outlives its host.
"""

import json
import os
import sys
import threading
from importlib import import_module
from pathlib import Path

from rlmuscle import wire
from rlmuscle.errors import InputError


def _end_with_host() -> None:
    # On Windows, a pending read of descriptor 0 stalls the loading of libraries, so the pipe moves off it.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        os.read(pipe, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def main(module: str, folder: Path) -> int:
    _end_with_host()
    with (folder / wire.EVENTS).open("a", encoding="utf-8", buffering=1) as events:

        def tell(**event: object) -> None:
            events.write(json.dumps(event) + "\n")

        try:
            import_module(module).run(
                folder, lambda stage, fraction: tell(stage=stage, fraction=float(fraction))
            )
        except InputError as error:
            tell(refusal=str(error))
            return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
