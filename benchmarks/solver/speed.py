"""The time that a frame of the whole body takes: by quality, threads and size, and beside Newton."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from benchmarks.solver.peer import Peer, Setting
from benchmarks.workload import Figures, card_structure, configurations, prefixed, solve, variant
from rlmuscle.body import Body
from rlmuscle.compute.cpu import CpuRunner
from rlmuscle.compute.devices import CPU
from rlmuscle.flesh import Deformation
from rlmuscle.flesh.cycle import Cycle
from rlmuscle.flesh.solver import Solver
from rlmuscle.results import Activations
from rlmuscle.skeleton import Motion

ONE_THREAD, TWO_THREADS = (replace(CPU, load=partial(CpuRunner, threads=count)) for count in (1, 2))
FEW_FRAMES = 5
HUGE_TETS = 5_000_000


def measure(bodies: Mapping[str, Deformation]) -> Figures:
    high = bodies["high"]
    peer_ms = newton_xpbd_ms(high, "cpu")
    figures: Figures = {f"{quality}_tets": body.tets for quality, body in bodies.items()}
    for quality in ("draft", "standard"):
        figures[f"{quality}_ms_per_frame"] = solve(variant(bodies[quality], TWO_THREADS))[1]
    for name, body in configurations(high).items():
        (_, ms, program), (_, one_thread_ms, _) = (
            solve(variant(body, device)) for device in (TWO_THREADS, ONE_THREAD)
        )
        times: Figures = {
            "ms_per_frame": ms,
            "one_thread_ms_per_frame": one_thread_ms,
            "second_core_gain": one_thread_ms / ms,
            "speedup_over_newton_xpbd": peer_ms / ms,
        }
        figures |= prefixed(name, times | card_structure(program))
    return figures | {"newton_xpbd_ms_per_frame": peer_ms}


def newton_xpbd_ms(body: Deformation, kind: str) -> float:
    """A frame of the same tets under gravity, at one iteration, with no fibres and no contact.

    Its relaxation, which costs nothing, is low enough for it to stay stable.
    """
    peer = Peer(body.model.tissues, kind, coloured=False, gravity=9.81)
    frames = peer.steps(Setting("xpbd", body.substeps, 1, relaxation=0.02), stride=body.substeps)
    return 1000 * float(np.median([seconds for seconds, _ in islice(frames, FEW_FRAMES)]))


def linearity(workload: tuple[Body, Motion, Activations], high: Deformation) -> Figures:
    """Everything on. The time is linear, or better, while the last figure is at most 1."""
    huge = Deformation(*workload, tets=HUGE_TETS, device=CPU)
    huge_ms, high_ms = _first_frames_ms(huge), _first_frames_ms(high)
    return {
        "huge_tets": huge.tets,
        "huge_ms_per_frame": huge_ms,
        "huge_time_over_linear": huge_ms / high_ms * high.tets / huge.tets,
    }


def _first_frames_ms(body: Deformation) -> float:
    """Of the lead-in. No kernel branches on data, so they cost what any frame does."""
    solver = Solver(body.model, TWO_THREADS.load, substeps=body.substeps, cycle=Cycle())
    inputs = body.inputs(-body._timeline.lead_in, 2 * FEW_FRAMES)
    moments = [time.perf_counter() for _ in solver.play(inputs)]
    return 1000 * float(np.median(np.diff(moments)))


def compilation() -> Figures:
    """What a small limb, which needs every kernel, takes longer in a new process when none is cached."""
    script = "from rlmuscle.flesh import specimens as s; s.play(s.limb(2), s.Drive(), 1)"
    moments = [time.perf_counter()]
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            subprocess.run(
                [sys.executable, "-c", script], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True
            )
            moments.append(time.perf_counter())
    cold, warm = np.diff(moments)
    return {"compilation_seconds": float(cold - warm)}
