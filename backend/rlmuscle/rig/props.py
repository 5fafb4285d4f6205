"""Tells a character's body and clothes from its hair and from the things that it carries."""

from collections.abc import Iterator

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.character import Skin
from rlmuscle.rig.rotations import TINY, dot, norm
from rlmuscle.skeleton import INDEX, SEGMENTS

# Lengths, over the character's size:
_WELD = 1e-5  # vertices this close are one, split at a seam
_THINNEST = 0.015  # flatter things, such as buttons and patches, ride on the clothes
_THINNEST_ON_HEAD = 0.06  # eyes, teeth and ears are part of the head
_HAIR = 0.75  # share of a piece's skin weights on the head
_DIGITS = [index for index, name in enumerate(SEGMENTS) if name.startswith(("hand", "toes"))]


def bare_weights(skin: Skin, weights: FloatArray, areas: FloatArray, axes: FloatArray) -> FloatArray:
    """`weights` (vertices, segments) with props on no segment, and hair on the head alone.

    A prop is a separate, solid piece outside the body that none of the points `axes` (points, 3) along the
    skeleton lies in. Pieces are judged whole and split vertices share their weights, so no seam opens.
    """
    size = float(np.ptp(skin.vertices[areas > 0], axis=0).max())
    places = np.unique(np.rint(skin.vertices / (_WELD * size)), axis=0, return_inverse=True)[1].ravel()
    weights = _shared(weights, places, np.flatnonzero((areas > 0) & weights.any(axis=1)))
    corners, bare = skin.vertices[skin.triangles].astype(float), weights.copy()
    for faces in _pieces(places[skin.triangles]):
        members = np.unique(skin.triangles[faces])
        shares = areas[members] @ weights[members] / max(areas[members].sum(), TINY)
        on_head = shares[INDEX["head"]] > _HAIR
        thinnest = size * (_THINNEST_ON_HEAD if on_head else _THINNEST)
        if shares[_DIGITS].sum() < 0.5 and _is_prop(corners, faces, axes, thinnest):
            bare[members] = 0
        elif on_head:
            loose = members[weights[members, INDEX["head"]] < 0.5]
            bare[loose] = np.eye(len(SEGMENTS))[INDEX["head"]]
    return bare


def _shared(weights: FloatArray, places: IntArray, members: IntArray) -> FloatArray:
    """The weights with each member's averaged over the members at its place."""
    places, shared = places[members], weights.copy()
    counts = np.bincount(places)[places]
    for column in shared.T:
        column[members] = np.bincount(places, column[members])[places] / counts
    return shared


def _pieces(welded: IntArray) -> Iterator[IntArray]:
    """Which of the triangles (triangles, 3) form each connected piece."""
    roots = np.arange(welded.max() + 1)
    while np.ptp(labels := roots[welded], axis=1).any():
        np.minimum.at(roots, labels.ravel(), labels.min(axis=1).repeat(3))
        while (roots != roots[roots]).any():
            roots = roots[roots]
    order = np.argsort(labels[:, 0], kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(labels[order, 0])) + 1)


def _is_prop(corners: FloatArray, faces: IntArray, axes: FloatArray, thinnest: float) -> bool:
    piece = corners[faces]
    points = piece.reshape(-1, 3)
    low, high = points.min(axis=0), points.max(axis=0)
    centred = points - points.mean(axis=0)
    if np.ptp(centred @ np.linalg.eigh(centred.T @ centred)[1][:, 0]) < thinnest:
        return False
    near = axes[((axes > low) & (axes < high)).all(axis=1)]
    if any(abs(_winding(piece, point).sum()) > 0.25 for point in near):  # even a short sleeve winds that much
        return False
    centre = (low + high) / 2
    own = _winding(piece, centre).sum()
    return abs(own) > 0.75 and abs(_winding(corners, centre).sum() - own) < 0.5


def _winding(corners: FloatArray, point: FloatArray) -> FloatArray:
    """(triangles,): the share of the view from `point` that each fills, by Van Oosterom and Strackee."""
    a, b, c = (corners - point).transpose(1, 0, 2)
    base = norm(a) * norm(b) * norm(c) + dot(a, b) * norm(c) + dot(b, c) * norm(a) + dot(c, a) * norm(b)
    return np.arctan2(dot(a, np.cross(b, c)), base) / (2 * np.pi)
