"""The way to a far place: cheapest paths over a grid, pulled taut. They only guide the plans."""

from functools import cached_property
from typing import Any

import numpy as np
from numba import njit
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.crowd.planner.maps import Map, length, sample

CELL = 0.2  # m
BERTH = 0.45  # m; a route keeps this far from walls, beyond the body's radius, where it can
_SHARED = 6.0  # m; places this near, and in sight of each other, share one search
_MOVES = ((1, 0), (0, 1), (1, 1), (1, -1), (2, 1), (2, -1), (1, 2), (1, -2))
_BARRED = 1e4  # the toll where a body does not fit
_SLACK = 1.02  # a straight line may cost this much more than the cells that it replaces


class Router:
    """`hazard` (like `map.distances`) makes a metre of ground cost that many metres more."""

    def __init__(self, map: Map, radius: float, hazard: FloatArray | None = None) -> None:
        skip = max(round(CELL / map.cell), 1)
        self._origin, self._cell = map.origin, skip * map.cell
        spare = map.distances[::skip, ::skip] - radius
        tolls = 1.0 + 3.0 * np.maximum(1.0 - spare / BERTH, 0.0) ** 2
        self._open = spare > 0.0
        self._tolls = np.where(
            self._open, tolls + (0.0 if hazard is None else hazard[::skip, ::skip]), _BARRED
        )
        self._searches: dict[complex, tuple[FloatArray, IntArray]] = {}
        self._search_for: dict[complex, complex] = {}

    def regions(self, places: np.ndarray) -> IntArray:
        """Two places have the same number if one can walk from one to the other."""
        return self._regions[self._nodes(places)]

    def route(self, start: complex, end: complex) -> np.ndarray:
        """Corners from start to end. The line is straight if there is no other way."""
        if self._is_plain(start, end):
            return np.array([start, end])
        if end not in self._search_for:
            near = (
                each for each in self._searches if abs(each - end) < _SHARED and self._is_plain(each, end)
            )
            source = self._search_for[end] = next(near, end)
            if source not in self._searches:
                costs, before = dijkstra(self._graph, indices=self._nodes(source), return_predecessors=True)
                self._searches[source] = costs.astype(np.float32), before
        costs, before = self._searches[self._search_for[end]]
        ends = self._cells(start), self._cells(end)
        return self._origin + self._cell * _taut(self._tolls, costs, before, int(self._nodes(start)), *ends)

    def _cells(self, places: np.ndarray | complex) -> Any:
        return (np.asarray(places, complex)[()] - self._origin) / self._cell

    def _is_plain(self, start: complex, end: complex) -> bool:
        first, last = self._cells(start), self._cells(end)
        return _cost(self._tolls, first, last) <= _SLACK * abs(last - first) + 1.0

    def _nodes(self, places: np.ndarray | complex) -> IntArray:
        """The nearest open cells."""
        cells = self._cells(places)
        rounded = np.rint(cells.real).astype(int), np.rint(cells.imag).astype(int)
        return self._nearest[np.ravel_multi_index(rounded, self._open.shape, mode="clip")]

    @cached_property
    def _nearest(self) -> IntArray:
        indices = ndimage.distance_transform_edt(~self._open, return_distances=False, return_indices=True)
        return np.ravel_multi_index(tuple(indices), self._open.shape, mode="clip").ravel()

    @cached_property
    def _regions(self) -> IntArray:
        return connected_components(self._graph, directed=False)[1]

    @cached_property
    def _graph(self) -> sparse.csr_array:
        nodes = np.pad(np.arange(self._open.size, dtype=np.int32).reshape(self._open.shape), 2)
        passable, tolls = np.pad(self._open, 2), self._tolls.ravel()
        x, y = np.nonzero(passable)
        edges = []
        for dx, dy in _MOVES:
            through = passable[x + dx, y + dy] & passable[x + int(dx / 2), y + int(dy / 2)]
            first, last = nodes[x, y][through], nodes[x + dx, y + dy][through]
            costs = np.hypot(dx, dy) * (tolls[first] + tolls[last]) / 2
            edges += [(costs, first, last), (costs, last, first)]
        costs, first, last = map(np.concatenate, zip(*edges, strict=True))
        return sparse.csr_array((costs, (first, last)), shape=(tolls.size, tolls.size))


@njit(cache=True)
def _cost(tolls: FloatArray, start: complex, end: complex) -> float:
    """Of a straight line, in cells."""
    steps = int(length(end - start)) + 1
    total = 0.0
    for step in range(steps):
        total += sample(tolls, start + (end - start) * ((step + 0.5) / steps))[0]
    return total * length(end - start) / steps


@njit(cache=True)
def _taut(
    tolls: FloatArray, costs: FloatArray, before: IntArray, node: int, start: complex, end: complex
) -> np.ndarray:
    """Follow a search's tree from a node to its root, and cut every corner that costs nothing."""
    points, left = [start], [float(costs[node])]
    while before[node] >= 0:
        node = before[node]
        points.append(complex(node // tolls.shape[1], node % tolls.shape[1]))
        left.append(float(costs[node]))
    left.append(-min(_cost(tolls, points[-1], end), 4.0 * length(end - points[-1])))
    points.append(end)
    corners, at = [start], 0
    while at < len(points) - 1:
        to = len(points) - 1
        while to > at + 1:
            if _cost(tolls, points[at], points[to]) <= _SLACK * (left[at] - left[to]) + 1.0:
                break
            to -= 1 + (to - at) // 8
        at = to
        corners.append(points[at])
    return np.array(corners)
