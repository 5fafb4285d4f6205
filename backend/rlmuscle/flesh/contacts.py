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
    distance, near = KDTree(points).query(points, _CANDIDATES)
    opposed = np.einsum("pi,pki->pk", normals, normals[near]) < -0.5
    fitting = opposed & (owner[near] != owner[:, None]) & (distance < reach)
    partner = near[np.arange(len(near)), fitting.argmax(1)]
    gap = np.einsum("pi,pi->p", points - points[partner], normals[partner])

    contacts = {}
    for index in np.unique(owner[fitting.any(1)]):
        own = np.flatnonzero(fitting.any(1) & (owner == index))
        own = own[np.unique(vertex[own], return_index=True)[1]]  # a vertex on an edge is on two faces
        other = partner[own]
        stiffness = (push * area[own], pull * area[own])
        contacts[int(index)] = Contacts(
            vertex[own], owner[other], side[other], grid_point[other], gap[own], *stiffness
        )
    return contacts


def _face_points(tissues: Sequence[Tissue]) -> list[tuple[np.ndarray, ...]]:
    """For each face: the tissue, the face, the vertices, their places on its grid and in space, their areas."""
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
