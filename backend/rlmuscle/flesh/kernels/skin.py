"""Skin and fat. The rig carries each node's guide; springs of fat hold the node over the muscles beneath.

The fat is stiff when pressed and soft in shear, so the skin rises with a muscle and slides over it.
"""

import numpy as np

from rlmuscle.compute.primitives import Memory, gather_record, uniform
from rlmuscle.compute.vectors import (
    Vector,
    add,
    add_diagonal,
    add_outer,
    add_scaled,
    apply,
    cross,
    dot,
    invert,
    mix,
    rotate,
    scale,
    sub,
)
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels import nodes
from rlmuscle.flesh.kernels import table as col
from rlmuscle.flesh.kernels.layout import Place, get, get3, get4, get6, put, put3, put6, slot
from rlmuscle.flesh.kernels.limbs import measure_volume, swelling
from rlmuscle.flesh.kernels.stepping import Transform, blend, no_blend, output, ride
from rlmuscle.flesh.kernels.table import constant, points_at, pose_at

HOLLOWING = 0.5  # share of the muscles' sinking that the skin follows; it spans the rest
# Over the leash:
SLIPPED = 0.4  # slide at which the muscles that lay under a node have half their say
FARTHEST = 0.4  # that the skin's own tension lets muscles move it
SWELL_BLEND = 0.85  # share of a node's swell that is its neighbours'


def _influence(state: Memory, here: Place, pose: int, index: int) -> Transform:
    bone = get(state, here, nodes.INFLUENCE + index)
    first = pose + col.TRANSFORMS
    translation = gather_record(state, first + 8, bone)[1]
    return (gather_record(state, first, bone), gather_record(state, first + 4, bone), translation)


def carry_skin(state: Memory, table: Memory, row: int, item: int, tick: int) -> None:
    """Start a node's substep."""
    here = slot(table, row, item)
    pose = pose_at(table, row, tick)
    rest = get3(state, here, at.REST)
    blended = no_blend(rest)
    for index in range(nodes.INFLUENCES):
        weight = get(state, here, nodes.INFLUENCE_WEIGHT + index)
        blended = blend(blended, _influence(state, here, pose, index), weight, rest)
    ride(state, here, pose, blended, rest, constant(state, table, row, col.LINEAR))
    turn = blended[0]
    put(state, here, nodes.FOLDED, np.maximum(2.0 * (1.0 - turn[0] * turn[0] - dot(turn[1], turn[1])), 0.0))


def publish_skin(state: Memory, table: Memory, row: int, item: int, tick: int) -> None:
    here = slot(table, row, item)
    guess = get3(state, here, at.START)
    swell = get(state, here, nodes.SMOOTH_SWELL)
    facing = nodes.normal(state, here)
    parity = tick % 2
    nodes.publish(
        state, table, row, nodes.POINT_RECORD + parity, item, (get(state, here, nodes.OPPOSITE), guess)
    )
    nodes.publish(state, table, row, nodes.NORMAL_RECORD + parity, item, (swell, facing))


def _follow_muscles(state: Memory, table: Memory, row: int, here: Place, tick: int, normal: Vector) -> Vector:
    """The shift from the guide at which the fat is at ease on the muscles."""
    guide = get3(state, here, at.GUIDE)
    moved = scale(rotate(get4(state, here, at.TURN), get3(state, here, nodes.BENEATH)), -1.0)
    effort = guide[0] * 0.0
    say = effort + 1e-6
    for index in range(nodes.SOURCES):
        raised, point = gather_record(
            state, points_at(table, row, tick), get(state, here, nodes.SOURCE + index)
        )
        weight = get(state, here, nodes.SOURCE_WEIGHT + index)
        moved = add_scaled(moved, sub(point, guide), weight)
        effort = effort + raised * weight
        say = say + weight
    leash = constant(state, table, row, col.LEASH)
    rise = dot(moved, normal)
    slide = add_scaled(moved, normal, -rise)
    slipped = SLIPPED * leash * say
    trust = 1.0 / (1.0 + dot(slide, slide) / (slipped * slipped))
    rise = trust * (rise + constant(state, table, row, col.SHOWING) * effort)
    shift = add_scaled(
        scale(normal, np.maximum(rise, HOLLOWING * rise)), slide, trust * get(state, here, nodes.DRAG)
    )
    farthest = FARTHEST * leash
    return scale(shift, 1.0 / np.sqrt(1.0 + dot(shift, shift) / (farthest * farthest)))


def load_skin(state: Memory, table: Memory, row: int, item: int, tick: int) -> None:
    """Gather the fat and the skin's tension into one spring, and measure the skin's form."""
    here = slot(table, row, item)
    rotation = get4(state, here, at.TURN)
    normal = nodes.normal(state, here)
    point = get3(state, here, at.START)
    shift = sub(point, get3(state, here, at.GUIDE))

    none = scale(point, 0.0)
    along = none
    across = none
    around = scale(rotate(rotation, get3(state, here, nodes.CURVE)), -1.0)
    swell = none[0]
    for index in range(nodes.NEIGHBOURS):
        neighbour = get(state, here, nodes.NEIGHBOUR + index)
        edge = sub(nodes.read(state, table, row, nodes.POINT_RECORD + tick % 2, neighbour)[1], point)
        along = add_scaled(along, edge, get(state, here, nodes.TANGENT + 2 * index))
        across = add_scaled(across, edge, get(state, here, nodes.TANGENT + 2 * index + 1))
        its_swell = nodes.read(state, table, row, nodes.NORMAL_RECORD + tick % 2, neighbour)[0]
        weight = get(state, here, nodes.SPREAD + index)
        around = add_scaled(around, edge, weight)
        swell = swell + its_swell * weight
    swell = mix(get(state, here, nodes.SWELL), swell, SWELL_BLEND)
    swell = swell * uniform(state, pose_at(table, row, tick) + col.CONTINUES)
    put(state, here, nodes.SMOOTH_SWELL, swell)
    measure_volume(state, table, row, item, tick, cross(along, across))

    ease = _follow_muscles(state, table, row, here, tick, normal)
    strain = sub(add_scaled(ease, normal, swell * swelling(state, here, swell)), shift)
    shear = get(state, here, nodes.FAT_SHEAR)
    pressed = get(state, here, nodes.FAT_NORMAL) - shear
    membrane = get(state, here, nodes.MEMBRANE)
    held = get(state, here, nodes.HELD)
    force = add_scaled(scale(strain, shear), normal, pressed * dot(strain, normal))
    put3(state, here, at.LOAD, add_scaled(add_scaled(force, around, membrane), shift, -held))
    even = add_diagonal((none, none), shear + held + 1.2 * membrane + 1e-6)
    put6(state, here, at.SUPPORT, add_outer(even, normal, pressed))


def move_skin(state: Memory, table: Memory, row: int, item: int, tick: int) -> None:
    here = slot(table, row, item)
    step = apply(invert(get6(state, here, at.SUPPORT)), get3(state, here, at.LOAD))
    put3(state, here, at.POSITION, add(get3(state, here, at.START), step))


def export_skin(state: Memory, table: Memory, row: int, item: int, tick: int) -> None:
    """Output the node's position, and the turn of its guide."""
    here = slot(table, row, item)
    out = output(table, row, item)
    put3(state, out, 0, get3(state, here, at.PREVIOUS))
    put(state, out, 3, get(state, here, at.TURN))
    put3(state, out, 4, get3(state, here, at.TURN + 1))
