"""Skin that rests against itself.

Each node keeps the nearest node that faces it. It tries that node's neighbours, and those that its own
neighbours keep. So contact spreads from a crease like a zip, and no search of the whole body is needed.
"""

import numpy as np

from rlmuscle.arrays import Real
from rlmuscle.compute.primitives import Memory
from rlmuscle.compute.vectors import Vector, add_scaled, clamp, dot, either, norm, positive, rotate, sub, unit
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels import nodes
from rlmuscle.flesh.kernels import table as col
from rlmuscle.flesh.kernels.layout import Place, get, get3, get4, put, slot
from rlmuscle.flesh.kernels.pressing import add_spring, resist
from rlmuscle.flesh.kernels.table import constant

FIRMNESS = 8.0  # over the fat's
DEEPEST = 0.3  # over the leash: skin that is driven further in than this presses no harder
AVERTED = 10.0  # spacings of the nodes that one counts further away for not facing this one
LOYALTY = 0.95  # a new node must be this much nearer
NEVER = 1e3


def _meet(
    state: Memory, table: Memory, row: int, here: Place, tick: int, node: Real
) -> tuple[Vector, Vector, Real]:
    """The way from another node to this one, its normal, and 1 if the skin between the two is hollow.

    It is if the other's normal leans back along the way that led to it at rest. If not, they lie back to
    back: across a limb, or on the outside of a bend.
    """
    at_rest = sub(nodes.read(state, table, row, nodes.REST_RECORD, node)[1], get3(state, here, at.REST))
    normal = nodes.read(state, table, row, nodes.NORMAL_RECORD + tick % 2, node)[1]
    point = nodes.read(state, table, row, nodes.POINT_RECORD + tick % 2, node)[1]
    leaning = dot(normal, rotate(get4(state, here, at.TURN), at_rest))
    hollow = positive(-leaning * np.abs(leaning) - 0.01 * dot(at_rest, at_rest))
    return (sub(get3(state, here, at.START), point), normal, hollow)


def _remoteness(state: Memory, table: Memory, row: int, here: Place, tick: int, node: Real) -> Real:
    apart, normal, hollow = _meet(state, table, row, here, tick, node)
    averted = (
        np.maximum(dot(nodes.normal(state, here), normal) + 0.5, 0.0)
        * AVERTED
        * constant(state, table, row, col.SPACING)
    )
    return dot(apart, apart) + averted * averted + NEVER * (1.0 - hollow)


def find_opposite(state: Memory, table: Memory, row: int, item: int, tick: int) -> None:
    here = slot(table, row, item)
    kept = get(state, here, nodes.OPPOSITE)
    best = kept
    least = LOYALTY * _remoteness(state, table, row, here, tick, best)
    for index in range(2 * nodes.NEIGHBOURS):
        if index < nodes.NEIGHBOURS:
            node = nodes.neighbour_of(state, table, row, kept, index)
        else:
            neighbour = get(state, here, nodes.NEIGHBOUR + index - nodes.NEIGHBOURS)
            node = nodes.read(state, table, row, nodes.POINT_RECORD + tick % 2, neighbour)[0]
        remoteness = _remoteness(state, table, row, here, tick, node)
        best = either(best, node, positive(least - remoteness))
        least = np.minimum(least, remoteness)
    put(state, here, nodes.OPPOSITE, best)


def touch_skin(state: Memory, table: Memory, row: int, item: int, tick: int) -> None:
    here = slot(table, row, item)
    facing = nodes.normal(state, here)
    apart, its_facing, hollow = _meet(state, table, row, here, tick, get(state, here, nodes.OPPOSITE))
    way = unit(sub(its_facing, facing))
    gap = dot(apart, way)
    astray = norm(add_scaled(apart, way, -gap)) / constant(state, table, row, col.SPACING)
    meeting = hollow * clamp(-2.0 * dot(facing, its_facing), 0.0, 1.0) * clamp(2.0 - astray, 0.0, 1.0)
    firmness = FIRMNESS * get(state, here, nodes.FAT_NORMAL)
    force, slope = resist(-gap, firmness, firmness * DEEPEST * constant(state, table, row, col.LEASH))
    add_spring(state, here, way, meeting * force, 2.0 * meeting * slope)
