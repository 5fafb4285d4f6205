"""Spreads the skin's nodes evenly over a figure, however it is meshed: coarse, dense, open or in pieces."""

from dataclasses import dataclass

import igl
import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from rlmuscle.anatomy.skinning import nearest_on_bone
from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.flesh.kernels.nodes import NEIGHBOURS
from rlmuscle.rig.rotations import unit
from rlmuscle.skeleton import Figure

SAMPLES = 2.5  # along the spacing
TURNED = 1.2  # spacings that a unit of difference in normals counts for: the two sides of a gap stay apart
LINING = -0.5  # cosine to the way out from the bone, below which a surface faces the body
SMALLEST = 0.3  # area of a seed, over the spacing squared


@dataclass(frozen=True)
class Nodes:
    """In the order of their segments."""

    spacing: float  # m
    means: sparse.csr_array  # (nodes, vertices), takes any value from the figure's vertices to the nodes
    points: FloatArray  # (nodes, 3), m
    normals: FloatArray  # (nodes, 3)
    areas: FloatArray  # (nodes,), m²
    segment: IntArray  # (nodes,), that carries most of it
    neighbours: IntArray  # (nodes, NEIGHBOURS)


def spread_nodes(figure: Figure, wanted: FloatArray, spacing: float) -> Nodes | None:
    """Nodes on the triangles that touch a `wanted` (vertices,) vertex, if there are enough for a surface."""
    triangles = figure.triangles[(wanted[figure.triangles] > 0).any(1)].astype(np.int64)
    if not len(triangles):
        return None
    means, areas = _samples(figure.vertices, triangles, spacing / SAMPLES)
    segment = (means @ sparse.csr_array(figure.weights)).toarray().argmax(1)
    areas = _facing_out(figure, triangles, means, areas, segment)
    kept = np.flatnonzero(np.linalg.norm(areas, axis=1) > 0)
    means, areas, segment = means[kept], areas[kept], segment[kept]
    size, points = np.linalg.norm(areas, axis=1), means @ figure.vertices
    features = np.hstack([points, TURNED * spacing * unit(areas)])

    # Cubes about the body's own middle, so a symmetric body gets symmetric nodes.
    skeleton = figure.skeleton
    cubes = np.rint((points - skeleton.joints[0]) @ skeleton.orientation[0] / (1.15 * spacing)).astype(int)
    keys = np.column_stack([segment, cubes - cubes.min(0)])
    owner = np.ravel_multi_index(tuple(keys.T), keys.max(0) + 1)
    for _ in range(3):  # Lloyd's relaxation
        gather, total = _grouping(owner, size)
        centres = (gather @ features)[total > SMALLEST * spacing**2]
        if len(centres) <= 2 * NEIGHBOURS:
            return None
        owner = KDTree(centres).query(features, workers=-1)[1]
    gather, total = _grouping(owner, size)
    segment = (gather @ means @ figure.weights).argmax(1)
    order = np.argsort(segment, kind="stable")
    gather, features = gather[order], gather[order] @ features
    normals = unit(features[:, 3:])
    neighbours = KDTree(features).query(features, NEIGHBOURS + 1)[1][:, 1:]
    return Nodes(spacing, gather @ means, features[:, :3], normals, total[order], segment[order], neighbours)


def _grouping(keys: IntArray, weights: FloatArray) -> tuple[sparse.csr_array, FloatArray]:
    """The matrix of weighted means over equal keys, and each group's total weight."""
    group = np.unique(keys, return_inverse=True)[1]
    total = np.bincount(group, weights).astype(float)
    return sparse.csr_array((weights / total[group], (group, np.arange(len(keys))))), total


def _samples(vertices: FloatArray, triangles: IntArray, gap: float) -> tuple[sparse.csr_array, FloatArray]:
    """The middles (samples, vertices) and areas (samples, 3) of triangles cut to about the size of `gap`."""
    corners = vertices[triangles]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    cuts = np.ceil(np.sqrt(2 * np.linalg.norm(areas, axis=1)) / gap).astype(int).clip(1, None)
    faces, shares = [], []
    for count in np.unique(cuts):
        i, j = np.indices((count, count)).reshape(2, -1) + 1 / 3
        i, j = np.where(i + j < count, (i, j), (count - i, count - j))  # the far half folds back
        cut = np.flatnonzero(cuts == count)
        faces.append(cut.repeat(count**2))
        shares.append(np.tile(np.column_stack([i, j, count - i - j]) / count, (len(cut), 1)))
    face = np.concatenate(faces)
    entries = (np.vstack(shares).ravel(), triangles[face].ravel(), 3 * np.arange(len(face) + 1))
    return sparse.csr_array(entries, (len(face), len(vertices))), (areas / cuts[:, None] ** 2)[face]


def _facing_out(
    figure: Figure, triangles: IntArray, means: sparse.csr_array, areas: FloatArray, segment: IntArray
) -> FloatArray:
    """The areas, with pieces that are inside out turned round, and linings left out."""
    points, joints, tips = means @ figure.vertices, figure.skeleton.joints, figure.skeleton.tips
    outward = np.zeros_like(points)
    for one in np.unique(segment):
        own = points[segment == one]
        outward[segment == one] = unit(own - nearest_on_bone(own, joints[one], tips[one]))
    piece = igl.vertex_components(triangles).ravel()[means.indices[::3]]
    areas = areas * np.where(np.bincount(piece, (areas * outward).sum(1)) < 0, -1.0, 1.0)[piece, None]
    return areas * ((unit(areas) * outward).sum(1) > LINING)[:, None]
