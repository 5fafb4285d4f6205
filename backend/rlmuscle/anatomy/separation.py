"""Moves muscles out of each other and the bones, as little as it can, keeping their cells well shaped.

Each round finds what is wrong, states it as linear inequalities on the lattices' nodes, and finds the
smoothest shift of the control points that meets them in the least-squares sense.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import igl
import numpy as np
from scipy import sparse

from rlmuscle.anatomy.atlas import rooted
from rlmuscle.anatomy.lattices import Lattices, stacked, unstacked
from rlmuscle.anatomy.overlap import Touches, touches, untangled
from rlmuscle.anatomy.quality import Cells, squareness, squareness_slope
from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Muscle
from rlmuscle.rig.rotations import dot, norm, unit

# Lengths are metres on a body of the atlas's size. Stiffnesses are against 1 for a vertex in contact.
_REACH = 0.003  # within which a neighbour is watched
_BURIED = 0.011  # deeper vertices are left to follow those around them
_DEEPEST = 0.004  # the most overlap that one round takes on
_HOLD, _SMOOTHNESS = 0.004, 0.03  # against moving a control point, and against moving it unlike the next
_STRAIN = 0.001  # the length of an edge of the control net that resists with stiffness 1
_VOLUME = 0.1  # of each node, against a muscle's losing volume
_SQUARING = 0.006  # the overlap that is as bad as a whole unit of lost squareness
_PROP = 2.5  # the overlap that is as bad as an edge too short by 1
_SHORTEST = 0.55  # of an edge's first length
_TANGLE = 0.03  # the size of a place where two muscles may pierce each other
_THINNEST = 0.0022


@dataclass(frozen=True)
class Limits:
    """Inequalities: the sum over k of `slopes[:, k]` dot the shift of `nodes[:, k]` is at least `lack`."""

    nodes: IntArray  # (rows, k)
    slopes: FloatArray  # (rows, k, 3)
    lack: FloatArray  # (rows,), m

    def matrix(self, count: int) -> sparse.csr_array:
        """(rows, 3 * count). Nodes from `count` on are fixed."""
        free = (self.nodes < count)[..., None]
        columns = free * 3 * self.nodes[..., None] + np.arange(3)
        starts = 3 * self.nodes.shape[1] * np.arange(len(self.lack) + 1)
        return sparse.csr_array(
            ((free * self.slopes).ravel(), columns.ravel(), starts), (len(self.lack), 3 * count)
        )


class Separation:
    def __init__(
        self,
        muscles: Sequence[Muscle],
        cells: IntArray,
        bones: tuple[FloatArray, IntArray],
        size: float,
        square: float,
        gap: float = 0.001,
    ) -> None:
        """`square` is the least scaled Jacobian that a tet should have, and `gap` is between neighbours."""
        self._gap = gap * size
        self._muscles, self._bones, self._size, self._square = muscles, bones, size, square
        self.lattices = Lattices(muscles, cells)
        # The unknowns shift the deep and outer layers of control points, and those between follow.
        self._layers = sparse.csr_array(
            sparse.block_diag([_layers(muscle.control.shape[:3]) for muscle in muscles])
        )
        self._sampler = (self.lattices.sampler @ self._layers).astype(np.float32)
        self._control = stacked([muscle.control for muscle in muscles])
        self._first = self.nodes = self.lattices.sampler @ self._control
        self._stiffness = (self._layers.T @ _stiffness(muscles, self._control, size) @ self._layers).astype(
            np.float32
        )
        self._shift = np.zeros((self._layers.shape[1], 3), np.float32)
        self._walls: list[Limits] = []
        low, high = self.lattices.tets.reshape(-1, 2).T
        self._edges = np.column_stack(np.divmod(np.unique(low * len(self.nodes) + high), len(self.nodes)))
        lengths = norm(self.nodes[self._edges[:, 1]] - self.nodes[self._edges[:, 0]])
        self._shortest = np.maximum(_SHORTEST * lengths, np.minimum(lengths, _THINNEST * size))
        self._kept = self._volumes()[0]  # m3, that each muscle should keep

    @property
    def muscles(self) -> list[Muscle]:
        nets = unstacked(self._control + self._layers @ self._shift, self._muscles)
        return [rooted(replace(muscle, control=net)) for muscle, net in zip(self._muscles, nets, strict=True)]

    def add_wall(self, nodes: IntArray, inward: FloatArray, lack: FloatArray) -> None:
        """Nodes must end `lack` or more (m, negative where there is room) along `inward` from the start."""
        near = lack > -2 * _REACH * self._size
        self._walls.append(Limits(nodes[near, None], inward[near, None], lack[near]))

    def keep_behind(self, point: FloatArray, normal: FloatArray) -> None:
        """Adds a wall half a gap behind a plane, such as the one between the body's two sides."""
        surface = self.lattices.surface
        lack = (self._first[surface] - point) @ normal + self._gap / 2
        self.add_wall(surface, np.tile(-normal, (len(surface), 1)), lack)

    def keep_thickness(self, least: float) -> None:
        """Asks every edge of the lattices to be at least so long, m."""
        self._shortest = np.maximum(self._shortest, least)

    def keep_outline(self, found: Touches, stiffness: float, volume: float) -> None:
        """Holds the surface where it overlaps nothing, and keeps a share of the `volume` that is its own."""
        count, slope = len(self.nodes), self._volumes()[1]
        yields = np.zeros(count + len(self._bones[0]))
        np.maximum.at(yields, found.vertex, found.depth * np.where(found.corners[:, 0] < count, 0.3, 0.8))
        self._kept = volume * (self._kept - np.bincount(self.lattices.muscle, yields[:count] * norm(slope)))
        clear = self.lattices.surface[yields[self.lattices.surface] == 0]
        for sign in (-1, 1):
            self.add_wall(clear, sign * np.sqrt(stiffness) * unit(slope[clear]), np.zeros(len(clear)))

    def touching(self) -> Touches:
        vertices, triangles, groups = self.lattices.with_bones(self.nodes, *self._bones)
        return touches(vertices, triangles, _REACH * self._size, groups, _BURIED * self._size)

    def untangle(self, found: Touches) -> Touches:
        bones = len(self._muscles) + igl.vertex_components(self._bones[1]).ravel()
        vertices, pieces = np.vstack([self.nodes, self._bones[0]]), np.append(self.lattices.muscle, bones)
        return untangled(found, vertices, pieces, _TANGLE * self._size, _THINNEST * self._size)

    def improve(self, found: Touches, steps: int, memory: float = 0.0) -> None:
        """One round, given what is `touching` now. With a `memory` of 1, earlier shifts cost like its own."""
        moved = self.nodes - self._first
        walls = [
            replace(wall, lack=wall.lack - dot(wall.slopes, moved[wall.nodes]).sum(1)) for wall in self._walls
        ]
        limits = [self._contacts(found), self._flat_tets(), self._short_edges(), *walls]
        bulk, loss = self._volume_rows()
        rows = sparse.vstack([*(part.matrix(len(moved)) for part in limits), bulk], "csr", np.float32)
        lack = np.concatenate([*(part.lack for part in limits), loss], dtype=np.float32)
        self._shift += self._solve(rows, lack, memory * self._shift, steps)
        self.nodes = self._first + self._sampler @ self._shift

    def _solve(self, rows: sparse.csr_array, lack: FloatArray, drift: FloatArray, steps: int) -> FloatArray:
        """Accelerated gradient descent, with each point's step set by a bound on its stiffness."""
        sizes = (rows * rows @ sparse.kron(sparse.eye(len(self.nodes)), np.ones((3, 1)), "csr")).sqrt()
        bound = self._sampler.T @ (sizes.T @ sizes.sum(1)) + abs(self._stiffness).sum(1)
        rate = (1 / bound[:, None]).astype(np.float32)
        shift = ahead = np.zeros_like(drift)
        across, back = rows.T, self._sampler.T
        for step in range(steps):
            unmet = np.maximum(lack - rows @ (self._sampler @ ahead).ravel(), 0)
            better = ahead + rate * (
                back @ (across @ unmet).reshape(-1, 3) - self._stiffness @ (ahead + drift)
            )
            shift, ahead = better, better + step / (step + 3) * (better - shift)
        return shift

    def _contacts(self, found: Touches) -> Limits:
        shares = np.column_stack([np.ones(len(found.depth)), -found.shares])
        lack = np.minimum(found.depth + self._gap, _DEEPEST * self._size)
        return Limits(
            np.column_stack([found.vertex, found.corners]), shares[..., None] * found.outward[:, None], lack
        )

    def _flat_tets(self) -> Limits:
        nodes, ends = self.nodes.astype(np.float32), self.lattices.tets
        edges = nodes.take(ends[..., 1], 0) - nodes.take(ends[..., 0], 0)
        lack = self._square - squareness(edges)
        near, weight = lack > -0.2, _SQUARING * self._size
        slope = weight * squareness_slope(edges[near])
        return Limits(
            ends[near].reshape(-1, 6), np.stack([-slope, slope], 2).reshape(-1, 6, 3), weight * lack[near]
        )

    def _short_edges(self) -> Limits:
        edges = self.nodes[self._edges[:, 1]] - self.nodes[self._edges[:, 0]]
        lack = self._shortest - norm(edges)
        near = lack > -0.6 * _THINNEST * self._size
        along = _PROP * unit(edges[near])
        return Limits(self._edges[near], np.stack([-along, along], 1), _PROP * lack[near])

    def _volumes(self) -> tuple[FloatArray, FloatArray]:
        """Each muscle's volume, and its derivative (nodes, 3) by each of its nodes."""
        triangles = self.lattices.triangles
        a, b, c = (self.nodes[corner] for corner in triangles.T)
        areas = np.cross(b - a, c - a) / 6
        slope: FloatArray = np.column_stack(
            [np.bincount(triangles.ravel(), part.repeat(3), len(self.nodes)) for part in areas.T]
        )
        return np.bincount(self.lattices.muscle, dot(slope, self.nodes)) / 3, slope

    def _volume_rows(self) -> tuple[sparse.csr_array, FloatArray]:
        (volumes, slope), muscle = self._volumes(), self.lattices.muscle
        weight = np.sqrt(_VOLUME * np.bincount(muscle)) / np.bincount(muscle, norm(slope))
        rows = sparse.csr_array(
            ((weight[muscle, None] * slope).ravel(), (muscle.repeat(3), np.arange(slope.size)))
        )
        return rows, weight * (self._kept - volumes)


@cache
def _layers(shape: Cells) -> sparse.csr_array:
    outer = np.linspace(0, 1, shape[2])
    return sparse.kron(sparse.eye_array(shape[0] * shape[1]), np.column_stack([1 - outer, outer]), "csr")


def _stiffness(muscles: Sequence[Muscle], control: FloatArray, size: float) -> sparse.csr_array:
    """The quadratic cost of shifting control points. Short edges resist most, so thin parts move whole."""
    nets = [net.astype(int) for net in unstacked(np.arange(len(control), dtype=float)[:, None], muscles)]
    pairs = [
        (np.delete(net, -1, axis).ravel(), np.delete(net, 0, axis).ravel())
        for net in nets
        for axis in range(3)
    ]
    low, high = np.hstack(pairs)
    lengths = np.maximum(norm(control[high] - control[low]), _STRAIN * size)
    links = sparse.csr_array(
        (_SMOOTHNESS + (_STRAIN * size / lengths) ** 2, (low, high)), (len(control),) * 2
    )
    links = links + links.T
    return sparse.csr_array(sparse.diags_array(links.sum(1) + _HOLD) - links)
