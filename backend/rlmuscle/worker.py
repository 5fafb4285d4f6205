"""Runs one job in a process of its own: `python -m rlmuscle.worker FOLDER` (see `rlmuscle.wire`).

The host keeps the worker's standard input open. When it closes, the worker ends, so none outlives its host.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rlmuscle import wire
from rlmuscle.compress import TOLERANCE, compress
from rlmuscle.errors import InputError
from rlmuscle.results import Chunk


def run_job(folder: Path, progress: Callable[[str, float], None]) -> None:
    """Simulate the folder's job, and leave its windows and outcome beside it."""
    # Torch and MuJoCo take seconds to load, which is after the worker has begun to watch its host.
    from rlmuscle.pipeline import simulate

    job = wire.read(folder / wire.JOB, wire.Job)
    result = simulate(job.character, job.animation, job.settings, progress, job.mapping, job.scene)
    started, solving = time.perf_counter(), 0.0

    def timed_chunks() -> Iterator[Chunk]:
        nonlocal solving
        resumed = time.perf_counter()
        for chunk in result.chunks():
            solving += time.perf_counter() - resumed
            yield chunk
            resumed = time.perf_counter()

    windows = 0
    for window in compress(timed_chunks(), job, result.surface, result.rig.bones, TOLERANCE / result.scale):
        wire.write(folder / wire.window_file(windows), window)
        windows += 1
    report = result.report()
    report["seconds"] = {**report["seconds"], "compress": time.perf_counter() - started - solving}
    outcome = wire.Outcome(
        result.rig.bones,
        result.surface,
        result.bones,
        result.activations.values,
        windows,
        report,
        result.activations.strides,
    )
    wire.write(folder / wire.OUTCOME, outcome)


def _end_with_host() -> None:
    # On Windows, a pending read of descriptor 0 stalls the loading of libraries, so the pipe moves off it.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        os.read(pipe, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def main(folder: Path) -> int:
    _end_with_host()
    with (folder / wire.EVENTS).open("a", encoding="utf-8", buffering=1) as events:

        def tell(**event: object) -> None:
            events.write(json.dumps(event) + "\n")

        try:
            run_job(folder, lambda stage, fraction: tell(stage=stage, fraction=float(fraction)))
        except InputError as error:
            tell(refusal=str(error))
            return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
