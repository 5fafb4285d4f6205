"""The long tendons, as tubes from each muscle's end to its bone. They are for the eye alone."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Attachment, Body
from rlmuscle.flesh import lattice
from rlmuscle.flesh.posing import linear_skinning, stacked_poses
from rlmuscle.flesh.tissue import Tissue
from rlmuscle.results import MuscleSurface
from rlmuscle.skeleton import Motion

SHORTEST = 0.012  # m: a shorter tendon is not drawn
RING_SPACING = 0.025  # m
TAPER_LENGTH = 0.06  # m, over which a tube narrows from the muscle's end face
NARROWEST = 0.45  # over the end face


class Tendons:
    """The skeleton carries a tendon, and its muscle drags it along."""

    def __init__(self, body: Body, tissues: Sequence[Tissue], muscles: MuscleSurface) -> None:
        count = len(muscles.vertices)
        vertices, weights, quads = [muscles.vertices], [muscles.weights], [muscles.quads]
        roots, shares = [np.zeros(0, int)], [np.zeros(0)]
        for rim, attachment in _ends(body, tissues):
            share, rings = _tube(muscles.vertices[rim], attachment.cord)
            ends = np.stack(
                [muscles.weights[rim].mean(0), np.eye(muscles.weights.shape[1])[attachment.segment]]
            )
            known = (
                (np.array([0, 1]), ends)
                if attachment.weights is None
                else (_way(attachment.cord), attachment.weights)
            )
            carried = make_interp_spline(known[0] / known[0][-1], known[1], k=1)(share)
            grid = count + np.arange(rings[..., 0].size).reshape(rings.shape[:2])
            quads.append(lattice.quads(np.vstack([rim, grid]).T[np.r_[: len(rim), 0]]))
            vertices.append(rings.reshape(-1, 3))
            weights.append(carried.repeat(len(rim), 0))
            roots.append(np.tile(rim, len(share)))
            shares.append(share.repeat(len(rim)))
            count += grid.size

        self._roots, self._drag = np.concatenate(roots), 1 - np.concatenate(shares)[:, None]
        self.surface = MuscleSurface(  # the muscles' vertices, then the tendons'
            names=muscles.names,
            vertices=np.vstack(vertices),
            quads=np.vstack(quads),
            muscle=np.concatenate([muscles.muscle, muscles.muscle[self._roots]]),
            tendon=np.concatenate([muscles.tendon, np.ones(len(self._roots))]),
            weights=np.vstack(weights),
        )
        # Skinning is linear, so a tendon's own less its root's share is one set of coefficients.
        own, root = (
            linear_skinning(
                self.surface.vertices[part], self.surface.weights[part], body.figure.skeleton.joints
            )
            for part in (slice(len(muscles.vertices), None), self._roots)
        )
        self._carriage = own - self._drag * root

    def attach(self, muscles: FloatArray, motion: Motion, first: int) -> FloatArray:
        """(frames, vertices of `surface`, 3), given the posed muscles from frame `first` on."""
        poses = stacked_poses(motion, slice(first, first + len(muscles)))
        tendons = self._carriage @ poses + self._drag * muscles[:, self._roots]
        return np.concatenate([muscles, tendons], 1, dtype=np.float32)


def _ends(body: Body, tissues: Sequence[Tissue]) -> Iterator[tuple[IntArray, Attachment]]:
    """For each long tendon, surface vertices around its muscle's end face, anticlockwise from outside."""
    first = 0
    for muscle, tissue in zip(body.muscles, tissues, strict=True):
        outer = lattice.surface(tissue.shape)
        for far, attachment in ((False, muscle.origin), (True, muscle.insertion)):
            if np.linalg.norm(attachment.cord[-1] - attachment.cord[0]) > SHORTEST:
                face = lattice.face(tissue.shape, tissue.mirrored, axis=0, far=far)
                rim = np.concatenate([side[:-1][:: -(-len(side) // 2)] for side in _sides(face)])
                yield first + np.searchsorted(outer, rim), attachment
        first += len(outer)


def _sides(face: IntArray) -> list[IntArray]:
    return [face[:, 0], face[-1], face[::-1, -1], face[0, ::-1]]


def _way(cord: FloatArray) -> FloatArray:
    """(points,), m along it."""
    return np.append(0, np.cumsum(np.linalg.norm(np.diff(cord, axis=0), axis=1) + 1e-9))


def _tube(rim: FloatArray, cord: FloatArray) -> tuple[FloatArray, FloatArray]:
    """For each ring after the rim: its share of the way, and its points (rings, len(rim), 3)."""
    way = _way(cord)
    at = np.linspace(0, way[-1], 2 + round(way[-1] / RING_SPACING))
    course = make_interp_spline(way, cord, k=1)(at)
    tangents = np.gradient(course, axis=0)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    halfway = np.column_stack([np.cross(tangents[0], tangents), 1 + 1e-9 + tangents @ tangents[0]])
    width = NARROWEST + (1 - NARROWEST) * np.exp(-at / TAPER_LENGTH)
    sections = (
        (rim - rim.mean(0)) @ Rotation.from_quat(halfway).as_matrix().swapaxes(1, 2) * width[:, None, None]
    )
    return at[1:] / way[-1], (course[:, None] + sections)[1:]
