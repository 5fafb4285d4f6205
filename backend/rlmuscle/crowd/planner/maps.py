"""Where people may stand, as a grid of distances to the nearest place where they may not."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.ndimage import distance_transform_edt

from rlmuscle.arrays import BoolArray, FloatArray

OPEN = 50.0  # m, the clearance where there is no obstacle at all

# A level rectangle: `half` is half its length + i half its width, and `along` the unit vector of its length.
BOX = np.dtype([("centre", "c16"), ("half", "c16"), ("along", "c16")])


@dataclass(frozen=True)
class Map:
    distances: FloatArray  # (x, y), float32, m; negative inside obstacles
    origin: complex  # the place of the first sample
    cell: float  # m

    @classmethod
    def open(cls) -> "Map":
        return cls(np.full((2, 2), OPEN, np.float32), 0j, 1.0)

    @classmethod
    def of_cells(cls, blocked: BoolArray, origin: complex, cell: float) -> "Map":
        """Everything beyond the grid is blocked too."""
        blocked = np.pad(blocked, 1, constant_values=True)
        inside, outside = distance_transform_edt(blocked), distance_transform_edt(~blocked)
        distances = cell * np.where(blocked, 0.5 - inside, outside - 0.5)
        return cls(distances.astype(np.float32), origin - cell * (1 + 1j), cell)

    @classmethod
    def of_boxes(cls, boxes: np.ndarray, side: float, cell: float) -> "Map":
        """A square about the origin."""
        count = round(side / cell) + 1
        origin = -side / 2 * (1 + 1j)
        return cls(box_clearance(boxes, grid(origin, cell, (count, count))).astype(np.float32), origin, cell)

    def clearance(self, places: np.ndarray) -> FloatArray:
        cells = (np.ravel(places).astype(complex) - self.origin) / self.cell
        return _sample_all(self.distances, cells).reshape(np.shape(places))


def grid(origin: complex, cell: float, shape: tuple[int, ...]) -> np.ndarray:
    """The places of a grid's samples."""
    return origin + cell * (np.arange(shape[0])[:, None] + 1j * np.arange(shape[1]))


def box_clearance(boxes: np.ndarray, places: np.ndarray) -> FloatArray:
    """The exact distance from each place to the nearest box."""
    return _box_clearance(boxes, np.ravel(places)).reshape(places.shape)


@njit(cache=True)
def length(vector: complex) -> float:
    """`abs`, without its slow care for overflow."""
    return math.sqrt(vector.real * vector.real + vector.imag * vector.imag)


@njit(cache=True)
def direction(vector: complex) -> complex:
    size = length(vector)
    return vector * (1.0 / size) if size > 1e-9 else 1.0 + 0j


@njit(cache=True)
def sample(values: FloatArray, at: complex) -> tuple[float, complex]:
    """The value at a place that is given in cells, and its gradient. Beyond the grid, its edge holds."""
    x = min(max(at.real, 0.0), values.shape[0] - 1.001)
    y = min(max(at.imag, 0.0), values.shape[1] - 1.001)
    i, j = int(x), int(y)
    x, y = x - i, y - j
    a, b, c, d = values[i, j], values[i + 1, j], values[i, j + 1], values[i + 1, j + 1]
    near, far = a + x * (b - a), c + x * (d - c)
    return near + y * (far - near), complex(b - a + y * (d - c - b + a), far - near)


@njit(cache=True)
def box_distance(half: complex, offset: complex) -> tuple[float, complex]:
    """From an upright box about the origin, and the way out of it."""
    x, y = abs(offset.real) - half.real, abs(offset.imag) - half.imag
    if x > 0.0 and y > 0.0:
        distance, out = length(complex(x, y)), direction(complex(x, y))
    else:
        distance, out = max(x, y), 1.0 + 0j if x > y else 1j
    return distance, complex(math.copysign(out.real, offset.real), math.copysign(out.imag, offset.imag))


@njit(cache=True)
def _sample_all(values: FloatArray, cells: np.ndarray) -> FloatArray:
    return np.array([sample(values, at)[0] for at in cells])


@njit(cache=True)
def _box_clearance(boxes: np.ndarray, places: np.ndarray) -> FloatArray:
    nearest = np.full(len(places), OPEN)
    for box in boxes:
        for index, place in enumerate(places):
            offset = (place - box.centre) * box.along.conjugate()
            nearest[index] = min(nearest[index], box_distance(box.half, offset)[0])
    return nearest
