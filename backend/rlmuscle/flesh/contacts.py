"""Pairs the vertices of tissues with their neighbours at rest. From there the solver follows them."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy.spatial import KDTree

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.flesh import lattice
from rlmuscle.flesh.tissue import Tissue
from rlmuscle.rig.rotations import unit

_CANDIDATES = 16
REACH = 2.5  # spacings of the vertices, within which a neighbour is followed
TIED = 0.6  # and the gap within which fascia ties the two


@dataclass(frozen=True)
class Partners:
    """For each of some vertices, the two nearest tissues that face it."""

    tissue: IntArray  # (vertices, 2), -1 for none
    place: FloatArray  # (vertices, 2, 2), on `lattice.sleeve` of that tissue
    tied: FloatArray  # (vertices,), 0 to 1, how fully fascia ties it to the first


class Sleeves:
    """The vertices on the sides of all tissues."""

    def __init__(self, tissues: Sequence[Tissue]) -> None:
        sleeves = [lattice.sleeve(tissue.shape) for tissue in tissues]
        self._firsts = np.cumsum([0, *(len(tissue.vertices) for tissue in tissues)])
        self._owner = np.repeat(np.arange(len(tissues)), [sleeve.size for sleeve in sleeves])
        self._vertex = self._firsts[self._owner] + np.concatenate([sleeve.ravel() for sleeve in sleeves])
        self._place = np.vstack([np.indices(sleeve.shape).reshape(2, -1).T for sleeve in sleeves])
        self._tree = KDTree(np.vstack([tissue.vertices for tissue in tissues])[self._vertex])
        areas = np.vstack([tissue.areas for tissue in tissues])[self._vertex]
        self._normals, self._spacing = unit(areas), np.sqrt(np.median(np.linalg.norm(areas, axis=1)))

    def partners(self) -> list[Partners]:
        """Of each tissue's vertices, among the other tissues."""
        found = self._nearest(self._tree.data, self._normals, self._owner, REACH * self._spacing)
        parts = []
        for values, nothing in zip(astuple(found), (-1, 0, 0), strict=True):
            whole = np.full((self._firsts[-1], *values.shape[1:]), nothing, values.dtype)
            whole[self._vertex] = values
            parts.append(np.split(whole, self._firsts[1:-1]))
        return list(map(Partners, *parts))

    def under(self, points: FloatArray, normals: FloatArray, reach: float) -> Partners:
        """Of points on a surface that lies over the tissues, within `reach` (m)."""
        return self._nearest(points, -normals, np.full(len(points), -1), reach)

    def _nearest(self, points: FloatArray, normals: FloatArray, owner: IntArray, reach: float) -> Partners:
        near = self._tree.query(points + self._spacing * normals, _CANDIDATES, workers=-1)[1]
        way = self._tree.data[near] - points[:, None]
        distance = np.linalg.norm(way, axis=-1)
        facing = np.einsum("pi,pki->pk", normals, self._normals[near]) < 0
        distance[~facing | (self._owner[near] == owner[:, None]) | (distance > reach)] = np.inf
        rows = np.arange(len(points))
        first = distance.argmin(1)
        others = np.where(self._owner[near] == self._owner[near[rows, first], None], np.inf, distance)
        chosen = np.column_stack([near[rows, first], near[rows, others.argmin(1)]])
        found = np.isfinite([distance.min(1), others.min(1)]).T
        gap = -(way[rows, first] * self._normals[chosen[:, 0]]).sum(1)
        tied = found[:, 0] * np.clip(2 - 2 * np.abs(gap) / (TIED * self._spacing), 0, 1)
        return Partners(
            np.where(found, self._owner[chosen], -1), self._place[chosen] * found[..., None], tied
        )
