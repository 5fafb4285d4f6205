"""How far a muscle's volume is from folding, judged on the lattices that it will be cut into."""

from functools import cache
from itertools import permutations, product

import numpy as np

from rlmuscle.anatomy.skinning import unit
from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Muscle
from rlmuscle.spline import lattice

Cells = tuple[int, int, int]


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
    u, v, w = np.moveaxis(unit(edges), -2, 0)
    return (np.cross(u, v) * w).sum(-1)


def tet_squareness(control: FloatArray, cells: Cells) -> FloatArray:
    ends = lattice_points(control, cells)[tet_edges(cells)]
    return squareness(ends[:, :, 1] - ends[:, :, 0])


def least_squareness(control: FloatArray) -> float:
    """The worst scaled Jacobian of a volume itself, and of the tets of its coarsest lattices."""
    fine = squareness(jacobians(control, (3 * control.shape[0], 2 * control.shape[1] + 1, 3)))
    return min(fine.min(), *(tet_squareness(control, cells).min() for cells in ((4, 2, 1), (8, 3, 1))))


def muscle_surfaces(muscles: tuple[Muscle, ...]) -> FloatArray:
    """Points (n, 3) on the deep and outer faces of all muscles, closer together than their control points."""
    return np.vstack(
        [_face_samples(muscle.control.shape[:3]) @ muscle.control.reshape(-1, 3) for muscle in muscles]
    )


@cache
def _face_samples(shape: Cells) -> FloatArray:
    identity = np.eye(np.prod(shape)).reshape(*shape, -1)
    return lattice_points(identity, (2 * shape[0] - 4, shape[1] + 1, 1))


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
