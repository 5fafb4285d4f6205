"""What lies under each skin vertex at rest: whose motion it takes on, and in what shares.

All of it depends on a vertex's place and skin weights alone, so seams stay shut and clothes follow the body.
"""

import igl
import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Body
from rlmuscle.flesh import lattice
from rlmuscle.results import MuscleSurface
from rlmuscle.rig.rotations import unit
from rlmuscle.skeleton import Figure

NEIGHBOURS = 72
RELIEF_GAIN = 2.5  # makes up for the blur
# Lengths, over the body's height:
LAYER = 0.007  # depth over which deeper tissue loses its say
REACH = 0.06  # distance at which skin no longer feels a muscle
SLACK = 0.004  # by which a muscle may stand out of the skin and still count as under it
RELIEF = 0.004  # the most that a firm muscle's form stands out or sinks in
RELIEF_SPAN = 0.025  # radius within which a form counts as relief
RELIEF_BLUR = 0.011  # and within which it is too fine to show
RELIEF_FAT = 0.012  # thickness of fat that halves it

STILL = ("head", "hand.L", "hand.R", "toes.L", "toes.R")


class Underlay:
    """The surface points of the muscles, then of the bones, against the skin."""

    def __init__(self, body: Body, surface: MuscleSurface) -> None:
        self._figure, self._height = body.figure, body.height
        bones = len(surface.vertices) + body.bones.triangles
        self._points = np.vstack([surface.vertices, body.bones.vertices])
        self._triangles = np.vstack([surface.quads[:, [0, 1, 2]], surface.quads[:, [0, 2, 3]], bones])
        self._areas = lattice.vertex_areas(self._points, np.vstack([surface.quads, bones[:, [0, 1, 2, 2]]]))
        self.normals = unit(self._areas)
        self.weights = np.vstack([surface.weights, body.bones.weights])

    def blend(self) -> sparse.csr_array:
        """(skin vertices, points): a mean over the nearest, shallowest points that face the skin."""
        slack, skin = SLACK * self._height, self._figure.vertices
        to_skin = _nearest(self._points, skin, self._figure.triangles) - self._points
        exposed = np.flatnonzero((to_skin * self.normals).sum(1) > -slack / 2)
        still = np.isin(self._figure.skeleton.names, STILL)
        freedom = np.clip(self._figure.weights.sum(1) - 2 * self._figure.weights[:, still].sum(1), 0, 1)
        free, count = np.flatnonzero(freedom), min(NEIGHBOURS, len(exposed) - 1)
        distance, nearest = KDTree(self._points[exposed]).query(skin[free], count + 1, workers=-1)
        taper = _falloff(distance[:, :-1], distance[:, -1:])
        distance, nearest = distance[:, :-1], exposed[nearest[:, :-1]]

        over = np.einsum("vki,vki->vk", skin[free, None] - self._points[nearest], self.normals[nearest])
        facing = np.clip((over + slack) / (distance + slack), 0, 1) ** 2
        depth = np.linalg.norm(to_skin, axis=1)[nearest]
        shallow = np.exp((depth.min(1, keepdims=True) - depth) / (LAYER * self._height))
        kinship = self._kinship(free[:, None], nearest) + 0.01
        share = taper * facing * shallow * kinship * np.linalg.norm(self._areas, axis=1)[nearest]
        share /= share.sum(1, keepdims=True) + 1e-20
        share *= freedom[free, None] * _falloff(distance, REACH * self._height)
        entries = (share.ravel(), (free.repeat(count), nearest.ravel()))
        return sparse.csr_array(entries, (len(skin), len(self._points)))

    def relief(self) -> FloatArray:
        """(skin vertices,), m: how much nearer the tissue comes to the skin here than it does round about.

        "Here" is a small patch too, or a narrow groove would mottle a coarse mesh.
        """
        span, most = RELIEF_SPAN * self._height, RELIEF * self._height
        samples = _skin_samples(self._figure, span / 4)
        depth = np.linalg.norm(_nearest(samples, self._points, self._triangles) - samples, axis=1)
        distance, nearest = KDTree(samples).query(
            self._figure.vertices, min(NEIGHBOURS, len(samples)), workers=-1
        )
        here, usual = (
            np.average(depth[nearest], axis=1, weights=np.sqrt(_falloff(distance, radius)) + 1e-6)
            for radius in (RELIEF_BLUR * self._height, span)
        )
        return (
            most
            * np.tanh(RELIEF_GAIN * (usual - here) / most)
            / (1 + (usual / (RELIEF_FAT * self._height)) ** 2)
        )

    def _kinship(self, vertex: IntArray, point: IntArray) -> FloatArray:
        """0 to 1. Keeps a hand that rests by the hip, or the other thigh, from following this one."""
        roots = (
            np.sqrt(np.abs(weights.T), dtype=np.float32, order="C")
            for weights in (self._figure.weights, self.weights)
        )
        return np.asarray(sum(skin[vertex] * tissue[point] for skin, tissue in zip(*roots, strict=True)))


def _falloff(distance: FloatArray, radius: FloatArray | float) -> FloatArray:
    return np.square(np.clip(1.0 - np.square(distance / radius), 0.0, 1.0))


def _nearest(points: FloatArray, vertices: FloatArray, triangles: IntArray) -> FloatArray:
    mesh = (vertices.astype(np.float64), triangles.astype(np.int64))
    return igl.point_mesh_squared_distance(points.astype(np.float64), *mesh)[2]


def _skin_samples(figure: Figure, spacing: float) -> FloatArray:
    """About one point of the skin to each cube of the given size, however finely it is meshed."""
    barycentric = np.vstack([np.eye(3) / 2 + 1 / 6, np.full(3, 1 / 3)])
    spots = (barycentric @ figure.vertices[figure.triangles]).reshape(-1, 3)
    cubes = np.rint(spots / spacing).astype(int)
    cubes -= cubes.min(0)
    cube = np.unique(np.ravel_multi_index(cubes.T, cubes.max(0) + 1), return_inverse=True)[1]
    totals = np.zeros((cube.max() + 1, 3))
    np.add.at(totals, cube, spots)
    return totals / np.bincount(cube)[:, None]
