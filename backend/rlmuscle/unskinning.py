"""Finds what to add to a mesh ahead of linear blend skinning for it to end up in a given shape."""

import numpy as np

from rlmuscle.arrays import FloatArray

_LEAST_DETERMINANT = 1e-4  # of a skinning matrix over its bones': below it, the matrix has collapsed
_BLOCK = 8192  # vertices whose matrices fit the processor's cache


class Unskinning:
    """For one mesh: its `vertices` (vertices, 3) at rest, and their `weights` (vertices, bones)."""

    def __init__(self, vertices: FloatArray, weights: FloatArray) -> None:
        self._blocks = []
        for span in (slice(start, start + _BLOCK) for start in range(0, len(vertices), _BLOCK)):
            bones = np.flatnonzero(weights[span].any(axis=0))
            rest, shares = (
                np.ascontiguousarray(a.T, np.float32) for a in (vertices[span], weights[span, bones])
            )
            self._blocks.append((span, bones, rest, shares))

    def correction(self, posed: FloatArray, transforms: FloatArray) -> FloatArray:
        """(vertices, 3), with which skinning by `transforms` (bones, 4, 4) gives `posed`: Cramer's rule."""
        columns = transforms[:, :3].transpose(2, 1, 0).reshape(12, -1).astype(np.float32)
        least = _LEAST_DETERMINANT * np.abs(np.linalg.det(transforms)).max() + np.finfo(np.float32).tiny
        found = np.empty(posed.shape, np.float32)
        for span, bones, rest, shares in self._blocks:
            x, y, z, shift = (columns[:, bones] @ shares).reshape(4, 3, -1)
            miss = posed[span].T - (x * rest[0] + y * rest[1] + z * rest[2] + shift)
            across, turned = _cross(y, z), _cross(x, miss)
            determinant = _dot(x, across)
            determinant[np.abs(determinant) < least] = np.inf
            for axis, volume in enumerate((_dot(miss, across), _dot(z, turned), -_dot(y, turned))):
                found[span, axis] = volume / determinant
        return found


def _cross(a: FloatArray, b: FloatArray) -> list[FloatArray]:
    """Vectors by component: several times faster than `np.cross` on long rows."""
    return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]


def _dot(a: FloatArray, b: list[FloatArray]) -> FloatArray:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
