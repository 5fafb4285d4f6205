"""Makes the skin follow the muscles under it.

A skin vertex moves with a blend of the nearest, shallowest points of muscle and bone. Where those muscles
are firm, it also takes on their relief: soft muscle gives way to the skin, and firm muscle shapes it. Both
depend on the vertex's place and skin weights alone, so split seams stay shut and clothes follow the body.
"""

import igl
import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Body
from rlmuscle.flesh import lattice
from rlmuscle.flesh.kernels.excitation import firmness
from rlmuscle.results import MuscleSurface
from rlmuscle.skeleton import SEGMENTS, Figure

NEIGHBOURS = 72
DRAG = 0.25  # share of a muscle's motion along its own surface that the skin takes on
# The skin's rise over that of the muscle under it. Skin holds soft muscle back; beside firm muscle, the
# deeper ones swell as well.
SOFT_SWELLING = 0.6
FIRM_SWELLING = 1.9
HOLLOWING = 0.5  # share of a muscle's sinking that the skin follows; it spans the rest
FOLDING = 20.0  # the middle of a right-angled bend moves a quarter as far as open skin
RELIEF_GAIN = 2.0  # makes up for the blur
# Lengths, over the body's height:
LAYER = 0.007  # depth over which deeper tissue loses its say
REACH = 0.06  # distance at which skin no longer feels a muscle
FARTHEST = 0.013  # that the skin's own tension lets it move
SLACK = 0.004  # by which a muscle may stand out of the skin and still count as under it
RELIEF = 0.004  # the most that a firm muscle's form stands out or sinks in
RELIEF_SPAN = 0.025  # radius within which a form counts as relief
RELIEF_BLUR = 0.011  # and within which it is too fine to show
RELIEF_FAT = 0.012  # thickness of fat that halves it

_STILL = [index for index, name in enumerate(SEGMENTS) if name.startswith(("head", "hand", "toes"))]


class SkinBinding:
    def __init__(self, body: Body, surface: MuscleSurface) -> None:
        points = np.vstack([surface.vertices, body.bones.vertices])
        quads = np.vstack([surface.quads, len(surface.vertices) + body.bones.triangles[:, [0, 1, 2, 2]]])
        areas = lattice.vertex_areas(points, quads)
        weights = np.vstack([surface.weights, body.bones.weights])
        blend = _blend(body, points, areas, weights)
        carried = body.figure.weights + 2 * blend @ weights + 1e-9  # wider at joints than the rig's own
        outwards = _unit(blend @ _unit(areas))
        blend = blend[:, : len(surface.vertices)]
        triangles = np.vstack([surface.quads[:, [0, 1, 2]], surface.quads[:, [0, 2, 3]]])
        triangles = np.vstack([triangles, len(surface.vertices) + body.bones.triangles])

        self._sources = np.unique(blend.indices)
        self._blend = blend[:, self._sources].astype(np.float32)
        self._muscle = surface.muscle[self._sources]
        self._normals = _unit(areas[self._sources]).astype(np.float32)
        self._relief = (_relief(body, points, triangles)[:, None] * outwards).astype(np.float32)
        self._weights = (carried / carried.sum(1, keepdims=True)).astype(np.float32)
        self._height = body.height

    def follow(self, shift: FloatArray, activation: FloatArray, turns: FloatArray) -> FloatArray:
        """The skin's correction (skin vertices, 3) for a shift of the muscles' surface, both at rest.

        `activation` is by muscle, and `turns` (segments, 4) are the pose's quaternions.
        """
        shift = shift.take(self._sources, axis=0)
        rise = _dot(shift, self._normals)
        firm = (activation / firmness(activation)).astype(np.float32).take(self._muscle)
        swelling = SOFT_SWELLING + (FIRM_SWELLING - SOFT_SWELLING) * firm[:, None]
        rise = np.maximum(swelling * rise, HOLLOWING * rise) - DRAG * rise
        moved = self._blend @ (DRAG * shift + rise * self._normals)
        moved += (self._blend @ firm)[:, None] * self._relief

        # A blend of turns shrinks where the skin folds over a joint. The rig crumples it enough there.
        blended = self._weights @ turns.astype(np.float32)
        farthest = FARTHEST * self._height / (1 + FOLDING * np.maximum(1 - _dot(blended, blended), 0))
        return moved / np.sqrt(1 + _dot(moved, moved) / farthest**2)


def _dot(a: FloatArray, b: FloatArray) -> FloatArray:
    return np.einsum("vi,vi->v", a, b)[:, None]


def _unit(vectors: FloatArray) -> FloatArray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-20)


def _nearest(points: FloatArray, vertices: FloatArray, triangles: IntArray) -> FloatArray:
    mesh = (vertices.astype(np.float64), triangles.astype(np.int64))
    return igl.point_mesh_squared_distance(points.astype(np.float64), *mesh)[2]


def _skin_samples(figure: Figure, spacing: float) -> FloatArray:
    """About one point of the skin to each cube of the given size, however finely it is meshed."""
    spots = (
        np.vstack([np.eye(3) / 2 + 1 / 6, np.full(3, 1 / 3)]) @ figure.vertices[figure.triangles]
    ).reshape(-1, 3)
    cubes = np.rint(spots / spacing).astype(int)
    cubes -= cubes.min(0)
    _, cube, count = np.unique(
        np.ravel_multi_index(cubes.T, cubes.max(0) + 1), return_inverse=True, return_counts=True
    )
    return np.column_stack([np.bincount(cube, part) / count for part in spots.T])


def _relief(body: Body, points: FloatArray, triangles: IntArray) -> FloatArray:
    """(skin vertices,), m: how much nearer the tissue comes to the skin here than it does round about.

    "Here" is a small patch too, or a narrow groove would mottle a coarse mesh.
    """
    span = RELIEF_SPAN * body.height
    samples = _skin_samples(body.figure, span / 4)
    depth = np.linalg.norm(_nearest(samples, points, triangles) - samples, axis=1)
    distance, nearest = KDTree(samples).query(body.figure.vertices, min(NEIGHBOURS, len(samples)), workers=-1)
    here, usual = (
        np.average(depth[nearest], axis=1, weights=np.clip(1 - (distance / radius) ** 2, 1e-6, 1))
        for radius in (RELIEF_BLUR * body.height, span)
    )
    most = RELIEF * body.height
    return (
        most * np.tanh(RELIEF_GAIN * (usual - here) / most) / (1 + (usual / (RELIEF_FAT * body.height)) ** 2)
    )


def _blend(body: Body, points: FloatArray, areas: FloatArray, weights: FloatArray) -> sparse.csr_array:
    """(skin vertices, points): how much of each point's motion each skin vertex takes."""
    figure, slack = body.figure, SLACK * body.height
    to_skin = _nearest(points, figure.vertices, figure.triangles) - points
    depth = np.linalg.norm(to_skin, axis=1)
    exposed = np.flatnonzero((to_skin * _unit(areas)).sum(1) > -slack / 2)
    freedom = np.clip(figure.weights.sum(1) - 2 * figure.weights[:, _STILL].sum(1), 0, 1)
    free = np.flatnonzero(freedom)
    distance, nearest = KDTree(points[exposed]).query(figure.vertices[free], NEIGHBOURS + 1, workers=-1)
    taper = (1 - (distance[:, :-1] / distance[:, -1:]) ** 2) ** 2
    distance, nearest = distance[:, :-1], exposed[nearest[:, :-1]]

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
