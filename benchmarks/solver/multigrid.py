"""The V-cycle against its own finest level alone, each iterating on one substep until it is solved."""

from dataclasses import replace
from itertools import islice

import numpy as np

from benchmarks.solver import plots
from benchmarks.solver.cases import (
    Case,
    Curve,
    Steps,
    approach,
    arrival,
    cases,
    finest_fields,
    seconds_to,
    timed,
)
from benchmarks.solver.race import ERROR_MM
from benchmarks.workload import Figures, prefixed
from rlmuscle.body import Body
from rlmuscle.compute.devices import CPU
from rlmuscle.flesh.cycle import Cycle, launches, v_cycle
from rlmuscle.flesh.kernels import layout as at

SMALL, LARGE = (80, 12, 12), (160, 24, 24)  # cells: 69,120 tets, and 552,960
LEVELS = {SMALL: 4, LARGE: 5}  # so that both come down to the same cage
CONVERGED = 400  # V-cycles
SAMPLED = 16  # sweeps of one level from one look at its error to the next
PATIENCE = 30.0  # s


def measure(body: Body) -> Figures:
    figures: Figures = {}
    panels = {}
    small, large = (cases(body, cells, cells) for cells in (SMALL, LARGE))
    for name, case in large.items():
        (few,) = _curves(small[name], Cycle(levels=LEVELS[SMALL]))
        many, single = _curves(case, Cycle(levels=LEVELS[LARGE]), Cycle(levels=1))
        cycles = [arrival(curve, ERROR_MM) or np.inf for curve in (few, many)]
        results: Figures = {
            "tets": len(case.tissue.volumes),
            "start_mm": many[0, 1],
            "v_cycle_ms": 1000 * seconds_to(many, ERROR_MM),
            "single_level_ms": 1000 * seconds_to(single, ERROR_MM),
            "gain": seconds_to(single, ERROR_MM) / seconds_to(many, ERROR_MM),
            "small_cycles": cycles[0],
            "large_cycles": cycles[1],
            "cycles_growth": cycles[1] / cycles[0],
        }
        figures |= prefixed(f"multigrid_{name}", results)
        panels[name] = {"V-cycle": many, "One level": single}
    plots.convergence("multigrid", panels, ERROR_MM)
    return figures


def _curves(case: Case, *cycles: Cycle) -> list[Curve]:
    """All are measured from the solution that the first converges to."""
    solution = next(islice(_iterations(case, cycles[0], CONVERGED), 1))[1]
    steps = (_iterations(case, cycle, SAMPLED if cycle.levels == 1 else 1) for cycle in cycles)
    return [approach(one, case, solution, ERROR_MM, PATIENCE, lasting=1.1) for one in steps]


def _iterations(case: Case, cycle: Cycle, stride: int) -> Steps:
    """The first substep's loads are found once, and then its cycle runs again and again."""
    solver, inputs = case.solver(CPU, cycle)
    program, repeated = solver.program, launches(v_cycle(cycle), 0)
    frame = list(program.stages[0])
    loading = CPU.load(replace(program, stages=[frame[: frame.index(repeated[0])]]))
    loading.run(inputs)
    runner = CPU.load(
        replace(program, state=loading.read()[: len(program.state)], stages=[repeated * stride])
    )
    while True:
        seconds = timed("cpu", lambda: runner.run(inputs))
        yield seconds, finest_fields(program, runner.read())[at.POSITION : at.POSITION + 3].T.copy()
