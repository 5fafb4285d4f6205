"""How far a muscle's volume is from folding, judged on the lattices that it will be cut into."""

from collections.abc import Iterable
from functools import cache
from itertools import permutations, product

import numpy as np
from scipy import sparse

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.rig.rotations import unit
from rlmuscle.spline import basis, lattice

Cells = tuple[int, ...]  # counts along u, v and w


def lattice_points(control: FloatArray, cells: Cells) -> FloatArray:
    """The nodes (nodes, channels) of a uniform lattice in a volume."""
    u, v, w = (np.linspace(0, 1, count + 1) for count in cells)
    return lattice(control, u, v, w).reshape(-1, control.shape[-1])


@cache
def tet_edges(cells: Cells) -> IntArray:
    """Node pairs (tets, 3, 2): the edges along u, v and w of the six tets around each cell diagonal.

    All four diagonals are included, so the answer holds whichever way a mesher splits the cells.
    """
    nodes = np.arange(np.prod(np.add(cells, 1))).reshape(np.add(cells, 1))
    stride = np.array(nodes.strides) // nodes.itemsize
    tets = []
    for start, order in product(product((0,), (0, 1), (0, 1)), permutations(range(3))):
        corner, edges = np.array(start), np.zeros((3, 2), int)
        for axis in order:
            low = corner @ stride - corner[axis] * stride[axis]
            edges[axis] = low, low + stride[axis]
            corner[axis] ^= 1
        tets.append(edges)
    return (nodes[:-1, :-1, :-1].reshape(-1, 1, 1, 1) + np.array(tets)).reshape(-1, 3, 2)


def squareness(edges: FloatArray) -> FloatArray:
    """The scaled Jacobian of edge triples (..., 3, 3): 1 at right angles, 0 when flat, negative if folded."""
    (a, b, c), (d, e, f), (g, h, i) = np.ascontiguousarray(np.moveaxis(edges, (-2, -1), (0, 1)))
    volume = a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g)
    return volume / np.sqrt((a * a + b * b + c * c) * (d * d + e * e + f * f) * (g * g + h * h + i * i))


def tet_squareness(control: FloatArray, cells: Cells) -> FloatArray:
    ends = lattice_points(control, cells)[tet_edges(cells)]
    return squareness(ends[:, :, 1] - ends[:, :, 0])


def squareness_slope(edges: FloatArray) -> FloatArray:
    """The derivative (n, 3, 3) of `squareness` by each edge."""
    direction = unit(edges)
    opposite: FloatArray = np.cross(np.roll(direction, -1, 1), np.roll(direction, -2, 1))
    return (opposite - squareness(edges)[:, None, None] * direction) / np.linalg.norm(
        edges, axis=2, keepdims=True
    )


def edge_operator(shape: Cells, lattices: tuple[Cells, ...]) -> tuple[sparse.csr_array, list[int]]:
    """The matrix from control points to edge triples, and how many triples each source gives.

    First come the volume's derivatives on a fine grid, then the tets of each lattice.
    """
    grid = [np.linspace(0, 1, count) for count in (3 * shape[0] - 8, 3 * shape[1] - 8, 3)]
    slopes = sparse.vstack([sampler(shape, grid, order) for order in np.eye(3, dtype=int)]).tocsr()
    blocks = [slopes[np.arange(slopes.shape[0]).reshape(3, -1).T.ravel()]]
    for cells in lattices:
        nodes, ends = sampler(shape, [np.linspace(0, 1, count + 1) for count in cells]), tet_edges(cells)
        blocks.append(nodes[ends[..., 1].ravel()] - nodes[ends[..., 0].ravel()])
    return sparse.csr_array(sparse.vstack(blocks)), [block.shape[0] // 3 for block in blocks]


def sampler(shape: Cells, grid: list[FloatArray], orders: Iterable[int] = (0, 0, 0)) -> sparse.csr_array:
    u, v, w = map(basis, shape, grid, orders)
    return sparse.kron(sparse.csr_array(u), np.kron(v, w), "csr")


@cache
def face_sampler(shape: Cells) -> sparse.csr_array:
    """The matrix from control points to closer points on the deep and outer faces."""
    return sampler(shape, [np.linspace(0, 1, count) for count in (2 * shape[0] - 3, shape[1] + 2, 2)])


def jacobians(control: FloatArray, counts: Cells) -> FloatArray:
    """Derivatives (*counts, 3, channels) along u, v and w, on a uniform grid that includes the faces."""
    u, v, w = (np.linspace(0, 1, count) for count in counts)
    return np.stack([lattice(control, u, v, w, order) for order in ((1, 0, 0), (0, 1, 0), (0, 0, 1))], -2)


@cache
def lattice_surface(cells: Cells) -> IntArray:
    """The outward triangles (triangles, 3) of a lattice's boundary, as indices into `lattice_points`."""
    nodes = np.arange(np.prod(np.add(cells, 1))).reshape(np.add(cells, 1))
    triangles = []
    for axis in range(3):
        turned = nodes.transpose(np.roll(range(3), -axis))
        for face in (turned[0].T, turned[-1]):
            a, b, c, d = face[:-1, :-1], face[1:, :-1], face[1:, 1:], face[:-1, 1:]
            triangles += [np.stack(corners, -1).reshape(-1, 3) for corners in ((a, b, c), (a, c, d))]
    return np.concatenate(triangles)
