"""How deep the vertices of a mesh lie inside its closed pieces."""

from dataclasses import dataclass, replace

import igl
import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.rig.rotations import dot, unit

_DOUBTFUL = 0.0004  # m; a deeper point is confirmed by its winding number, as a surface may cross itself


@dataclass(frozen=True)
class Touches:
    """Pairs of a vertex and a closed piece that it is near or inside."""

    vertex: IntArray  # (pairs,)
    corners: IntArray  # (pairs, 3), of the piece's nearest triangle
    shares: FloatArray  # (pairs, 3), of those corners in the nearest point
    depth: FloatArray  # (pairs,), m, negative outside
    outward: FloatArray  # (pairs, 3), the quickest way out, or away


def depth_in_others(vertices: FloatArray, triangles: IntArray, groups: IntArray | None = None) -> FloatArray:
    """(vertices,), m inside any closed piece of another group, or 0. The arguments are those of `touches`."""
    found, depth = touches(vertices, triangles, 0.0, groups), np.zeros(len(vertices))
    np.maximum.at(depth, found.vertex, found.depth)
    return depth


def touches(
    vertices: FloatArray,
    triangles: IntArray,
    reach: float,
    groups: IntArray | None = None,
    deepest: float = np.inf,
) -> Touches:
    """Each vertex that is inside, or within `reach` (m) of, a connected piece in another group.

    Pieces are closed and face outwards. By default each is a group (vertices,) of its own, and the vertices
    of no triangle are one more. Leaving out those beyond the `deepest` (m) saves time.
    """
    vertices, triangles = np.asarray(vertices, float), np.ascontiguousarray(triangles, np.int64)
    piece = np.full(len(vertices), -1)
    piece[triangles] = igl.vertex_components(triangles).ravel()[triangles]
    groups = piece if groups is None else groups
    by_height = np.argsort(vertices[:, 2])
    ordered, heights = vertices[by_height], vertices[by_height, 2]
    by_piece = triangles[np.argsort(piece[triangles[:, 0]], kind="stable")]

    found = [(np.zeros(0, int), np.zeros((0, 3), int), np.zeros(0), np.zeros((0, 3)), np.zeros((0, 3)))]
    for faces in np.split(by_piece, np.flatnonzero(np.diff(piece[by_piece[:, 0]])) + 1):
        used, local = np.unique(faces, return_inverse=True)
        own, local = vertices[used], local.reshape(-1, 3)
        slab = slice(*np.searchsorted(heights, (own[:, 2].min() - reach, own[:, 2].max() + reach)))
        near = by_height[slab][_in_box(ordered[slab], own, reach)]
        near = near[groups[near] != groups[used[0]]]
        if not len(near):
            continue
        distance, face, nearest, normal = igl.signed_distance(
            vertices[near], own, local, igl.SIGNED_DISTANCE_TYPE_PSEUDONORMAL, -deepest, deepest
        )
        deep = np.flatnonzero(distance < -_DOUBTFUL)
        if len(deep):
            distance[deep[igl.winding_number(own, local, vertices[near[deep]]) < 0.5]] *= -1
        kept = distance < reach
        found.append((near[kept], faces[face[kept]], -distance[kept], nearest[kept], normal[kept]))

    vertex, corners, depth, nearest, outward = map(np.concatenate, zip(*found, strict=True))
    clear = np.abs(depth) > 1e-6
    outward[clear] = (nearest - vertices[vertex])[clear] / depth[clear, None]
    shares = igl.barycentric_coordinates(nearest, *(vertices[corner] for corner in corners.T))
    return Touches(
        vertex, corners, np.nan_to_num(shares, nan=1 / 3).reshape(-1, 3).clip(0, 1), depth, outward
    )


def untangled(found: Touches, vertices: FloatArray, pieces: IntArray, radius: float, push: float) -> Touches:
    """Where two pieces pierce each other, the quickest ways out disagree, and would lock them together.

    The pairs that oppose the most of those within `radius` (m) are turned round, and count as `push` deep.
    """
    own, other = pieces[found.vertex], pieces[found.corners[:, 0]]
    couple = np.minimum(own, other) * (pieces.max() + 1) + np.maximum(own, other)
    deep = found.depth > 0
    rows = np.flatnonzero(np.isin(couple, couple[deep]))
    places = np.column_stack([vertices[found.vertex[rows]], 4 * radius * couple[rows]])
    sign = np.sign(own - other)[rows, None]
    ways = sign * found.outward[rows]
    near = np.flatnonzero(
        KDTree(places[deep[rows]]).query(places, distance_upper_bound=radius / 2)[0] < radius
    )
    links = KDTree(places[near]).sparse_distance_matrix(KDTree(places), radius, output_type="ndarray")
    votes = sparse.csr_array((1.5 - links["v"] / radius, (links["i"], links["j"])), (len(near), len(rows)))
    common = unit(votes @ ways)
    against = dot(common, ways[near]) < -0.3
    depth, outward = found.depth.copy(), found.outward.copy()
    depth[rows[near[against]]], outward[rows[near[against]]] = push, (sign[near] * common)[against]
    return replace(found, depth=depth, outward=outward)


def _in_box(points: FloatArray, around: FloatArray, margin: float) -> IntArray:
    """The points within a box around others, along their principal axes."""
    centred = around - around.mean(0)
    axes = np.linalg.eigh(centred.T @ centred)[1].T
    inside = np.arange(len(points))
    for axis, extent in zip(axes, axes @ around.T, strict=True):
        along = points @ axis
        kept = np.flatnonzero((along > extent.min() - margin) & (along < extent.max() + margin))
        points, inside = points[kept], inside[kept]
    return inside
