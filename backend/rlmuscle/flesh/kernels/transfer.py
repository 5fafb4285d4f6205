"""Between a level and its cage, whose vertices are every second one of the level's."""

from rlmuscle.compute.primitives import Memory, gather
from rlmuscle.compute.vectors import add, add_diagonal, add_scaled, positive, scale, sub
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels.layout import address, first_slot, get, get3, pick3, put3, put6, scratch, slot


def restrict(state: Memory, table: Memory, row: int, item: int, substep: int) -> None:
    """Give a cage vertex its twin's position, and its share of its children's net forces and supports."""
    here = slot(table, row, item)
    finer = first_slot(table, row - at.COLUMNS)
    position = pick3(state, finer, at.POSITION, get(state, here, at.TWIN))
    force = scale(position, 0.0)
    diagonal = force
    others = force
    distress = force[0]
    for index in range(at.CHILDREN):
        child = get(state, here, at.CHILD + index)
        weight = get(state, here, at.CHILD_WEIGHT + index)
        force = add_scaled(force, pick3(state, finer, at.RESIDUAL, child), weight)
        diagonal = add_scaled(diagonal, pick3(state, finer, at.SUPPORT, child), weight)
        others = add_scaled(others, pick3(state, finer, at.SUPPORT + 3, child), weight)
        distress = distress + gather(state, address(finer, at.DISTRESS), child) * weight
    put3(state, here, at.POSITION, position)
    put3(state, here, at.START, position)
    put3(state, here, at.RESIDUAL, force)
    put6(state, here, at.SUPPORT, add_diagonal((diagonal, others), distress))


def prolong(state: Memory, table: Memory, row: int, item: int, substep: int) -> None:
    """Move a vertex by the barycentric blend of its cage's change."""
    here = slot(table, row, item)
    cage = first_slot(table, row + at.COLUMNS)
    position = get3(state, here, at.POSITION)
    correction = scale(position, 0.0)
    for index in range(at.PARENTS):
        parent = get(state, here, at.PARENT + index)
        change = sub(pick3(state, cage, at.POSITION, parent), pick3(state, cage, at.START, parent))
        correction = add_scaled(correction, change, 1.0 / at.PARENTS)
    correction = scale(correction, positive(get(state, here, at.MATRIX_BOUND)))  # not the slots that only pad
    put3(state, scratch(table, row, item), at.CORRECTION, correction)
    put3(state, here, at.POSITION, add(position, correction))
