"""What lies under each node of the skin at rest: how deep it is, and whose motion the node takes on."""

import igl
import numpy as np
from scipy.spatial import KDTree

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Body
from rlmuscle.flesh import lattice
from rlmuscle.flesh.kernels.nodes import SOURCES
from rlmuscle.flesh.nodes import Nodes
from rlmuscle.results import MuscleSurface
from rlmuscle.rig.rotations import unit

RELIEF_GAIN = 4.0  # makes up for the blur
RELIEF_NODES = 32
# Lengths, over the body's height:
LAYER = 0.007  # depth over which deeper tissue loses its say
SLACK = 0.004  # by which a muscle may stand out of the skin and still count as under it
RELIEF = 0.0065  # the most that a hard muscle's form stands out or sinks in
RELIEF_SPAN = 0.025  # radius within which a form counts as relief
RELIEF_FAT = 0.012  # thickness of fat that halves it


class Underlay:
    """The surface points of the muscles, then of the bones, against the skin."""

    def __init__(self, body: Body, surface: MuscleSurface, nodes: Nodes) -> None:
        self._nodes, self._height, self._figure = nodes, body.height, body.figure
        bones = len(surface.vertices) + body.bones.triangles.astype(int)
        self._points = np.vstack([surface.vertices, body.bones.vertices])
        self._areas = lattice.vertex_areas(self._points, np.vstack([surface.quads, bones[:, [0, 1, 2, 2]]]))
        triangles = np.vstack([lattice.triangles(surface.quads), bones])
        self.depths = np.linalg.norm(_nearest(nodes.points, self._points, triangles) - nodes.points, axis=1)

    def sources(self) -> tuple[IntArray, FloatArray, FloatArray]:
        """(nodes, SOURCES): the nearest, shallowest points that face the skin, their shares and distances."""
        slack, skin, normals = SLACK * self._height, self._nodes.points, unit(self._areas)
        to_skin = _nearest(self._points, self._figure.vertices, self._figure.triangles) - self._points
        exposed = np.flatnonzero((to_skin * normals).sum(1) > -slack / 2)
        depth = np.linalg.norm(to_skin, axis=1)
        count = min(2 * SOURCES + 1, len(exposed))
        distance, nearest = KDTree(self._points[exposed]).query(skin, count, workers=-1)
        taper, nearest = falloff(distance, distance[:, -1:]), exposed[nearest]

        over = np.einsum("vki,vki->vk", skin[:, None] - self._points[nearest], normals[nearest])
        facing = np.clip((over + slack) / (distance + slack), 0, 1) ** 2
        shallow = np.exp((depth[nearest].min(1, keepdims=True) - depth[nearest]) / (LAYER * self._height))
        own_side = np.clip(1 + 2 * np.einsum("vi,vki->vk", self._nodes.normals, normals[nearest]), 0.01, 1)
        share = taper * facing * shallow * own_side * np.linalg.norm(self._areas, axis=1)[nearest]
        best = np.argsort(-share, axis=1)[:, :SOURCES]
        nearest, share, distance = (np.take_along_axis(part, best, 1) for part in (nearest, share, distance))
        return nearest, share / (share.sum(1, keepdims=True) + 1e-20), distance

    def relief(self) -> FloatArray:
        """(nodes,), m: how much nearer the tissue comes to the skin here than it does round about."""
        points, most = self._nodes.points, RELIEF * self._height
        distance, nearest = KDTree(points).query(points, min(RELIEF_NODES, len(points)), workers=-1)
        around = np.sqrt(falloff(distance, RELIEF_SPAN * self._height))
        usual = np.average(self.depths[nearest], axis=1, weights=around)
        standing_out = np.tanh(RELIEF_GAIN * (usual - self.depths) / most)
        return most * standing_out / (1 + (usual / (RELIEF_FAT * self._height)) ** 2)


def falloff(distance: FloatArray, radius: FloatArray | float) -> FloatArray:
    return np.square(np.clip(1.0 - np.square(distance / radius), 0.0, 1.0))


def _nearest(points: FloatArray, vertices: FloatArray, triangles: IntArray) -> FloatArray:
    mesh = (vertices.astype(np.float64), triangles.astype(np.int64))
    return igl.point_mesh_squared_distance(points.astype(np.float64), *mesh)[2]
