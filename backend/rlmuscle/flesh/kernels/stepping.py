"""What happens on the finest level before and after a substep's V-cycle."""

import numpy as np

from rlmuscle.arrays import Real
from rlmuscle.compute.primitives import Memory, gather, uniform
from rlmuscle.compute.vectors import (
    Quaternion,
    Vector,
    add,
    add_diagonal,
    add_outer,
    add_scaled,
    clamp,
    cross,
    dot,
    norm,
    rotate,
    scale,
    sub,
    unit,
    unrotate,
)
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels.layout import (
    Place,
    address,
    beside,
    drive_at,
    first_slot,
    get,
    get3,
    get4,
    pick3,
    pose_at,
    put,
    put3,
    put6,
    slot,
    uniform3,
)

# Of linear skinning in a guide. Alone it cuts through a bent joint, and dual quaternions loop out of the skin.
LINEAR_SHARE = 0.7
MOMENTUM = 0.9  # share of a vertex's last drift that the first guess repeats
FASTEST_DRIFT = 0.05  # of its leash, in a substep
DAMPING = 20.0  # 1/s, of motion against the skeleton
BED_ADHESION = 0.6  # stiffness against lifting off, over that against sinking in
BED_GRIP = 0.15  # stiffness across the fibres, over the same; along them the muscle slides freely
FOLDED = 0.4  # stretch at which a guide has folded into a crease, and its bed lets go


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
    for carrier in range(at.CARRIERS):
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
    guess = add(guide, rotate(rotation, offset))
    put(state, here, at.TURN, rotation[0])
    put3(state, here, at.TURN + 1, rotation[1])
    put3(state, here, at.GUIDE, guide)
    put3(state, here, at.POSITION, guess)
    put3(state, here, at.START, guess)


def _stride(state: Memory, table: Memory, row: int, here: Place, field: int) -> Vector:
    """From the vertex before on the line to the vertex after. A line's ends have no bed, and no use for it."""
    lines = table[row + at.LINES]
    return sub(get3(state, beside(here, lines), field), get3(state, beside(here, -lines), field))


def _bend(state: Memory, table: Memory, row: int, here: Place, field: int) -> Vector:
    """The force on a vertex of a unit tension along its line."""
    lines = table[row + at.LINES]
    point = get3(state, here, field)
    ahead = unit(sub(get3(state, beside(here, lines), field), point))
    return add(ahead, unit(sub(get3(state, beside(here, -lines), field), point)))


def _hinge(state: Memory, table: Memory, row: int, here: Place) -> Vector:
    """How an end vertex's attachment shifts as its face tilts with the belly, and spreads as that shortens."""
    inwards = (table[row + at.SEGMENTS] + 2) // 3 * table[row + at.LINES]  # a third of the way
    arm = get3(state, here, at.HINGE)
    along = get(state, here, at.ALONG)
    before = get(state, beside(here, -table[row + at.LINES]), at.EASY_STRETCH)
    stretch = get(state, here, at.EASY_STRETCH) * (1.0 - along) + before * along
    spread = scale(arm, 1.0 / np.sqrt(clamp(stretch, 0.5, 1.0)))
    at_origin = rotate(get4(state, beside(here, inwards), at.TURN), scale(spread, 1.0 - along))
    at_insertion = rotate(get4(state, beside(here, -inwards), at.TURN), scale(spread, along))
    return sub(add(at_origin, at_insertion), rotate(get4(state, here, at.TURN), arm))


def support(state: Memory, table: Memory, row: int, item: int, substep: int) -> None:
    """Gather inertia, gravity, damping, the attachment and the bed into one spring on each vertex."""
    here = slot(table, row, item)
    pose = pose_at(table, row, substep)
    dt = uniform(state, pose + at.STEP_TIME)
    rotation = get4(state, here, at.TURN)
    guide = get3(state, here, at.GUIDE)
    position = get3(state, here, at.START)

    mass = get(state, here, at.MASS)
    inertia = mass / (dt * dt)
    damping = mass * DAMPING / dt
    pin = get(state, here, at.PIN)
    gravity = sub(uniform3(state, pose + at.FALL), rotate(rotation, uniform3(state, pose + at.REST_GRAVITY)))
    coasting = add(get3(state, here, at.PREVIOUS), get3(state, here, at.MOVED))
    to_guide = sub(guide, position)
    force = add_scaled(
        scale(gravity, mass), sub(coasting, position), inertia * uniform(state, pose + at.CONTINUES)
    )
    force = add_scaled(force, add(to_guide, rotate(rotation, get3(state, here, at.OFFSET))), damping)
    force = add_scaled(force, add(to_guide, _hinge(state, table, row, here)), pin)

    stride = _stride(state, table, row, here, at.GUIDE)
    rest_stride = rotate(rotation, _stride(state, table, row, here, at.REST))
    guide_stretch = dot(stride, rest_stride) / (dot(rest_stride, rest_stride) + 1e-12)
    unfolded = clamp((guide_stretch - FOLDED) * 3.0, 0.0, 1.0)
    tangent = unit(stride)
    bed = rotate(rotation, get3(state, here, at.BED))
    across = unit(cross(tangent, bed))
    normal = cross(across, tangent)
    firm = unfolded * norm(bed)
    depth = dot(to_guide, normal)
    force = add_scaled(force, normal, firm * np.maximum(depth, BED_ADHESION * depth))
    force = add_scaled(force, across, firm * BED_GRIP * dot(to_guide, across))

    # Taut fibres would straighten, and flatten the belly. What lies around them takes that load: all of it
    # where the guide is stretched over a joint, and that of their curve at rest where it folds.
    wrapped = clamp((guide_stretch - 0.75) * 4.0, 0.0, 1.0)
    bend = scale(rotate(rotation, _bend(state, table, row, here, at.REST)), 1.0 - wrapped)
    bend = add_scaled(bend, _bend(state, table, row, here, at.GUIDE), wrapped)
    force = add_scaled(force, bend, -get(state, here, at.SHEATHED) * get(state, here, at.LINE_PULL))

    none = scale(force, 0.0)
    stiffness = add_diagonal((none, none), inertia + damping + pin)
    put3(state, here, at.LOAD, force)
    put6(state, here, at.SUPPORT, add_outer(add_outer(stiffness, normal, firm), across, firm * BED_GRIP))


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
    put3(state, here, at.DRIFT, _within(sub(offset, get3(state, here, at.OFFSET)), FASTEST_DRIFT * leash))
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
