"""The Hill fibre constraint, projected a whole line at a time.

Every tet has one edge along `u`, so its stretch along the fibre, s = |F d|, is that edge's. A line of such
segments is one fibre in series with tendon. Its energy per volume is σ Ψ(l), where l is the fibre's length
and Ψ' the force of `rlmuscle.hill`; thick segments pull harder than thin ones, so a belly gathers and
bulges. About its present stretch, a segment is an XPBD constraint with C = Ψ' / Ψ'' and compliance
1 / (σ Ψ''). Those of one line form a tridiagonal system, which `project_lines` solves exactly, so tension
reaches from end to end in one sweep.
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
# It adds no net force. The lower it is, the more an active belly bulges.
APONEUROSIS = 1.2
TOE = 0.2
# Among its neighbours, a belly grows taller as it shortens and narrower as it lengthens. An active one does
# both, as pennate fibres do when they swing up.
ROUNDING = 0.7  # gain of height over width at full activation
ACTIVE_SLOPE = 1.3  # the steepest that the active force-length curve gets
PASSIVE_LIMIT = 1.0  # of the peak force: animation may stretch a muscle further than life would


def _segment(state: Memory, here: Place, lines: int) -> Vector:
    return sub(get3(state, beside(here, lines), at.POSITION), get3(state, here, at.POSITION))


def measure_lines(state: Memory, table: Memory, row: int, line: int, substep: int) -> None:
    """Find the strain of each line's fibre, which spans the line's fleshy part.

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
        strain = positive(share) * (norm(add(before, step)) / get(state, here, at.CHORD) - 1.0)
        gained = gained + length * strain
        fleshy = fleshy + share * length
        before = step
    strain = gained / fleshy
    for segment in range(table[row + at.SEGMENTS]):
        here = beside(start, segment * lines)
        store_within(state, address(here, at.FIBRE_STRAIN), strain, lines - line)


def firmness(tension: Real) -> Real:
    """Stiffness of connective tissue over that at peak force. It is soft at first, so slight effort shows."""
    return TOE + (1.0 - TOE) * tension


def passive_force(length: Real, rest_length: Real) -> Real:
    """The passive force beyond what the rest shape already bears."""
    force = hill.passive_force_length(length) - hill.passive_force_length(rest_length)
    return np.minimum(np.maximum(force, 0.0), PASSIVE_LIMIT)


def excite_fibres(state: Memory, table: Memory, row: int, item: int, substep: int) -> None:
    """Apply the Hill law to the segment's fibre, and find what stretch the segment would settle at."""
    here = slot(table, row, item)
    drive = drive_at(table, row, substep)
    activation = uniform(state, drive + at.ACTIVATION)
    rest_fibre = uniform(state, drive + at.REST_FIBRE)
    strain = get(state, here, at.FIBRE_STRAIN)
    fibre = (1.0 + strain) * rest_fibre
    active = activation * hill.active_force_length(fibre)
    passive = passive_force(fibre, rest_fibre)
    slope = (ACTIVE_SLOPE * activation + hill.passive_stiffness(passive)) * rest_fibre

    fleshy = get(state, here, at.FLESHY)
    contractile = get(state, here, at.CONTRACTILE)
    shortened = clamp(1.0 + strain, 0.5, 1.0)
    room = shortened * shortened * shortened  # a belly that is bunched up already can gather little more
    softness = 1.0 / firmness(activation + passive)
    give = fleshy * room * softness * (1.0 / APONEUROSIS)
    tendon = (1.0 - fleshy) * hill.TENDON_STRAIN * softness
    easy = 1.0 + strain * fleshy + give * active * (1.0 - contractile) + tendon * (active + passive)
    series = get(state, here, at.STRENGTH) / (give + tendon)
    put(state, here, at.EASY_STRETCH, easy)
    confined = get(state, here, at.CONFINED) * fleshy
    tallness = 1.0 + confined * np.maximum(1.0 / clamp(easy, 0.5, 1.0) - 1.0, np.minimum(easy - 1.0, 0.3))
    tallness = tallness * (
        1.0 + ROUNDING * activation * softness * room * contractile * fleshy * positive(confined)
    )
    put(state, here, at.ROUNDING, get(state, here, at.ACROSS_SPRING) * (tallness * tallness - 1.0))
    put(state, here, at.SWELLING, tallness / _bounded(easy))
    put(state, here, at.LINE_PULL, get(state, here, at.STRENGTH) * (active + passive))
    put(state, here, at.SERIES, series)
    put(state, here, at.STIFFNESS, series * (1.0 + give * slope))


def _bounded(stretch: Real) -> Real:
    return clamp(stretch, 0.45, 2.0)


def tense_fibres(state: Memory, table: Memory, row: int, item: int, substep: int) -> None:
    """Find each segment's tension and compliance: fibre and tendon in series, the matrix beside them."""
    here = slot(table, row, item)
    segment = _segment(state, here, table[row + at.LINES])
    length = norm(segment)
    per_length = 1.0 / get(state, here, at.LENGTH)
    stretch = length * per_length
    easy = get(state, here, at.EASY_STRETCH)
    section = get(state, here, at.MATRIX_PULL)
    matrix = section * (get(state, here, at.SWELLING) / (_bounded(easy) * _bounded(easy)) - 1.0)
    tension = (
        get(state, here, at.LINE_PULL) + get(state, here, at.SERIES) * (stretch - easy) + matrix * stretch
    )
    stiffness = get(state, here, at.STIFFNESS)

    out = scratch(table, row, item)
    per_length_now = 1.0 / length
    put3(state, out, at.DIRECTION, scale(segment, per_length_now * positive(section)))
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
