"""The one law of contact: a spring along the normal that joins a point's other supports."""

import numpy as np

from rlmuscle.arrays import Real
from rlmuscle.compute.primitives import Memory
from rlmuscle.compute.vectors import Vector, add_outer, add_scaled, clamp
from rlmuscle.flesh.kernels import layout as at
from rlmuscle.flesh.kernels.layout import Place, get3, get6, put3, put6

PLAY = 0.00015  # m, within which nothing pushes or pulls, so that the rest shape stays as it is
CUSHION = 0.0005  # m, over which a contact stiffens


def resist(depth: Real, firmness: Real, most: Real) -> tuple[Real, Real]:
    """Pressure at a depth, and a bound on its slope that rises ahead of it, so a contact does not chatter.

    The pressure stops at `most`: a pose that leaves no room makes tissues overlap, and does not crush them.
    """
    sunk = np.maximum(depth - PLAY, 0.0)
    eased = firmness * sunk / (sunk + CUSHION)
    slope = firmness * clamp(0.25 + depth * (0.75 / CUSHION), 0.0, 1.0)
    return (np.minimum(eased * sunk, most), np.minimum(slope, 2.0 * most / (sunk + 1e-9)))


def add_spring(state: Memory, here: Place, direction: Vector, force: Real, stiffness: Real) -> None:
    put3(state, here, at.LOAD, add_scaled(get3(state, here, at.LOAD), direction, force))
    put6(state, here, at.SUPPORT, add_outer(get6(state, here, at.SUPPORT), direction, stiffness))
