"""The order in which the kernels run: one multigrid V-cycle a substep."""

from dataclasses import dataclass

from rlmuscle.compute.program import Kernel, Launch
from rlmuscle.flesh.kernels import (
    cells,
    contact,
    excitation,
    fibres,
    line_search,
    stepping,
    supports,
    transfer,
    vertices,
)
from rlmuscle.flesh.kernels import layout as at

_COUNTS: dict[Kernel, int] = {
    fibres.measure_lines: at.LINES,
    fibres.project_lines: at.LINES,
    cells.inspect_lines: at.LINES,
    line_search.sum_work: at.LINES,
    contact.touch: at.TOUCHING,
    stepping.export: at.SURFACE,
}

Step = tuple[Kernel, int]  # and the level that it runs on


@dataclass(frozen=True)
class Cycle:
    """How much work a substep does. One level is plain XPBD."""

    levels: int = 3
    cage_sweeps: int = 2  # on each cage, on the way up
    cycles: int = 1


def _excite(level: int) -> list[Step]:
    return [(fibres.measure_lines, level), (excitation.excite_fibres, level)]


def _forces(level: int, last: bool = False) -> list[Step]:
    return [
        (cells.project_cells_and_keep if last else cells.project_cells, level),
        (fibres.tense_fibres, level),
    ]


def _move(level: int) -> list[Step]:
    return [(vertices.find_steps, level), (fibres.project_lines, level)]


def _correct(level: int, cycle: Cycle) -> list[Step]:
    """Correct `level`, whose residual is known, from the cages below it, and sweep it once."""
    cage = level + 1
    return [
        (transfer.restrict, cage),
        (cells.adopt_volume, cage),
        *_excite(cage),
        *_forces(cage),
        (vertices.match_residual, cage),
        *(_correct(cage, cycle) if cage + 1 < cycle.levels else _move(cage)),
        *(_forces(cage) + _move(cage)) * (cycle.cage_sweeps - 1),
        (transfer.prolong, level),
        *_forces(level, last=level == 0),
        (line_search.weigh_correction, level),
        (line_search.sum_work, level),
        (line_search.trim_correction, level),
        (fibres.project_lines, level),
    ]


def v_cycle(cycle: Cycle) -> list[Step]:
    if cycle.levels == 1:
        return _excite(0) + _forces(0, last=True) + _move(0)
    return [*_excite(0), *_forces(0), (vertices.find_residual, 0), *_correct(0, cycle)]


def launches(steps: list[Step], substep: int) -> list[Launch]:
    return [Launch(kernel, level, _COUNTS.get(kernel, at.SIZE), substep) for kernel, level in steps]


def frame_stages(cycle: Cycle, substeps: int, contacts: bool) -> list[list[Launch]]:
    """A whole frame. Patches wait for one another only where contacts read their neighbours."""
    stages: list[list[Launch]] = [[]]
    for substep in range(substeps):
        stages[-1] += launches([(stepping.carry, 0), (supports.support, 0)], substep)
        if contacts:
            stages += [launches([(contact.share, 0)], substep), launches([(contact.touch, 0)], substep)]
        stages[-1] += launches([*v_cycle(cycle) * cycle.cycles, (stepping.commit, 0)], substep)
    stages[-1] += launches([(stepping.export, 0), (cells.inspect_lines, 0)], substeps - 1)
    return stages
