"""Fits a B-spline volume to a belly: closest points, a bending penalty, and a wall against folding."""

import numpy as np
from scipy import sparse
from scipy.linalg import solve
from scipy.spatial import KDTree

from rlmuscle.anatomy.quality import (
    Cells,
    edge_operator,
    lattice_points,
    lattice_surface,
    squareness,
    squareness_slope,
)
from rlmuscle.arrays import FloatArray
from rlmuscle.rig.rotations import unit

MM = 1000.0  # the fit works in millimetres, so that its residuals are near 1
_SQUARENESS = 0.55  # the least scaled Jacobian wanted anywhere
_COARSE_SQUARENESS = {(2, 1, 1): 0.2, (4, 2, 1): 0.38, (8, 4, 2): 0.42}
_SIZE_RANGE = (0.52, 1.6)  # of a cell's edge against the mean of those in its direction
_FAN_RANGE = (0.36, 1.7)  # the same across the fibres of a fan, which converge
_END_HOLD = 0.35
_THINNEST = 2.6  # mm
STIFFNESS = np.concatenate([np.geomspace(3, 0.04, 14), np.full(8, 0.04)])

Rows = tuple[FloatArray, sparse.csr_array]  # residuals, and their derivatives by the flattened control points


def fit_volume(
    first: FloatArray,
    points: FloatArray,
    normals: FloatArray,
    volume: float,
    *,
    fan: bool,
    stiffness: FloatArray = STIFFNESS,
) -> FloatArray:
    """Gauss-Newton from the control points `first`, softening as the matches become trustworthy.

    The belly is given by `points` (samples, 3) spread evenly over its surface, their outward `normals`, and
    its `volume`. There is one round for each `stiffness` against bending.
    The ends of a `fan` are held near their first places, or they would slide round the sheet's outline.
    """
    shape = first.shape[:3]
    identity = np.eye(first.size // 3).reshape(*shape, -1)
    surface, wall, bending = (
        _Surface(identity, points, normals, volume),
        _Wall(shape, fan),
        _bending(identity),
    )
    ends = sparse.kron(identity[[0, -1], :, 1].reshape(-1, identity.shape[-1]), np.eye(3), "csr") * (
        _END_HOLD if fan else 0
    )
    control = first.reshape(-1, 3) * MM
    for firmness in stiffness:
        matrix, goal = surface.match(control, normal_reach=2 + 6 * firmness**0.5)
        matrix = sparse.vstack([matrix, ends, bending * firmness**0.5]).tocsr()
        goal = np.concatenate([goal, ends @ first.ravel() * MM, np.zeros(bending.shape[0])])
        quadratic = (matrix.T @ matrix).toarray() + 0.01 * np.eye(control.size)
        for _ in range(2):
            misfit = matrix @ control.ravel() - goal
            excess, slope = wall.rows(control)
            gradient = matrix.T @ misfit + slope.T @ excess
            step = solve(quadratic + (slope.T @ slope).toarray(), -gradient, assume_a="pos").reshape(-1, 3)
            for trial in (control + step * length for length in 0.5 ** np.arange(8)):
                cost = np.sum((matrix @ trial.ravel() - goal) ** 2) + np.sum(wall.excess(trial) ** 2)
                if cost < misfit @ misfit + excess @ excess:
                    control = trial
                    break
    return control.reshape(first.shape) / MM


def _along(operator: sparse.csr_array, directions: FloatArray) -> sparse.csr_array:
    """The rows that measure the points `operator @ control` along one direction each."""
    data = operator.data[:, None] * np.repeat(directions, np.diff(operator.indptr), 0)
    columns = 3 * operator.indices[:, None] + np.arange(3)
    shape = (operator.shape[0], 3 * operator.shape[1])
    return sparse.csr_array((data.ravel(), columns.ravel(), 3 * operator.indptr), shape)


def _bending(identity: FloatArray) -> sparse.csr_array:
    """Second differences of the control net. Clamped ends make the first and last gaps shorter."""

    def slope(net: FloatArray, axis: int) -> FloatArray:
        count = net.shape[axis]
        gaps = np.minimum(np.minimum(np.arange(1, count), np.arange(count - 1, 0, -1)), min(3, count - 3))
        gaps = np.ones(2) if count == 3 else gaps / gaps.max()
        return np.diff(net, axis=axis) / np.expand_dims(gaps, [other for other in range(4) if other != axis])

    u, v, w = (slope(identity, axis) for axis in range(3))
    terms = (
        np.diff(u, axis=0),
        np.diff(v, axis=1),
        0.5 * np.diff(w, axis=2),
        slope(u, 1),
        slope(u, 2),
        slope(v, 2),
    )
    rows = np.concatenate([term.reshape(-1, identity.shape[-1]) for term in terms])
    return sparse.csr_array(sparse.kron(rows, np.eye(3), "csr"))


class _Surface:
    """Pulls the volume's faces onto the belly, and the belly's surface onto them."""

    def __init__(self, identity: FloatArray, points: FloatArray, normals: FloatArray, volume: float) -> None:
        cells = (3 * identity.shape[0], 2 * identity.shape[1] + 2, 4)
        nodes, triangles = np.unique(lattice_surface(cells), return_inverse=True)
        self.triangles = triangles.reshape(-1, 3)
        self.operator = sparse.csr_array(lattice_points(identity, cells)[nodes])
        self.points, self.normals, self.volume = points * MM, normals, volume * MM**3

    def match(self, control: FloatArray, normal_reach: float) -> tuple[sparse.csr_array, FloatArray]:
        """Linear equations for the control points. Normals count, so a sheet's two faces stay apart."""
        points = self.operator @ control
        corners = points[self.triangles]
        vector_area = np.zeros_like(points)
        face = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 6
        np.add.at(vector_area, self.triangles, face[:, None])
        normals, area = unit(vector_area), np.linalg.norm(vector_area, axis=1)
        ours = np.hstack([points, normal_reach * normals])
        theirs = np.hstack([self.points, normal_reach * self.normals])
        drawn = np.arange(0, len(theirs), 3)
        node = np.concatenate([np.arange(len(ours)), KDTree(ours).query(theirs[drawn])[1]])
        sample = np.concatenate([KDTree(theirs).query(ours)[1], drawn])
        gap = self.points[sample] - points[node]
        weight = 300 * np.concatenate([area / area.sum(), np.full(len(drawn), 1 / len(drawn))])
        weight /= np.sqrt(1 + (gap**2).sum(1) / 6**2)
        # Each node's matches add up to one quadratic form: mostly point to plane, a little point to point.
        direction = unit(self.normals[sample] + normals[node])
        form = weight[:, None, None] * (direction[:, :, None] * direction[:, None] + 0.04 * np.eye(3))
        forms, pulls = np.zeros((len(points), 3, 3)), np.zeros_like(points)
        np.add.at(forms, node, form)
        np.add.at(pulls, node, np.einsum("nij,nj->ni", form, self.points[sample]))
        root = np.linalg.cholesky(forms)
        goals = np.linalg.solve(root, pulls[..., None])[..., 0]
        swell = 60 / self.volume * (self.operator.T @ vector_area).ravel()
        volume = np.sum(vector_area * points) / 3
        rows = [_along(self.operator, root[:, :, axis]) for axis in range(3)] + [sparse.csr_array([swell])]
        return sparse.vstack(rows), np.append(
            goals.T, swell @ control.ravel() + 60 * (1 - volume / self.volume)
        )


class _Wall:
    """Penalties that are zero while cells are square enough, even enough and thick enough."""

    def __init__(self, shape: Cells, fan: bool) -> None:
        self.size_range = np.array([_SIZE_RANGE, _FAN_RANGE if fan else _SIZE_RANGE, _SIZE_RANGE]).T
        self.operator, counts = edge_operator(shape, tuple(_COARSE_SQUARENESS))
        self.sized = counts[0]
        self.floor = np.repeat([_SQUARENESS, *_COARSE_SQUARENESS.values()], counts)

    def _measure(self, control: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        edges = (self.operator @ control).reshape(-1, 3, 3)
        size = np.linalg.norm(edges[: self.sized], axis=2)
        low, high = self.size_range * size.mean(0)
        allowed = np.clip(size, np.maximum(low, _THINNEST), np.maximum(high, 2 * _THINNEST))
        return edges, np.minimum(squareness(edges) - self.floor, 0), np.log(size / allowed).ravel()

    def excess(self, control: FloatArray) -> FloatArray:
        _, flat, uneven = self._measure(control)
        return np.concatenate([25 * flat, 6 * uneven])

    def rows(self, control: FloatArray) -> Rows:
        edges, flat, uneven = self._measure(control)
        frames, sides = np.flatnonzero(flat), np.flatnonzero(uneven)
        turn = squareness_slope(edges[frames])
        square = [_along(self.operator[3 * frames + axis], 25 * turn[:, axis]) for axis in range(3)]
        side = edges.reshape(-1, 3)[sides]
        even = _along(self.operator[sides], 6 * side / (side**2).sum(1, keepdims=True))
        excess = np.concatenate([25 * flat[frames], 6 * uneven[sides]])
        return excess, sparse.vstack([square[0] + square[1] + square[2], even])
