"""What a plan is: a velocity now and at each of `KNOTS` later moments, with straight ramps between.

Places and velocities are complex x + iy. Places follow from velocities by one matrix, so that guidance can
solve for the smallest change that meets its aims.
"""

import numpy as np

from rlmuscle.arrays import FloatArray

BEAT = 0.4  # s, between knots, and between the samples of a past
KNOTS = 13
PAST = 8  # samples, of which the last is now
HORIZON = BEAT * KNOTS  # s
TICK = BEAT / 2  # s, between the points at which plans are compared
POINTS = 2 * KNOTS + 1  # of which the first is now
POINT_TIMES = TICK * np.arange(POINTS)
KNOT_TIMES = BEAT * np.arange(1, KNOTS + 1)  # of the later knots


def velocity_basis(times: FloatArray) -> FloatArray:
    """(times, KNOTS + 1): each knot's share of the velocity. Past the horizon, the last velocity holds."""
    return np.maximum(1.0 - np.abs(np.minimum(times / BEAT, KNOTS)[:, None] - np.arange(KNOTS + 1)), 0.0)


def place_basis(times: FloatArray) -> FloatArray:
    """(times, KNOTS + 1), s: the integral of `velocity_basis`."""

    def area(to: FloatArray) -> FloatArray:
        to = np.clip(to, -1.0, 1.0)
        return to - to * np.abs(to) / 2

    knots = np.arange(KNOTS + 1)
    basis = BEAT * (area(np.minimum(times / BEAT, KNOTS)[:, None] - knots) - area(-1.0 * knots))
    basis[:, -1] += np.maximum(times - HORIZON, 0.0)
    return basis


def places_at(starts: np.ndarray | complex, velocities: np.ndarray, times: FloatArray) -> np.ndarray:
    """(..., times) from starts (...) and plans (..., KNOTS + 1)."""
    return np.asarray(starts)[..., None] + velocities @ place_basis(times).T
