"""The ground as walkers feel it: square tiles of heights that repeat. A place is a complex x + iy.

The number of cells along a tile's side is a power of two.
"""

import cmath
import math

from numba import njit

from rlmuscle.arrays import FloatArray

CELL = 0.025  # m
_STUB = 0.015  # m; a point deeper than this may have come through a riser
_WAYS_OUT = 12


@njit(cache=True)
def surface(tile: FloatArray, place: complex) -> tuple[float, complex]:
    """The height and its gradient."""
    x, y = place.real / CELL, place.imag / CELL
    i, j = math.floor(x), math.floor(y)
    x, y, last = x - i, y - j, len(tile) - 1
    a, b = tile[i & last, j & last], tile[(i + 1) & last, j & last]
    c, d = tile[i & last, (j + 1) & last], tile[(i + 1) & last, (j + 1) & last]
    near, far = a + x * (b - a), c + x * (d - c)
    return near + y * (far - near), complex(b - a + y * (d - c - b + a), far - near) / CELL


@njit(cache=True)
def height(tile: FloatArray, place: complex) -> float:
    return surface(tile, place)[0]


@njit(cache=True)
def nearest_face(tile: FloatArray, place: complex, z: float) -> tuple[float, complex, float]:
    """How far a point is outside the ground, and the level and upward parts of the ground's normal."""
    level, gradient = surface(tile, place)
    up = 1.0 / math.sqrt(1.0 + gradient.real**2 + gradient.imag**2)
    distance = (z - level) * up
    if up < 0.6 and z > level:  # beside a riser or over its edge, which ends the steep face
        top = height(tile, place + gradient * (CELL / abs(gradient)))
        if z > top:
            return z - top, 0j, 1.0
    reach = CELL
    while distance < -_STUB and reach < min(-distance, 6 * CELL):
        outward = 0j
        for way in range(_WAYS_OUT):
            direction = cmath.rect(1.0, math.tau * way / _WAYS_OUT)
            if height(tile, place + reach * direction) < z:
                outward += direction
        if abs(outward) > 0.5:
            return 0.5 * CELL - reach, outward / abs(outward), 0.0
        reach += CELL
    return distance, -gradient * up, up
