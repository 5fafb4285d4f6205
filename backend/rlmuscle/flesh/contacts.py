"""Pairs the vertices of tissues with the faces of their neighbours, once, at rest."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from rlmuscle.flesh import lattice
from rlmuscle.flesh.tissue import Contacts, Tissue

_CANDIDATES = 12


def find_contacts(
    tissues: Sequence[Tissue], *, reach: float, push: float, pull: float
) -> dict[int, Contacts]:
    """Contacts between faces that look at each other from within `reach` m, free of force at rest.

    `push` and `pull` are pressures, in Pa, for each metre by which the faces come closer or part.
    """
    owner, side, vertex, grid_point, points, areas = map(
        np.concatenate, zip(*_face_points(tissues), strict=True)
    )
    area = np.linalg.norm(areas, axis=1)
    normals = areas / area[:, None]
    contacts = {}
    for index, tissue in enumerate(tissues):
        low, high = tissue.vertices.min(0) - reach, tissue.vertices.max(0) + reach
        own = np.flatnonzero(owner == index)
        others = np.flatnonzero((owner != index) & ((low < points) & (points < high)).all(1))
        if len(others) < _CANDIDATES:
            continue
        distance, near = KDTree(points[others]).query(points[own], _CANDIDATES)
        fitting = (distance < reach) & (np.einsum("pi,pki->pk", normals[own], normals[others[near]]) < -0.5)
        touching = np.flatnonzero(fitting.any(1))
        touching = touching[np.unique(vertex[own[touching]], return_index=True)[1]]  # edges are on two faces
        own, other = own[touching], others[near[touching, fitting[touching].argmax(1)]]
        gap = np.einsum("pi,pi->p", points[own] - points[other], normals[other])
        contacts[index] = Contacts(
            vertex[own], owner[other], side[other], grid_point[other], gap, push * area[own], pull * area[own]
        )
    return contacts


def _face_points(tissues: Sequence[Tissue]) -> list[tuple[np.ndarray, ...]]:
    """By face: its tissue and side, its vertices, their places on its grid and in space, and their areas."""
    return [
        (
            np.full(grid.size, index),
            np.full(grid.size, side),
            grid.ravel(),
            np.indices(grid.shape).reshape(2, -1).T,
            tissue.vertices[grid.ravel()],
            lattice.vertex_areas(tissue.vertices, lattice.quads(grid))[grid.ravel()],
        )
        for index, tissue in enumerate(tissues)
        for side, grid in enumerate(lattice.faces(tissue.shape, tissue.mirrored))
    ]
