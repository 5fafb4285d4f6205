"""The volume constraint of each cell of six tets, and the barrier that keeps each tet from inverting.

One constraint a tet would outnumber the vertices' freedoms and lock the mesh, so a cell's tets share one:

    C = V - V0,    dλ = (C - αλ) / (w + α),    α = V0 / K,    w = Σ |∇C|² / m

Here m is the cell's share of a corner's effective mass, inertia and matrix stiffness together. The
multiplier λ lasts from substep to substep, so held tissue converges to its true equilibrium.
"""

import numpy as np

from rlmuscle.arrays import Real
from rlmuscle.compute.primitives import Memory, store_within, uniform
from rlmuscle.compute.vectors import (
    Vector,
    add,
    add_diagonal,
    add_outer,
    add_scaled,
    clamp,
    cross,
    dot,
    positive,
    scale,
    sub,
)
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels.layout import Place, beside, get, get3, pose_at, put, put3, put6, scratch, slot

BULK_MODULUS = 2.0e6  # Pa
VOLUME_GAIN = 15.0  # weight of the volume constraint against the matrix within one sweep
URGENT = 0.02  # share of its volume by which a cell must be off for that weight to double
MOST_URGENCY = 6.0
KEPT = 0.03  # share of a multiplier's update that lasts; more would ring with the momentum of the guess
LASTING_PRESSURE = 10.0  # the most that lasts, over the matrix's modulus: more winds up in a crushed fold
BARRIER = 40.0  # modulus of a crushed tet, over the matrix's
CRUSHED = 0.5  # share of its rest volume below which a tet resists


def _spoke(state: Memory, table: Memory, row: int, here: Place, column: int) -> Vector:
    """From the cell's near corner to the corner whose distance is in the table's `column`."""
    return sub(get3(state, beside(here, table[row + column]), at.POSITION), get3(state, here, at.POSITION))


def _volume(state: Memory, table: Memory, row: int, here: Place) -> tuple[Real, Vector]:
    """The cell's volume, and six times its gradient at the far corner."""
    gradient = scale(get3(state, here, at.POSITION), 0.0)
    for tet in range(6):
        spoke = _spoke(state, table, row, here, at.RING + tet)
        gradient = add(gradient, cross(spoke, _spoke(state, table, row, here, at.RING + tet + 1)))
    return (dot(gradient, _spoke(state, table, row, here, at.DIAGONAL)) * (1.0 / 6.0), gradient)


def adopt_volume(state: Memory, table: Memory, row: int, item: int, substep: int) -> None:
    """On a cage, keep each cell at its present volume: the fine level's error comes down as a force."""
    here = slot(table, row, item)
    put(state, here, at.VOLUME, _volume(state, table, row, here)[0])


def _tet_stress(state: Memory, here: Place, tet: int, volume: Real, swelling: Real) -> tuple[Real, Real]:
    """A tet's dE/dV and d²E/dV² per unit of modulus: the neo-Hookean term -J / m, and the barrier."""
    rest = get(state, here, at.TET_VOLUME + tet)
    inverse = 1.0 / np.maximum(rest, get(state, here, at.VOLUME_FLOOR))
    margin = (volume - rest) * inverse + (1.0 - CRUSHED)
    stiffness = BARRIER * inverse * clamp(1.5 - 5.0 * margin, 0.0, 1.0)  # rises ahead of the force
    return (BARRIER * np.minimum(margin, 0.0) - swelling * rest * inverse, stiffness)


def _project(state: Memory, table: Memory, row: int, item: int, substep: int) -> Real:
    """Write the cell's forces on its corners and their stiffness, and return the multiplier's update."""
    here = slot(table, row, item)
    out = scratch(table, row, item)
    modulus = get(state, here, at.MODULUS)
    dt = uniform(state, pose_at(table, row, substep) + at.STEP_TIME)
    diagonal = _spoke(state, table, row, here, at.DIAGONAL)

    volume, far = _volume(state, table, row, here)
    none = scale(far, 0.0)
    spread = add_outer((none, none), far, 2.0 / 36.0)  # Σ ∇C ∇C^T; the near corner's mirrors the far one's
    for corner in range(6):
        chord = sub(
            _spoke(state, table, row, here, at.RING + corner + 2),
            _spoke(state, table, row, here, at.RING + corner),
        )
        spread = add_outer(spread, cross(chord, diagonal), 1.0 / 36.0)
    matrix = get(state, here, at.CORNER_MATRIX)
    rest = np.abs(get(state, here, at.VOLUME))
    compliance = rest * (1.0 / BULK_MODULUS)
    multiplier = get(state, here, at.PRESSURE)
    error = volume - get(state, here, at.VOLUME) - compliance * multiplier
    urgency = np.minimum(np.abs(error) / (rest * URGENT + 1e-18), MOST_URGENCY)
    mass = VOLUME_GAIN * (1.0 + urgency) * (modulus * matrix + get(state, here, at.CORNER_MASS) / (dt * dt))
    stiffness = mass / (spread[0][0] + spread[0][1] + spread[0][2] + mass * compliance + 1e-24)
    update = error * stiffness
    stiffness = stiffness * (1.0 + urgency / (1.0 + urgency))  # the slope of that update
    multiplier = multiplier + update

    opposite = beside(here, table[row + at.DIAGONAL] - table[row + at.LINES])
    swelling = 0.5 * (get(state, here, at.SWELLING) + get(state, opposite, at.SWELLING))

    # Each tet pulls on its two ring corners and on the diagonal's ends; `carried` passes round the ring.
    far_force = none
    total = none
    carried = none
    first = none
    crushing = none[0]
    for tet in range(6):
        spoke = _spoke(state, table, row, here, at.RING + tet)
        following = _spoke(state, table, row, here, at.RING + tet + 1)
        face = cross(spoke, following)
        stress, curvature = _tet_stress(state, here, tet, dot(face, diagonal) * (1.0 / 6.0), swelling)
        push = (multiplier + modulus * stress) * (-1.0 / 6.0)
        side = cross(following, diagonal)
        other_side = cross(diagonal, spoke)
        force = add_scaled(carried, side, push)
        carried = scale(other_side, push)
        far_force = add_scaled(far_force, face, push)
        total = add(total, force)
        crushing = crushing + curvature * (dot(face, face) + dot(side, side) + dot(other_side, other_side))
        if tet == 0:
            first = force
        else:
            put3(state, out, at.CORNER_FORCE + 3 * tet, force)
    put3(state, out, at.CORNER_FORCE, add(first, carried))
    put3(state, out, at.CORNER_FORCE + 18, far_force)
    put3(state, out, at.CORNER_FORCE + 21, scale(add(add(total, carried), far_force), -1.0))
    put(state, out, at.CRUSHING, modulus * crushing * (1.0 / 36.0))
    even = 0.5 * np.abs(multiplier + modulus * (1.0 - swelling)) * matrix
    put6(
        state,
        out,
        at.CELL_STIFFNESS,
        add_diagonal((scale(spread[0], stiffness), scale(spread[1], stiffness)), even),
    )
    return update


def project_cells(state: Memory, table: Memory, row: int, item: int, substep: int) -> None:
    _project(state, table, row, item, substep)


def project_cells_and_keep(state: Memory, table: Memory, row: int, item: int, substep: int) -> None:
    """The finest level's last projection of a substep, which hands the multiplier on to the next."""
    here = slot(table, row, item)
    update = _project(state, table, row, item, substep)
    limit = LASTING_PRESSURE * get(state, here, at.MODULUS)
    put(state, here, at.PRESSURE, clamp(get(state, here, at.PRESSURE) + KEPT * update, -limit, limit))


def inspect_lines(state: Memory, table: Memory, row: int, line: int, substep: int) -> None:
    """Output the volume of the cells along one line, and how many of their tets are inverted."""
    lines = table[row + at.LINES]
    volume = get(state, slot(table, row, line), at.MODULUS) * 0.0
    inverted = volume
    for segment in range(table[row + at.SEGMENTS]):
        here = slot(table, row, line + segment * lines)
        cell = positive(get(state, here, at.MODULUS))
        diagonal = _spoke(state, table, row, here, at.DIAGONAL)
        for tet in range(6):
            spoke = _spoke(state, table, row, here, at.RING + tet)
            six_volumes = dot(cross(spoke, _spoke(state, table, row, here, at.RING + tet + 1)), diagonal)
            volume = volume + cell * six_volumes * (1.0 / 6.0)
            inverted = inverted + cell * positive(-1e6 * six_volumes)
    store_within(state, table[row + at.HEALTH] + line, volume, lines - line)
    store_within(state, table[row + at.HEALTH] + lines + line, inverted, lines - line)
