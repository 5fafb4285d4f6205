"""Contact between patches, which slide on each other.

Patches meet only here, once a substep. Each touching vertex follows the nearest point of one face of
another patch, and gets a spring along that face's normal as one more support. Both sides do so, each
moving only itself, so no two threads write one vertex and no cage ever joins two tissues.
"""

import numpy as np

from rlmuscle.arrays import Real
from rlmuscle.compute.primitives import Memory
from rlmuscle.compute.vectors import add_outer, add_scaled, clamp, cross, dot, norm, scale, sub, unit
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels.layout import get, get3, get6, pick3, put, put3, put6, slot

OVERHANG = 0.004  # m past the edge of a face, over which its contact fades


def share(state: Memory, table: Memory, row: int, item: int, substep: int) -> None:
    """Put the vertex's guessed position where other patches can read it."""
    shared = (table[row + at.SHARED] + item, table[row + at.SHARED_SIZE])
    put3(state, shared, 0, get3(state, slot(table, row, item), at.START))


def _cell(point: Real, limit: Real) -> Real:
    return np.maximum(np.minimum(np.floor(point), limit - 1.0), 0.0)


def touch(state: Memory, table: Memory, row: int, item: int, substep: int) -> None:
    """Take one Newton step towards the nearest point of the face, and add the contact's spring."""
    here = slot(table, row, item)
    own = (table[row + at.CONTACT] + item, table[row + at.SIZE])
    shared = (table[at.SHARED], table[row + at.SHARED_SIZE])
    s, t = (get(state, own, at.FACE_POINT), get(state, own, at.FACE_POINT + 1))
    s_limit, t_limit = (get(state, own, at.FACE_LIMIT), get(state, own, at.FACE_LIMIT + 1))
    s_stride, t_stride = (get(state, own, at.FACE_STRIDE), get(state, own, at.FACE_STRIDE + 1))
    s_cell, t_cell = (_cell(s, s_limit), _cell(t, t_limit))
    first = get(state, own, at.FACE) + s_cell * s_stride + t_cell * t_stride

    corner = pick3(state, shared, 0, first)
    s_edge = sub(pick3(state, shared, 0, first + s_stride), corner)
    t_edge = sub(pick3(state, shared, 0, first + t_stride), corner)
    twist = sub(sub(sub(pick3(state, shared, 0, first + s_stride + t_stride), corner), s_edge), t_edge)
    s_tangent = add_scaled(s_edge, twist, t - t_cell)
    t_tangent = add_scaled(t_edge, twist, s - s_cell)
    point = add_scaled(add_scaled(corner, s_edge, s - s_cell), t_tangent, t - t_cell)
    apart = sub(get3(state, here, at.START), point)

    area = cross(s_tangent, t_tangent)
    normal = unit(area)
    dual = scale(normal, 1.0 / (norm(area) + 1e-9))
    s_next = s + clamp(dot(apart, cross(t_tangent, dual)), -0.5, 0.5)
    t_next = t + clamp(dot(apart, cross(dual, s_tangent)), -0.5, 0.5)
    s_within, t_within = (clamp(s_next, 0.0, s_limit), clamp(t_next, 0.0, t_limit))
    put(state, own, at.FACE_POINT, s_within)
    put(state, own, at.FACE_POINT + 1, t_within)

    overhang = norm(add_scaled(scale(s_tangent, s_next - s_within), t_tangent, t_next - t_within))
    fade = clamp(1.0 - overhang * (1.0 / OVERHANG), 0.0, 1.0)
    push = get(state, own, at.PUSH) * fade
    depth = get(state, own, at.GAP) - dot(apart, normal)
    force = np.maximum(push * depth, get(state, own, at.PULL) * fade * depth)
    put3(state, here, at.LOAD, add_scaled(get3(state, here, at.LOAD), normal, force))
    # The other side gives way too, so each counts the spring twice as stiff and closes half the depth.
    put6(state, here, at.SUPPORT, add_outer(get6(state, here, at.SUPPORT), normal, 2.0 * push))
