"""The volume constraint of each limb's skin. What a bend takes from it comes back, most of all at the bend.

The volume is the flux through the skin of a field that points away from the limb's bone and has a
divergence of 1. So a limb needs no caps, and its skin may have holes.
"""

import numpy as np

from rlmuscle.arrays import Real
from rlmuscle.compute.primitives import LANES, Memory, uniform
from rlmuscle.compute.vectors import Vector, add, add_scaled, clamp, dot, either, mix, positive, rotate, sub
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels import nodes
from rlmuscle.flesh.kernels import table as col
from rlmuscle.flesh.kernels.layout import Place, address, get, get3, put, scratch, slot, uniform3
from rlmuscle.flesh.kernels.stepping import segment_transform
from rlmuscle.flesh.kernels.table import constant, pose_at

RATE = 25.0  # 1/s, at which a limb makes up what it lacks; any faster and the fat would ring
AT_BEND = 4.0  # gain of the swell where the skin is fully folded
MOST_SWELL = 0.15  # over the leash


def swelling(state: Memory, here: Place, swell: Real) -> Real:
    """How far the node rises for each metre of swell. A limb shrinks evenly."""
    return 1.0 + AT_BEND * get(state, here, nodes.FOLDED) * positive(swell)


def measure_volume(state: Memory, table: Memory, row: int, item: int, tick: int, area: Vector) -> None:
    here = slot(table, row, item)
    turn, _, translation = segment_transform(state, table, row, tick, 0)
    start = add(rotate(turn, uniform3(state, table[row + col.CONSTANTS] + col.AXIS_START)), translation)
    axis = sub(
        add(rotate(turn, uniform3(state, table[row + col.CONSTANTS] + col.AXIS_END)), translation), start
    )
    arm = sub(get3(state, here, at.START), start)
    along = dot(arm, axis) / (dot(axis, axis) + 1e-12)
    beside = clamp(0.5 + 20.0 * np.minimum(along, 1.0 - along), 0.0, 1.0)
    flux = dot(add_scaled(arm, axis, -clamp(along, 0.0, 1.0)), area) * mix(1.0 / 3.0, 0.5, beside)
    bounds = get(state, here, nodes.BOUNDS)
    gain = get(state, here, at.AREA) * (1.0 + AT_BEND * get(state, here, nodes.FOLDED))
    put(state, scratch(table, row, item), nodes.VOLUME, bounds * flux)
    put(state, scratch(table, row, item), nodes.GAIN, bounds * gain)


def sum_volume(state: Memory, table: Memory, row: int, item: int, tick: int) -> None:
    """Add up every `LANES`-th node, onto the first of them."""
    for field in range(nodes.NODE_SCRATCH_FIELDS):
        total = get(state, scratch(table, row, item), field)
        for other in range(item + LANES, table[row + col.SIZE], LANES):
            total = total + get(state, scratch(table, row, other), field)
        put(state, scratch(table, row, item), field, total)


def keep_volume(state: Memory, table: Memory, row: int, item: int, tick: int) -> None:
    """Runs in every second substep."""
    here = slot(table, row, item)
    pose = pose_at(table, row, tick)
    swell = get(state, here, nodes.SWELL) * uniform(state, pose + col.CONTINUES)
    volume = swell * 0.0
    gain = volume + 1e-9
    for part in range(LANES):
        volume = volume + uniform(state, address(scratch(table, row, part), nodes.VOLUME))
        gain = gain + uniform(state, address(scratch(table, row, part), nodes.GAIN))
    rest = either(get(state, here, nodes.LIMB_VOLUME), volume, uniform(state, pose + col.LEARNS))
    most = MOST_SWELL * constant(state, table, row, col.LEASH)
    swell = swell + 2.0 * RATE * uniform(state, pose + col.STEP_TIME) * (rest - volume) / gain
    put(state, here, nodes.LIMB_VOLUME, rest)
    put(state, here, nodes.SWELL, clamp(swell, -most, most))
