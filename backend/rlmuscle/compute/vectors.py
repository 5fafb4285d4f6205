"""Vector maths on tuples, for kernels. The parts may equally be NumPy arrays."""

import numpy as np

from rlmuscle.arrays import Real

Vector = tuple[Real, Real, Real]
Symmetric = tuple[Vector, Vector]  # a 3x3 matrix as (xx, yy, zz) and (yz, zx, xy)
Quaternion = tuple[Real, Vector]


def add(a: Vector, b: Vector) -> Vector:
    return (a[0] + b[0], a[1] + b[1], a[2] + b[2])


def sub(a: Vector, b: Vector) -> Vector:
    return (a[0] - b[0], a[1] - b[1], a[2] - b[2])


def scale(a: Vector, s: Real) -> Vector:
    return (a[0] * s, a[1] * s, a[2] * s)


def add_scaled(a: Vector, b: Vector, s: Real) -> Vector:
    """a + b s"""
    return (a[0] + b[0] * s, a[1] + b[1] * s, a[2] + b[2] * s)


def dot(a: Vector, b: Vector) -> Real:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Vector, b: Vector) -> Vector:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


def norm(a: Vector) -> Real:
    """The length, never quite zero, so that it can divide."""
    return np.sqrt(dot(a, a) + 1e-24)


def unit(a: Vector) -> Vector:
    return scale(a, 1.0 / norm(a))


def clamp(x: Real, low: Real, high: Real) -> Real:
    return np.minimum(np.maximum(x, low), high)


def positive(x: Real) -> Real:
    """1 where x > 0, else 0, also for NaN."""
    return clamp(x * 1e36, 0.0, 1.0)


def mix(a: Real, b: Real, share: Real) -> Real:
    """From a at 0 to b at 1."""
    return a + (b - a) * share


def mix3(a: Vector, b: Vector, share: Real) -> Vector:
    return add_scaled(a, sub(b, a), share)


def either(a: Real, b: Real, second: Real) -> Real:
    """Exactly a where `second` is 0, and exactly b where it is 1."""
    return a * (1.0 - second) + b * second


def rotate(q: Quaternion, a: Vector) -> Vector:
    twice = scale(cross(q[1], a), 2.0)
    return add(add_scaled(a, twice, q[0]), cross(q[1], twice))


def unrotate(q: Quaternion, a: Vector) -> Vector:
    return rotate((-q[0], q[1]), a)


def add_diagonal(m: Symmetric, s: Real) -> Symmetric:
    """m + s I"""
    return ((m[0][0] + s, m[0][1] + s, m[0][2] + s), m[1])


def add_outer(m: Symmetric, a: Vector, s: Real) -> Symmetric:
    """m + s a a^T"""
    squares = (a[0] * a[0], a[1] * a[1], a[2] * a[2])
    products = (a[1] * a[2], a[2] * a[0], a[0] * a[1])
    return (add_scaled(m[0], squares, s), add_scaled(m[1], products, s))


def apply(m: Symmetric, a: Vector) -> Vector:
    """m a"""
    d, o = m
    return (dot((d[0], o[2], o[1]), a), dot((o[2], d[1], o[0]), a), dot((o[1], o[0], d[2]), a))


def invert(m: Symmetric) -> Symmetric:
    """The inverse of a positive definite matrix."""
    size = 1.0 / (m[0][0] + m[0][1] + m[0][2])
    d = scale(m[0], size)
    o = scale(m[1], size)
    diagonal = (d[1] * d[2] - o[0] * o[0], d[2] * d[0] - o[1] * o[1], d[0] * d[1] - o[2] * o[2])
    rest = (o[1] * o[2] - d[0] * o[0], o[2] * o[0] - d[1] * o[1], o[0] * o[1] - d[2] * o[2])
    factor = size / (d[0] * diagonal[0] + o[2] * rest[2] + o[1] * rest[1])
    return (scale(diagonal, factor), scale(rest, factor))
