"""The worker's job for Simulate Muscles."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rlmuscle import wire
from rlmuscle.compress import TOLERANCE, compress
from rlmuscle.pipeline import simulate
from rlmuscle.results import Chunk

STAGES = {  # what the user reads, and roughly the shares of the time at which it starts and ends
    "rig": ("Mapping the rig", 0.05, 0.07),
    "anatomy": ("Fitting the anatomy", 0.07, 0.2),
    "control": ("Finding activations", 0.2, 0.4),
    "flesh": ("Simulating the flesh", 0.4, 1.0),
}


def run(folder: Path, tell: Callable[[str, float], None]) -> None:
    """Simulate the folder's job, and leave its windows and outcome beside it."""

    def progress(stage: str, done: float) -> None:
        label, start, end = STAGES[stage]
        tell(label, start + done * (end - start))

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
