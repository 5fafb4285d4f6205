"""The Hill fibre constraint, projected a whole line at a time.

Every tet has one edge along `u`, its fibre, so its fibre stretch |F d| is that edge's stretch s. Per unit
of volume the energy is σ Ψ(s), where Ψ' is the Hill force of `rlmuscle.hill`. About the present stretch
that is an XPBD constraint with C = Ψ' / Ψ'' and compliance 1 / (σ Ψ''). The constraints of one line form
a tridiagonal system, which `project_lines` solves exactly: tension reaches end to end in one sweep.
"""

import numpy as np

from rlmuscle import hill
from rlmuscle.arrays import Real
from rlmuscle.compute.primitives import Memory, store_within, uniform
from rlmuscle.compute.vectors import Vector, add, add_scaled, clamp, dot, norm, positive, scale, sub
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels.layout import (
    Place,
    address,
    beside,
    drive_at,
    get,
    get3,
    put,
    put3,
    scratch,
    slot,
)

# Modulus, over the peak stress, with which the aponeurosis holds the parts of a line to the same stretch.
# It adds no net force, and keeps the descending limb of the force-length curve from tearing a belly.
APONEUROSIS = 1.0
ACTIVE_SLOPE = 1.3  # the steepest that the active force-length curve gets
PASSIVE_LIMIT = 1.0  # of the peak force: animation may stretch a muscle further than life would


def _segment(state: Memory, here: Place, lines: int) -> Vector:
    return sub(get3(state, beside(here, lines), at.POSITION), get3(state, here, at.POSITION))


def measure_lines(state: Memory, table: Memory, row: int, line: int, substep: int) -> None:
    """Spread each line's lengthening evenly over its fleshy part.

    It is measured on chords of two segments, so a line that zigzags gains nothing, and is pulled straight.
    """
    lines = table[row + at.LINES]
    start = slot(table, row, line)
    gained = get(state, start, at.LENGTH) * 0.0
    fleshy = gained + 1e-9
    before = (gained, gained, gained)
    for segment in range(table[row + at.SEGMENTS]):
        here = beside(start, segment * lines)
        share = get(state, here, at.FLESHY)
        length = get(state, here, at.LENGTH)
        step = _segment(state, here, lines)
        gained = gained + positive(share) * length * (
            norm(add(before, step)) / get(state, here, at.CHORD) - 1.0
        )
        fleshy = fleshy + share * length
        before = step
    strain = gained / fleshy
    for segment in range(table[row + at.SEGMENTS]):
        here = beside(start, segment * lines)
        stretch = 1.0 + strain * get(state, here, at.FLESHY)
        store_within(state, address(here, at.LINE_STRETCH), stretch, lines - line)


def matrix_stretch(state: Memory, here: Place) -> Real:
    """The stretch at which the matrix around a segment is free of stress (see `vertices`)."""
    return clamp(get(state, here, at.LINE_STRETCH), 0.6, 2.0)


def passive_force(length: Real, rest_length: Real) -> Real:
    """The passive force beyond what the rest shape already bears."""
    force = hill.passive_force_length(length) - hill.passive_force_length(rest_length)
    return np.minimum(np.maximum(force, 0.0), PASSIVE_LIMIT)


def tense_fibres(state: Memory, table: Memory, row: int, item: int, substep: int) -> None:
    """Find each segment's tension and compliance: fibre and tendon in series, the matrix beside them."""
    here = slot(table, row, item)
    drive = drive_at(table, row, substep)
    segment = _segment(state, here, table[row + at.LINES])
    length = norm(segment)
    per_length = 1.0 / get(state, here, at.LENGTH)
    stretch = length * per_length

    rest_fibre = uniform(state, drive + at.REST_FIBRE)
    active = uniform(state, drive + at.ACTIVATION) * get(state, here, at.CONTRACTILE)
    passive = passive_force(stretch * rest_fibre, rest_fibre)
    force = active * hill.active_force_length(stretch * rest_fibre) + passive
    slope = (ACTIVE_SLOPE * active + hill.passive_stiffness(passive)) * rest_fibre
    fleshy = get(state, here, at.FLESHY) * (1.0 / APONEUROSIS)
    series = get(state, here, at.STRENGTH) / (
        fleshy + (1.0 - get(state, here, at.FLESHY)) * hill.TENDON_STRAIN
    )
    tension = series * (stretch - get(state, here, at.LINE_STRETCH) + fleshy * force)
    stiffness = series * (1.0 + fleshy * slope)

    mean = matrix_stretch(state, here)
    matrix = (
        uniform(state, drive + at.MODULUS) * get(state, here, at.AREA) * (1.0 / (mean * mean * mean) - 1.0)
    )
    tension = tension + matrix * stretch

    out = scratch(table, row, item)
    per_length_now = 1.0 / length
    put3(state, out, at.DIRECTION, scale(segment, per_length_now * positive(get(state, here, at.AREA))))
    put(state, out, at.TENSION, tension)
    put(state, out, at.TAUTNESS, 2.0 * np.maximum(tension, 0.0) * per_length_now)
    put(state, out, at.COMPLIANCE, 1.0 / ((stiffness + np.maximum(matrix, 0.0)) * per_length + 1e-9))


def project_lines(state: Memory, table: Memory, row: int, line: int, substep: int) -> None:
    """Solve (α + ∇C W ∇C^T) dλ = ∇C step along one line by Thomas's method, and move its vertices."""
    lines = table[row + at.LINES]
    segments = table[row + at.SEGMENTS]
    start = scratch(table, row, line)
    ratio = get(state, start, at.TENSION) * 0.0
    value = ratio
    for segment in range(segments):
        near = beside(start, segment * lines)
        far = beside(near, lines)
        direction = get3(state, near, at.DIRECTION)
        give = dot(direction, get3(state, near, at.GIVE_AHEAD)) + dot(
            direction, get3(state, far, at.GIVE_BEHIND)
        )
        before = dot(direction, get3(state, near, at.GIVE_BEHIND))
        pivot = 1.0 / (get(state, near, at.COMPLIANCE) + give - before * ratio)
        opening = dot(direction, sub(get3(state, far, at.STEP), get3(state, near, at.STEP)))
        ratio = dot(direction, get3(state, far, at.GIVE_AHEAD)) * pivot
        value = (opening + before * value) * pivot
        store_within(state, address(near, at.CHAIN_RATIO), ratio, lines - line)
        store_within(state, address(near, at.CHAIN_VALUE), value, lines - line)

    ahead = ratio * 0.0
    for done in range(segments + 1):
        vertex = (segments - done) * lines
        near = beside(start, vertex)
        behind = ahead * 0.0
        if done < segments:
            earlier = beside(near, -lines)
            behind = get(state, earlier, at.CHAIN_VALUE) + get(state, earlier, at.CHAIN_RATIO) * ahead
        step = add_scaled(get3(state, near, at.STEP), get3(state, near, at.GIVE_AHEAD), ahead)
        step = add_scaled(step, get3(state, near, at.GIVE_BEHIND), -behind)
        here = slot(table, row, line + vertex)
        position = get3(state, here, at.POSITION)
        store_within(state, address(here, at.POSITION), position[0] + step[0], lines - line)
        store_within(state, address(here, at.POSITION + 1), position[1] + step[1], lines - line)
        store_within(state, address(here, at.POSITION + 2), position[2] + step[2], lines - line)
        ahead = behind
