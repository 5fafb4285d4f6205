"""The first guess of a substep, which rides on the skeleton, and the bookkeeping after it."""

import numpy as np

from rlmuscle.arrays import Real
from rlmuscle.compute.primitives import Memory, gather, uniform
from rlmuscle.compute.vectors import (
    Quaternion,
    Vector,
    add,
    add_scaled,
    clamp,
    cross,
    dot,
    rotate,
    scale,
    sub,
    unrotate,
)
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels.layout import (
    address,
    drive_at,
    first_slot,
    get,
    get3,
    get4,
    pick3,
    pose_at,
    put,
    put3,
    slot,
    uniform3,
)

# Linear skinning alone cuts through a bent joint, and dual quaternions alone loop out of the skin.
LINEAR_SHARE = 0.7  # of a guide
MOMENTUM = 0.9  # share of a vertex's last drift that the first guess repeats
FASTEST_DRIFT = 0.05  # of its leash, in a substep


def transform(turn: Quaternion, dual: Quaternion, point: Vector) -> tuple[Quaternion, Vector]:
    """The rotation of a dual quaternion of any size, and where it takes a point."""
    shrink = 1.0 / np.sqrt(turn[0] * turn[0] + dot(turn[1], turn[1]) + 1e-12)
    rotation = (turn[0] * shrink, scale(turn[1], shrink))
    half = add_scaled(add_scaled(cross(turn[1], dual[1]), dual[1], turn[0]), turn[1], -dual[0])
    return (rotation, add_scaled(rotate(rotation, point), half, 2.0 * shrink * shrink))


def _accumulate(total: Quaternion, part: Quaternion, weight: Real) -> Quaternion:
    return (total[0] + part[0] * weight, add_scaled(total[1], part[1], weight))


def _slide(state: Memory, drive: int, along: Real) -> Real:
    first = uniform(state, drive + at.SLIDE_ORIGIN)
    return first + along * (uniform(state, drive + at.SLIDE_INSERTION) - first)


def carry(state: Memory, table: Memory, row: int, item: int, substep: int) -> None:
    """Move the guide with the skeleton, and guess that the vertex keeps its place and drift beside it."""
    here = slot(table, row, item)
    slide = _slide(state, drive_at(table, row, substep), get(state, here, at.ALONG))
    rest = add_scaled(get3(state, here, at.REST), get3(state, here, at.AXIS), slide)
    linear = scale(rest, 0.0)
    turn = (linear[0], linear)
    dual = turn
    for carrier in range(table[row + at.CARRIED]):
        source = pose_at(table, row, substep) + at.TRANSFORMS + 8 * table[row + at.CARRIER + carrier]
        own_turn = (uniform(state, source), uniform3(state, source + 1))
        own_dual = (uniform(state, source + 4), uniform3(state, source + 5))
        weight = get(state, here, at.WEIGHT + carrier)
        turn = _accumulate(turn, own_turn, weight)
        dual = _accumulate(dual, own_dual, weight)
        linear = add_scaled(linear, transform(own_turn, own_dual, rest)[1], weight)
    rotation, arc = transform(turn, dual, rest)
    guide = add_scaled(arc, sub(linear, arc), LINEAR_SHARE)
    offset = add_scaled(get3(state, here, at.OFFSET), get3(state, here, at.DRIFT), MOMENTUM)
    continues = uniform(state, pose_at(table, row, substep) + at.CONTINUES)
    guess = add_scaled(guide, rotate(rotation, offset), continues)
    put(state, here, at.TURN, rotation[0])
    put3(state, here, at.TURN + 1, rotation[1])
    put3(state, here, at.GUIDE, guide)
    put3(state, here, at.POSITION, guess)
    put3(state, here, at.START, guess)


def _within(a: Vector, limit: Real) -> Vector:
    return (clamp(a[0], -limit, limit), clamp(a[1], -limit, limit), clamp(a[2], -limit, limit))


def commit(state: Memory, table: Memory, row: int, item: int, substep: int) -> None:
    """End the substep: note how far the vertex moved, in space and against its guide.

    Living motion never tugs the leash. It bounds the harm of a pose that turns a muscle inside out.
    """
    here = slot(table, row, item)
    rotation = get4(state, here, at.TURN)
    guide = get3(state, here, at.GUIDE)
    leash = get(state, here, at.LEASH)
    offset = _within(unrotate(rotation, sub(get3(state, here, at.POSITION), guide)), leash)
    position = add(guide, rotate(rotation, offset))
    continues = uniform(state, pose_at(table, row, substep) + at.CONTINUES)
    drift = _within(sub(offset, get3(state, here, at.OFFSET)), FASTEST_DRIFT * leash * continues)
    put3(state, here, at.DRIFT, drift)
    put3(state, here, at.OFFSET, offset)
    put3(state, here, at.MOVED, scale(sub(position, get3(state, here, at.PREVIOUS)), continues))
    put3(state, here, at.PREVIOUS, position)


def export(state: Memory, table: Memory, row: int, item: int, substep: int) -> None:
    """Copy one surface vertex to the output."""
    first = first_slot(table, row)
    vertex = get(state, slot(table, row, item), at.SURFACE_SLOT)
    along = gather(state, address(first, at.ALONG), vertex)
    slide = _slide(state, drive_at(table, row, substep), along)
    shift = add_scaled(pick3(state, first, at.OFFSET, vertex), pick3(state, first, at.AXIS, vertex), slide)
    out = (table[row + at.OUTPUT] + item, table[row + at.OUTPUT_SIZE])
    put3(state, out, at.OUT_POSITION, pick3(state, first, at.PREVIOUS, vertex))
    put3(state, out, at.OUT_SHIFT, shift)
