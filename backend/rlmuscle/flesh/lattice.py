"""The geometry of a lattice of vertices (nu, nv, nw), each cell of which is cut into six tets."""

from functools import cache

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray

Shape = tuple[int, ...]

# The corners around a cell's main diagonal. Tet k joins the diagonal to corners k and k + 1.
_RING = np.array([(1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 1, 1), (0, 0, 1), (1, 0, 1)])


def strides(shape: Shape) -> IntArray:
    return np.array([shape[1] * shape[2], shape[2], 1])


def ring(mirrored: bool) -> IntArray:
    """(6, 3) corners in the order that gives positive tets; `mirrored` is for left-handed lattices."""
    return _RING[::-1] if mirrored else _RING


def edge_steps(shape: Shape) -> IntArray:
    """(7,): from a vertex to the far ends of the edges that start there, the longest first."""
    return -np.sort(-np.vstack([_RING, (1, 1, 1)]) @ strides(shape))


@cache
def numbering(shape: Shape) -> IntArray:
    return np.arange(np.prod(shape)).reshape(shape)


@cache
def tets(shape: Shape, mirrored: bool) -> IntArray:
    """(cells, 6, 4) vertices: the near corner, two ring corners, and the far corner."""
    around = ring(mirrored) @ strides(shape)
    corners = np.column_stack([0 * around, around, np.roll(around, -1), np.full(6, strides(shape).sum())])
    return numbering(shape)[:-1, :-1, :-1].reshape(-1, 1, 1) + corners


@cache
def edge_starts(shape: Shape, mirrored: bool, axis: int) -> IntArray:
    """(tets,): the first vertex of each tet's one edge along an axis."""
    ordered = np.sort(tets(shape, mirrored).reshape(-1, 4), axis=1)
    return ordered[:, :-1][np.diff(ordered) == strides(shape)[axis]]


def tet_volumes(corners: FloatArray) -> FloatArray:
    """Signed volumes of tets (..., 4, 3)."""
    edges = corners[..., 1:, :] - corners[..., :1, :]
    return (np.cross(edges[..., 0, :], edges[..., 1, :]) * edges[..., 2, :]).sum(-1) / 6


def face(shape: Shape, mirrored: bool, axis: int, far: bool) -> IntArray:
    """The grid of vertices on one side, with axes whose cross product points outwards."""
    grid = numbering(shape).transpose(np.roll([0, 1, 2], -axis))[-1 if far else 0]
    return grid if far != mirrored else grid.T


def faces(shape: Shape, mirrored: bool) -> list[IntArray]:
    return [face(shape, mirrored, axis, far) for axis in range(3) for far in (False, True)]


def quads(grid: IntArray) -> IntArray:
    """(quads, 4) of a face, wound outwards."""
    return np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], -1).reshape(-1, 4)


def triangles(faces: IntArray) -> IntArray:
    """Two for each quad."""
    return np.vstack([faces[:, [0, 1, 2]], faces[:, [0, 2, 3]]])


@cache
def surface(shape: Shape) -> IntArray:
    """The vertices on any face, in order."""
    return np.setdiff1d(numbering(shape), numbering(shape)[1:-1, 1:-1, 1:-1])


def vertex_areas(points: FloatArray, faces: IntArray) -> FloatArray:
    """(points, 3): each vertex's share of the area vectors of the quads around it."""
    corners = points[faces]
    area = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]) / 8
    return np.column_stack([np.bincount(faces.ravel(), part.repeat(4), len(points)) for part in area.T])


@cache
def coarsen(shape: Shape) -> tuple[IntArray, IntArray]:
    """The cage of every second vertex, which spans the whole lattice.

    Returns the fine vertex at each cage vertex, in the cage's shape, and the two cage vertices (2, fine)
    that each fine vertex lies midway between: the ends of an edge of the cage's tets, or one vertex twice.
    """
    kept = [np.union1d(np.arange(0, count, 2), count - 1) for count in shape]
    twins = numbering(shape)[np.ix_(*kept)]
    below = [np.searchsorted(axis, np.arange(axis[-1] + 1), "right") - 1 for axis in kept]
    above = [np.searchsorted(axis, np.arange(axis[-1] + 1)) for axis in kept]
    return twins, np.stack([numbering(twins.shape)[np.ix_(*end)].ravel() for end in (below, above)])


def sleeve(shape: Shape) -> IntArray:
    """(nu, girth): the vertices of the four sides, going round from the first edge of the face at w = 0."""
    slots = numbering(shape)
    return np.hstack([slots[:, :-1, 0], slots[:, -1, :-1], slots[:, :0:-1, -1], slots[:, 0, :0:-1]])
