"""The lattices that muscles are cut into, as one mesh that is linear in their control points."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import sparse

from rlmuscle.anatomy.quality import Cells, lattice_points, lattice_surface, sampler, tet_edges
from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Muscle

FEWEST_CELLS = (4, 2, 1)
ELONGATION = 1.3  # of cells along the fibres, where the shape changes least


def cell_counts(muscles: Sequence[Muscle], tets: int) -> IntArray:
    """(muscles, 3): cells of about one size everywhere, for at least `tets` tets in all."""
    sizes = np.array([extents(muscle) for muscle in muscles]) / (ELONGATION, 1, 1)
    fine, coarse = 1e-5, 1.0
    for _ in range(40):
        size = np.sqrt(fine * coarse)
        enough = 6 * _counts(sizes, size).prod(1, dtype=float).sum() >= tets
        fine, coarse = (size, coarse) if enough else (fine, size)
    return _counts(sizes, fine)


def _counts(sizes: FloatArray, size: float) -> IntArray:
    return np.maximum(np.rint(sizes / size).astype(int), FEWEST_CELLS)


def extents(muscle: Muscle) -> list[float]:
    """The mean length, width and thickness, m."""
    points = lattice_points(muscle.control, (8, 4, 2)).reshape(9, 5, 3, 3)
    return [np.linalg.norm(np.diff(points, axis=axis), axis=-1).sum(axis).mean() for axis in range(3)]


def stacked(nets: Sequence[FloatArray]) -> FloatArray:
    """The values (control points, channels) of several muscles' control nets."""
    return np.concatenate([net.reshape(-1, net.shape[-1]) for net in nets])


def unstacked(values: FloatArray, muscles: Sequence[Muscle]) -> list[FloatArray]:
    parts = np.split(values, np.cumsum([muscle.control.size // 3 for muscle in muscles])[:-1])
    return [part.reshape(*muscle.control.shape[:3], -1) for part, muscle in zip(parts, muscles, strict=True)]


class Lattices:
    """Cells are split as the flesh splits them, so that the tets of the two sides mirror each other."""

    def __init__(self, muscles: Sequence[Muscle], cells: IntArray) -> None:
        blocks, triangles, tets, first = [], [], [], 0
        for muscle, counts in zip(muscles, map(tuple, cells.tolist()), strict=True):
            blocks.append(_node_sampler(muscle.control.shape[:3], counts))
            surface, edges = _topology(counts, muscle.name.endswith(".R"))
            triangles.append(first + surface)
            tets.append(first + edges)
            first += blocks[-1].shape[0]
        self.sampler = sparse.csr_array(sparse.block_diag(blocks, "csr"))  # (nodes, control points)
        self.muscle = np.repeat(np.arange(len(blocks)), [block.shape[0] for block in blocks])  # (nodes,)
        self.triangles = np.concatenate(triangles)  # (triangles, 3), outwards
        self.tets = np.concatenate(tets)  # (tets, 3, 2), the ends of their edges along u, v and w
        self.surface = np.flatnonzero(np.bincount(self.triangles.ravel()))

    def with_bones(
        self, nodes: FloatArray, vertices: FloatArray, triangles: IntArray
    ) -> tuple[FloatArray, IntArray, IntArray]:
        """Vertices, triangles and groups for `overlap`: the nodes, and then the bones as one group."""
        groups = np.append(self.muscle, np.full(len(vertices), -1))
        return np.vstack([nodes, vertices]), np.vstack([self.triangles, triangles + len(nodes)]), groups


@cache
def _node_sampler(shape: Cells, cells: Cells) -> sparse.csr_array:
    return sampler(shape, [np.linspace(0, 1, count + 1) for count in cells])


@cache
def _topology(cells: Cells, mirrored: bool) -> tuple[IntArray, IntArray]:
    surface, edges = lattice_surface(cells), tet_edges(cells).reshape(-1, 24, 3, 2)[:, :6].reshape(-1, 3, 2)
    if not mirrored:
        return surface, edges
    flip = np.arange(np.prod(np.add(cells, 1))).reshape(np.add(cells, 1))[:, ::-1].ravel()
    edges = flip[edges]
    edges[:, 1] = edges[:, 1, ::-1].copy()
    return flip[surface][:, ::-1], edges
