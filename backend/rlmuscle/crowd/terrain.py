"""Any triangle mesh as ground: tiles of heights around a walker, and rays."""

import math
from dataclasses import dataclass
from functools import cached_property

import igl
import numpy as np
from numba import njit

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.crowd.ground import CELL

CELLS = 256  # along the side of a drawn tile
REACH = CELL * CELLS / 2  # m
ROAM = 0.9  # m, that a walker may go from the middle before it needs another
STEP_UP = 0.55  # m; under the walker, what is higher than this is overhead and not ground
CLIMB = 0.75  # how fast that limit rises with distance
_BLOCK = 8.0  # m, the side of the squares by which faces are sorted
PIT = 1.5  # m, how deep it is where there is no ground


@dataclass(frozen=True)
class Terrain:
    """All that may be walked on or into. Faces may point either way, and may lie over one another."""

    vertices: FloatArray  # (vertices, 3), m
    triangles: IntArray  # (triangles, 3)

    @classmethod
    def level(cls, around: FloatArray, height: float) -> "Terrain":
        """A floor that reaches well beyond some points (points, 2 or 3)."""
        (left, near), (right, far) = around[:, :2].min(axis=0) - 20.0, around[:, :2].max(axis=0) + 20.0
        corners = [(left, near, height), (right, near, height), (right, far, height), (left, far, height)]
        return cls(np.array(corners), np.array([(0, 1, 2), (0, 2, 3)]))

    @cached_property
    def _bounds(self) -> tuple[FloatArray, FloatArray]:
        corners = self.vertices[:, :2][self.triangles.T]
        return corners.min(axis=0), corners.max(axis=0)

    @cached_property
    def _blocks(self) -> dict[tuple[int, ...], FloatArray]:
        return {}

    @cached_property
    def _tree(self) -> tuple[igl.AABB, FloatArray, IntArray]:
        tree, mesh = igl.AABB(), (self.vertices.astype(float), self.triangles.astype(np.int64))
        tree.init(*mesh)
        return tree, *mesh

    def distances(self, origins: FloatArray, directions: FloatArray) -> FloatArray:
        """How many times its direction each ray (rays, 3) goes before it meets a face; infinite if never."""
        tree, vertices, triangles = self._tree
        origins, directions = (
            np.array(part, float, order="C") for part in np.broadcast_arrays(origins, directions)
        )
        faces, distances, _ = tree.intersect_ray_first(vertices, triangles, origins, directions)
        return np.where(faces >= 0, distances, np.inf)

    def heights(self, places: np.ndarray, below: float | FloatArray = np.inf) -> FloatArray:
        """At each complex place, the height of the highest face under `below`; NaN where there is none."""
        top = np.broadcast_to(np.minimum(below, self._top), places.shape)
        origins = np.stack([places.real, places.imag, top], axis=-1).reshape(-1, 3)
        drops = self.distances(origins, np.array([0.0, 0.0, -1.0])).reshape(places.shape)
        return np.where(drops < np.inf, top - drops, np.nan)

    @cached_property
    def _top(self) -> float:
        return float(self.vertices[:, 2].max()) + 1.0

    def draw(self, tile: FloatArray, middle: FloatArray) -> None:
        """Draw the ground into a tile, within `REACH` of a walker whose soles are at `middle` (3,)."""
        block = np.floor(middle[:2] / _BLOCK).astype(int)
        if tuple(block) not in self._blocks:
            low, high = self._bounds
            near = (high >= block * _BLOCK - REACH - CELL) & (low <= (block + 1) * _BLOCK + REACH + CELL)
            self._blocks[tuple(block)] = self.vertices[self.triangles[near.all(axis=1)]].astype(float)
        _draw(self._blocks[tuple(block)], tile, *map(float, middle))


@njit(cache=True)
def _draw(corners: FloatArray, tile: FloatArray, x: float, y: float, z: float) -> None:
    """Each cell takes the highest face that the walker could climb to, else the lowest, else a pit.

    Cracks of a cell or two, as between planks, are closed.
    """
    left, near, size = round((x - REACH) / CELL), round((y - REACH) / CELL), CELLS
    under, over = np.full((size, size), -np.inf), np.full((size, size), np.inf)
    for face in range(len(corners)):
        ax, ay, az = corners[face, 0, 0] / CELL - left, corners[face, 0, 1] / CELL - near, corners[face, 0, 2]
        bx, by, bz = corners[face, 1, 0] / CELL - left, corners[face, 1, 1] / CELL - near, corners[face, 1, 2]
        cx, cy, cz = corners[face, 2, 0] / CELL - left, corners[face, 2, 1] / CELL - near, corners[face, 2, 2]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if abs(area) < 1e-9:
            continue
        for i in range(
            max(math.ceil(min(ax, bx, cx) - 1e-6), 0), min(math.floor(max(ax, bx, cx) + 1e-6) + 1, size)
        ):
            for j in range(
                max(math.ceil(min(ay, by, cy) - 1e-6), 0), min(math.floor(max(ay, by, cy) + 1e-6) + 1, size)
            ):
                u = ((i - ax) * (cy - ay) - (cx - ax) * (j - ay)) / area
                v = ((bx - ax) * (j - ay) - (i - ax) * (by - ay)) / area
                if min(u, v, 1.0 - u - v) >= -1e-7:
                    height = az + u * (bz - az) + v * (cz - az)
                    away = CELL * math.sqrt((i - size / 2) ** 2 + (j - size / 2) ** 2)
                    if height <= z + STEP_UP + min(CLIMB * away, 1.3):
                        under[i, j] = max(under[i, j], height)
                    else:
                        over[i, j] = min(over[i, j], height)
    for i in range(size):
        for j in range(size):
            if under[i, j] == -np.inf:
                under[i, j] = over[i, j] if over[i, j] < np.inf else z - PIT
    for i in range(size):
        for j in range(size):
            height = under[i, j]
            if min(i, j) >= 2 and max(i, j) < size - 2:
                rim = max(min(under[i - 2, j], under[i + 2, j]), min(under[i, j - 2], under[i, j + 2]))
                height = rim if rim > height + 0.03 else height
            tile[(left + i) % CELLS, (near + j) % CELLS] = height
