"""Where a foot can stand, and how high it must swing to get there. Places and directions are complex."""

import math

from numba import njit

from rlmuscle.arrays import FloatArray
from rlmuscle.crowd.ground import height
from rlmuscle.crowd.kinematics import clamp

Sole = tuple[float, float, float]  # m: from the ankle back to the heel, ahead to the ball, ahead to the toe
_SHIFTS = 6  # tried on each side of the wanted place


@njit(cache=True)
def _median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@njit(cache=True)
def foothold(tile: FloatArray, place: complex, ahead: complex, sole: Sole) -> tuple[float, float, float]:
    """The height under the ankle of a foot laid at `place`, and its slopes ahead and to the left.

    A riser under the foot does not tip it.
    """
    heel, ball, toe = sole
    middle = (ball - heel) / 2
    a, b = height(tile, place - heel * ahead), height(tile, place + middle * ahead)
    c, d = height(tile, place + ball * ahead), height(tile, place + toe * ahead)
    slope = clamp(
        _median((b - a) / (middle + heel), (c - b) / (ball - middle), (d - c) / (toe - ball)), -0.5, 0.5
    )
    across = 0.35 * ball
    left = (height(tile, place + ahead * complex(ball, across)) - c) / across
    right = (c - height(tile, place + ahead * complex(ball, -across))) / across
    level = max(a + slope * heel, b - slope * middle, c - slope * ball)
    return level, slope, clamp(_median(left, right, 0.0), -0.4, 0.4)


@njit(cache=True)
def best_shift(tile: FloatArray, place: complex, ahead: complex, sole: Sole, before: float) -> float:
    """How far ahead of `place` a foot lies best: on even ground, near it, and near the choice `before`."""
    heel, ball, toe = sole
    back, spacing = heel + 0.25 * ball, (heel + toe + 0.6 * ball) / 4
    best, least = 0.0, math.inf
    for step in range(-_SHIFTS, _SHIFTS + 1):
        shift = step * 0.2 * ball
        start = place + (shift - back) * ahead
        a, b = height(tile, start), height(tile, start + spacing * ahead)
        cost = 0.4 * (shift / ball) ** 2 + 0.3 * abs(shift - before) / ball
        for sample in range(2, 5):
            c = height(tile, start + sample * spacing * ahead)
            cost += min(max(abs(a - 2 * b + c) - 0.01, 0.0) / 0.05, 1.2)
            a, b = b, c
        if cost < least:
            best, least = shift, cost
    return best


@njit(cache=True)
def side_shift(tile: FloatArray, place: complex, ahead: complex, sole: Sole, before: float) -> float:
    """How far to the left of `place` a foot keeps clear of an edge that runs along it."""
    heel, ball, _ = sole
    across = 0.5j * ball * ahead
    best, least = 0.0, math.inf
    for step in range(-3, 4):
        shift = step * 0.2 * ball
        cost = 1.5 * (shift / ball) ** 2 + 0.5 * abs(shift - before) / ball
        for along in (-heel, ball):
            middle = place + complex(along, shift) * ahead
            kink = height(tile, middle - across) - 2 * height(tile, middle) + height(tile, middle + across)
            cost += clamp((abs(kink) - 0.03) / 0.04, 0.0, 1.0)
        if cost < least:
            best, least = shift, cost
    return best


@njit(cache=True)
def swing_height(progress: float, start: float, end: float, hump: float) -> float:
    """The height of the ground that a swinging foot rides on. It rises early and drops late."""
    share = 1 - (1 - progress) ** 2 if end > start else progress**2
    return start + share * (end - start) + hump * math.sqrt(max(4 * progress * (1 - progress), 0.0))


@njit(cache=True)
def hump(
    tile: FloatArray, start: complex, end: complex, low: float, high: float, ahead: complex, sole: Sole
) -> float:
    """The `hump` of `swing_height` that clears the ground from `start` (height `low`) to `end` (`high`)."""
    needed, edge, before = 0.0, 0.0, 0.0
    for sample in range(1, 8):
        progress = sample / 8
        place = start + progress * (end - start)
        under = height(tile, place + sole[2] * ahead)
        top = max(height(tile, place - sole[0] * ahead), under)
        needed = max(
            needed, (top - swing_height(progress, low, high, 0.0)) / swing_height(progress, 0, 0, 1.0)
        )
        if sample > 1:
            edge = max(edge, abs(under - before - (high - low) / 8))
        before = under
    return min(needed + min(0.5 * edge, 0.03), 0.22)
