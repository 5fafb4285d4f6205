"""Fits Loop subdivision surfaces to solids. A voxel model gives the control mesh its topology."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import igl
import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree
from trimesh import Trimesh
from trimesh.sample import sample_surface

from rlmuscle.anatomy.mirror import MIRROR
from rlmuscle.arrays import BoolArray, FloatArray, IntArray

Mesh = tuple[FloatArray, IntArray]  # vertices in m, and outward triangles


@dataclass(frozen=True)
class Grid:
    """Voxels with their centres at `pitch * (first + index)`, so that one layer lies in the plane X = 0."""

    first: IntArray
    shape: tuple[int, ...]
    pitch: float

    @classmethod
    def around(cls, points: FloatArray, pitch: float) -> "Grid":
        low, high = (np.round(bound / pitch).astype(int) for bound in (points.min(0), points.max(0)))
        return cls(low - 6, tuple(high - low + 13), pitch)

    def centres(self, voxels: BoolArray) -> FloatArray:
        return (np.argwhere(voxels) + self.first) * self.pitch

    def shell(self, meshes: Iterable[Trimesh]) -> BoolArray:
        """The voxels that the surfaces pass through."""
        voxels = np.zeros(self.shape, bool)
        for mesh in meshes:
            points = sample_surface(mesh, int(14 * mesh.area / self.pitch**2), seed=0)[0]
            index = np.round(points / self.pitch).astype(int) - self.first
            voxels[tuple(index[np.all((index >= 0) & (index < self.shape), 1)].T)] = True
        return voxels

    def contour(self, density: FloatArray, *, right_half: bool = False) -> Mesh:
        """The surface at density 0.5 of the largest piece. A right half is open along X = 0."""
        density = density[: 1 - self.first[0]] if right_half else density
        labels = ndimage.label(density > 0.5)[0]
        largest = labels == np.bincount(labels.ravel())[1:].argmax() + 1
        density = np.where(largest | (labels == 0), density, 0.49)
        corners = (np.indices(density.shape[::-1]).reshape(3, -1)[::-1].T + self.first) * self.pitch
        vertices, triangles, _ = igl.marching_cubes((0.5 - density).T.ravel(), corners, *density.shape)
        outward = np.linalg.det(vertices[triangles]).sum() > 0
        return vertices, triangles if outward else triangles[:, ::-1].copy()


def adaptive_cage(surface: Mesh, triangles: int) -> Mesh:
    """A control mesh that spends its triangles where the surface bends."""
    return igl.qslim(np.asfortranarray(surface[0]), np.asfortranarray(surface[1], np.int32), triangles)[:2]


def even_cage(surface: Mesh, triangles: int, magnify: Callable[[FloatArray], FloatArray]) -> Mesh:
    """A control mesh whose triangles are equal in size after `magnify`."""
    large = magnify(surface[0])
    vertices, faces = igl.decimate(
        np.asfortranarray(large), np.asfortranarray(surface[1], np.int32), triangles
    )[:2]
    return surface[0][KDTree(large).query(vertices)[1]], faces


def mirrored(half: Mesh) -> tuple[Mesh, IntArray]:
    """The whole of a right half, welded along X = 0, and the index of each vertex's mirror image."""
    vertices, triangles = np.array(half[0]), np.array(half[1])
    rim = np.sort(igl.boundary_facets(triangles)[0], 1)
    vertices[rim, 0] = 0
    # An inner edge between two rim vertices would be shared by four triangles, so it is split.
    edges = np.sort(igl.edges(triangles), 1)
    for a, b in sorted(set(map(tuple, edges[np.isin(edges, rim).all(1)])) - set(map(tuple, rim))):
        beside = np.isin(triangles, (a, b)).sum(1) == 2
        halves = [np.where(triangles[beside] == end, len(vertices), triangles[beside]) for end in (a, b)]
        triangles = np.vstack([triangles[~beside], *halves])
        vertices = np.vstack([vertices, (vertices[a] + vertices[b]) / 2 - (0.002, 0, 0)])
    seam = np.isin(np.arange(len(vertices)), rim)
    image = np.where(seam, np.arange(len(seam)), len(seam) + np.cumsum(~seam) - 1)
    whole = np.vstack([vertices, vertices[~seam] * MIRROR])
    return (whole, np.vstack([triangles, image[triangles][:, ::-1]])), np.append(image, np.flatnonzero(~seam))


def fit_cage(cage: Mesh, target: Mesh, image: IntArray | None = None) -> Mesh:
    """Least squares for the control points whose surface is nearest to the target."""
    control, triangles = cage[0], np.ascontiguousarray(cage[1], np.int64)
    refine, fine = igl.loop_matrix(triangles)
    adjacent = igl.adjacency_matrix(triangles).astype(float)
    laplacian = sparse.eye(len(control)) - sparse.diags(1 / np.ravel(adjacent.sum(1))) @ adjacent
    reach = igl.avg_edge_length(control, triangles) / 4
    mesh = Trimesh(*target, process=False)
    points, faces = sample_surface(mesh, 30 * refine.shape[0], seed=0)[:2]
    theirs = np.hstack([points, reach * mesh.face_normals[faces]])
    tree = KDTree(theirs)
    for smoothing in np.geomspace(0.3, 0.01, 12):
        vertices = refine @ control
        normals = np.nan_to_num(igl.per_vertex_normals(vertices, fine))
        ours = np.hstack([vertices, reach * normals])
        nearest = tree.query(ours)[1]
        normal = theirs[nearest, 3:] / reach
        goal = vertices + normal * ((points[nearest] - vertices) * normal).sum(1, keepdims=True)
        node = KDTree(ours).query(theirs[::5])[1]
        count = np.bincount(node, minlength=len(ours)) / 12
        np.add.at(goal, node, points[::5] / 12)
        system = refine.T @ sparse.diags(1 + count) @ refine + smoothing * laplacian.T @ laplacian
        control = spsolve(system.tocsc(), refine.T @ goal)
        if image is not None:
            control = (control + control[image] * MIRROR) / 2
    return control, triangles


def with_left(right: Mesh) -> Mesh:
    vertices, triangles = right
    return np.vstack([vertices, vertices * MIRROR]), np.vstack(
        [triangles, triangles[:, ::-1] + len(vertices)]
    )
