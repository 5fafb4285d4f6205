"""Scales a cage's correction, patch by patch, to where the finer level's energy is least.

A cage cannot be as stiff as its lattice in every mode. Unscaled, it would overshoot in some, and ring.
"""

import numpy as np

from rlmuscle.compute.primitives import Memory, store_within, uniform
from rlmuscle.compute.vectors import add_scaled, clamp, dot, sub
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels import table as col
from rlmuscle.flesh.kernels.layout import address, beside, get, get3, put, put3, scratch, slot
from rlmuscle.flesh.kernels.vertices import net_force, put_steps

LONGEST = 1.6  # the most of a cage's correction that is taken


def weigh_correction(state: Memory, table: Memory, row: int, item: int, tick: int) -> None:
    """The energy's slope along the cage's correction, at both its ends."""
    own = scratch(table, row, item)
    correction = get3(state, own, at.CORRECTION)
    residual = net_force(state, table, row, item)
    put3(state, own, at.NEW_RESIDUAL, residual)
    put(state, own, at.WORK, dot(correction, get3(state, slot(table, row, item), at.RESIDUAL)))
    put(state, own, at.WORK + 1, dot(correction, residual))


def sum_work(state: Memory, table: Memory, row: int, line: int, tick: int) -> None:
    lines = table[row + col.LINES]
    start = scratch(table, row, line)
    for end in range(2):
        work = get(state, start, at.WORK + end)
        for segment in range(table[row + col.SEGMENTS]):
            work = work + get(state, beside(start, (segment + 1) * lines), at.WORK + end)
        store_within(state, address(start, at.WORK + end), work, lines - line)


def trim_correction(state: Memory, table: Memory, row: int, item: int, tick: int) -> None:
    """Keep the share of the correction with the least energy, and find the steps from there."""
    here = slot(table, row, item)
    own = scratch(table, row, item)
    before = get(state, own, at.WORK) * 0.0
    after = before
    for line in range(table[row + col.LINES]):
        before = before + uniform(state, address(scratch(table, row, line), at.WORK))
        after = after + uniform(state, address(scratch(table, row, line), at.WORK + 1))
    excess = 1.0 - clamp(before / np.maximum(before - after, 1e-30), 0.0, LONGEST)
    position = add_scaled(get3(state, here, at.POSITION), get3(state, own, at.CORRECTION), -excess)
    put3(state, here, at.POSITION, position)
    residual = get3(state, own, at.NEW_RESIDUAL)
    residual = add_scaled(residual, sub(get3(state, here, at.RESIDUAL), residual), excess)
    put_steps(state, table, row, item, residual)
