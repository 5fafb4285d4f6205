"""The flesh solver on the CPU: speed beside Newton's XPBD on the same mesh, and distance from convergence."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import newton
import numpy as np
import warp as wp

from benchmarks.workload import distances_mm, rms, solve, squat
from rlmuscle.compute.cpu import CpuRunner
from rlmuscle.compute.devices import CPU
from rlmuscle.flesh import Deformation
from rlmuscle.flesh.cycle import Cycle
from rlmuscle.flesh.kernels.cells import BULK_MODULUS
from rlmuscle.flesh.meshing import MODULUS
from rlmuscle.flesh.stage import SUBSTEP_RATE
from rlmuscle.flesh.tissue import Tissue
from rlmuscle.settings import QUALITY_TETS

CONVERGED = Cycle(cycles=12)
PEER_FRAMES = 5


def newton_ms_per_frame(tissues: Sequence[Tissue], substeps: int) -> float:
    """Newton's XPBD at one iteration, under gravity, with the muscles' ends fixed and no contact."""
    wp.config.quiet = True
    builder = newton.ModelBuilder()
    for tissue in tissues:
        first = builder.particle_count
        mass = np.where(tissue.pins.ravel() > 0, 0.0, tissue.masses)
        builder.add_particles(
            tissue.vertices.tolist(), np.zeros_like(tissue.vertices).tolist(), mass.tolist()
        )
        for corners in (tissue.tets + first).tolist():
            builder.add_tetrahedron(*corners, k_mu=MODULUS, k_lambda=BULK_MODULUS)
    model = builder.finalize(device="cpu")
    model.particle_grid, model.particle_max_radius = None, 0.0  # no contact between particles
    solver = newton.solvers.SolverXPBD(model, iterations=1)
    state, following, control = model.state(), model.state(), model.control()
    seconds = []
    for _ in range(PEER_FRAMES):
        started = time.perf_counter()
        for _ in range(substeps):
            state.clear_forces()
            solver.step(state, following, control, None, 1 / SUBSTEP_RATE)
            state, following = following, state
        seconds.append(time.perf_counter() - started)
    return 1000 * float(np.median(seconds))


def run(seed: int) -> dict[str, float]:
    flesh = partial(Deformation, *squat(seed), device=CPU)
    figures: dict[str, float] = {}
    for quality, tets in QUALITY_TETS.items():
        deformation = flesh(tets=tets)
        frames, ms = solve(deformation)
        converged, _ = solve(flesh(tets=tets, cycle=CONVERGED))
        single_level, single_ms = solve(flesh(tets=tets, cycle=Cycle(levels=1, cycles=3)))
        figures |= {
            f"{quality}_tets": deformation.tets,
            f"{quality}_ms_per_frame": ms,
            f"{quality}_error_rms_mm": rms(distances_mm(frames, converged)),
            f"{quality}_single_level_ms_per_frame": single_ms,
            f"{quality}_single_level_error_rms_mm": rms(distances_mm(single_level, converged)),
        }

    high = flesh(tets=QUALITY_TETS["high"], device=replace(CPU, load=partial(CpuRunner, threads=1)))
    peer_ms = newton_ms_per_frame(high.tissues, high.substeps)
    to_ns = 1e6 / (high.tets * high.substeps)
    return figures | {
        "high_one_thread_ms_per_frame": solve(high)[1],
        "high_ns_per_tet_substep": figures["high_ms_per_frame"] * to_ns,
        "newton_xpbd_ms_per_frame": peer_ms,
        "newton_xpbd_ns_per_tet_substep": peer_ms * to_ns,
        "speedup_over_newton_xpbd": peer_ms / figures["high_ms_per_frame"],
    }
