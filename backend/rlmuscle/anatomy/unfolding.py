"""Where warps have bent a muscle too sharply, its cells are opened up again."""

from dataclasses import replace
from functools import cache, reduce

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import minimize

from rlmuscle.anatomy.atlas import rooted
from rlmuscle.anatomy.quality import Cells, edge_operator, squareness, squareness_slope
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Muscle

# Coarse lattices cut corners, so each can fold where the volume itself does not.
_LATTICES = ((2, 1, 1), (3, 1, 1), (5, 1, 1), (4, 2, 1), (6, 2, 1), (10, 2, 1), (7, 3, 2), (16, 4, 1))
_STIFFNESS = np.geomspace(3e3, 3e6, 10)  # of each round, against a cost of 1 for each step squared
_ENOUGH = 0.6  # of the wanted squareness


def unfolded(muscle: Muscle, wanted: float = 0.19, also: tuple[Cells, ...] = ()) -> Muscle:
    """The muscle after a small smooth change that brings the scaled Jacobian of every cell near `wanted`.

    The usual lattices are checked, and `also` the given ones.
    """
    shape = muscle.control.shape
    operator = _operator(shape[:3], also)
    edges = (operator @ muscle.control.reshape(-1, 3)).reshape(-1, 3, 3)
    if squareness(edges).min() >= _ENOUGH * wanted:
        return muscle
    # The unknowns move blurred patches of control points, in steps of a tenth of the muscle's thickness.
    blur = reduce(np.kron, [gaussian_filter1d(np.eye(count), 0.6, 0, mode="nearest") for count in shape[:3]])
    thickness = np.linalg.norm(muscle.control[:, :, -1] - muscle.control[:, :, 0], axis=-1).mean()
    patches = 0.1 * thickness * blur

    steps, frames = np.zeros(muscle.control.size), edges
    watched = np.zeros(len(edges), bool)
    for stiffness in _STIFFNESS:
        watched |= squareness(frames) < wanted + 0.08
        problem = (edges[watched], operator[np.repeat(watched, 3)] @ patches, wanted, stiffness)
        steps = minimize(_cost, steps, problem, "L-BFGS-B", jac=True, options={"maxiter": 12}).x
        frames = edges + (operator @ (patches @ steps.reshape(-1, 3))).reshape(-1, 3, 3)
        if squareness(frames).min() >= _ENOUGH * wanted:
            break
    return rooted(replace(muscle, control=muscle.control + (patches @ steps.reshape(-1, 3)).reshape(shape)))


def _cost(
    steps: FloatArray, edges: FloatArray, effect: FloatArray, wanted: float, stiffness: float
) -> tuple[float, FloatArray]:
    frames = edges + (effect @ steps.reshape(-1, 3)).reshape(-1, 3, 3)
    short = np.minimum(squareness(frames) - wanted, 0)
    slope = effect.T @ (short[:, None, None] * squareness_slope(frames)).reshape(-1, 3)
    return float(steps @ steps + stiffness * short @ short), 2 * (steps + stiffness * slope.ravel())


@cache
def _operator(shape: Cells, also: tuple[Cells, ...]) -> sparse.csr_array:
    return edge_operator(shape, _LATTICES + also)[0]
