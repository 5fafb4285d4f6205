"""Makes the skin follow the muscles under it.

A skin vertex moves with a blend of the nearest, shallowest points of muscle and bone. The blend depends
on its place and its skin weights alone, so split seams stay shut and clothes follow the body.
"""

import igl
import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body
from rlmuscle.flesh import lattice
from rlmuscle.results import MuscleSurface
from rlmuscle.skeleton import SEGMENTS

NEIGHBOURS = 48
DRAG = 0.25  # share of a muscle's motion along its own surface that the skin takes on
HOLLOWING = 0.6  # share of a muscle's sinking that the skin follows; it spans the rest
# Lengths, over the body's height:
LAYER = 0.005  # depth over which deeper tissue loses its say
REACH = 0.06  # distance at which skin no longer feels a muscle
FARTHEST = 0.016  # that the skin's own tension lets it move
SLACK = 0.004  # by which a muscle may stand out of the skin and still count as under it

_STILL = [index for index, name in enumerate(SEGMENTS) if name.startswith(("head", "hand", "toes"))]


class SkinBinding:
    def __init__(self, body: Body, surface: MuscleSurface) -> None:
        areas = lattice.vertex_areas(surface.vertices, surface.quads)
        bone_areas = lattice.vertex_areas(body.bones.vertices, body.bones.triangles[:, [0, 1, 2, 2]])
        blend = _blend(
            body,
            np.vstack([surface.vertices, body.bones.vertices]),
            np.vstack([areas, bone_areas]),
            np.vstack([surface.weights, body.bones.weights]),
        )[:, : len(surface.vertices)]
        self._farthest = np.float32(FARTHEST * body.height)
        self._sources = np.unique(blend.indices)
        self._blend = blend[:, self._sources].astype(np.float32)
        self._normals = _unit(areas[self._sources]).astype(np.float32)

    def follow(self, shift: FloatArray) -> FloatArray:
        """The skin's correction (skin vertices, 3) for a shift of the muscles' surface, both at rest."""
        shift = shift.take(self._sources, axis=0)
        rise = np.einsum("vi,vi->v", shift, self._normals)[:, None]
        rise = np.maximum(rise, HOLLOWING * rise) - DRAG * rise
        moved = self._blend @ (DRAG * shift + rise * self._normals)
        return moved / np.sqrt(1 + np.einsum("vi,vi->v", moved, moved)[:, None] / self._farthest**2)


def _unit(vectors: FloatArray) -> FloatArray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-20)


def _blend(body: Body, points: FloatArray, areas: FloatArray, weights: FloatArray) -> sparse.csr_array:
    """(skin vertices, points): how much of each point's motion each skin vertex takes."""
    figure, slack = body.figure, SLACK * body.height
    skin = (figure.vertices.astype(np.float64), figure.triangles.astype(np.int64))
    depth = np.sqrt(igl.point_mesh_squared_distance(points, *skin)[0])
    freedom = np.clip(figure.weights.sum(1) - 2 * figure.weights[:, _STILL].sum(1), 0, 1)
    free = np.flatnonzero(freedom)
    distance, nearest = KDTree(points).query(figure.vertices[free], NEIGHBOURS + 1, workers=-1)
    taper = (1 - (distance[:, :-1] / distance[:, -1:]) ** 2) ** 2
    distance, nearest = distance[:, :-1], nearest[:, :-1]

    above = np.einsum("vki,vki->vk", figure.vertices[free, None] - points[nearest], _unit(areas)[nearest])
    facing = np.clip((above + slack) / (distance + slack), 0, 1) ** 2
    # Keeps a hand that rests by the hip, or the other thigh, from following this one.
    kinship = sum(
        np.sqrt(np.abs(figure.weights[free, segment, None] * column[nearest]))
        for segment, column in enumerate(weights.T)
    )
    shallow = np.exp((depth[nearest].min(1, keepdims=True) - depth[nearest]) / (LAYER * body.height))
    share = taper * facing * shallow * np.linalg.norm(areas, axis=1)[nearest] * (kinship + 0.01)
    share /= share.sum(1, keepdims=True) + 1e-20
    share *= freedom[free, None] * np.clip(1 - (distance / (REACH * body.height)) ** 2, 0, 1) ** 2
    rows = np.repeat(free, NEIGHBOURS)
    return sparse.csr_array((share.ravel(), (rows, nearest.ravel())), (len(figure.vertices), len(points)))
