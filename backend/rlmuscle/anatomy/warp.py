"""Smooth deformations of space."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solve
from scipy.spatial.distance import cdist

from rlmuscle.arrays import FloatArray

Warp = Callable[[FloatArray], FloatArray]


def spline_warp(landmarks: FloatArray, goals: FloatArray, slack: float | FloatArray) -> Warp:
    """The least-bending warp that takes landmarks (n, 3) towards goals; more `slack` (m) follows them less.

    This is the biharmonic spline. It is written out because single-precision matrix products evaluate it
    several times faster than `scipy.interpolate.RBFInterpolator`.
    """
    centre = landmarks.mean(0)
    affine = np.column_stack([np.ones(len(landmarks)), landmarks - centre])
    kernel = cdist(landmarks, landmarks) - np.eye(len(landmarks)) * slack
    system = np.block([[kernel, affine], [affine.T, np.zeros((4, 4))]])
    solution = solve(system, np.pad(goals - landmarks, ((0, 4), (0, 0))))
    bends, linear = solution[:-4].astype(np.float32), solution[-4:]
    # |p - q|^2 as one product of (p, |p|^2, 1) with (-2q, 1, |q|^2)
    theirs = np.vstack([-2 * affine[:, 1:].T, affine[:, 0], (affine[:, 1:] ** 2).sum(1) + 1e-6])
    theirs = theirs.astype(np.float32)

    def warp(points: FloatArray) -> FloatArray:
        local = points - centre
        ours = np.column_stack([local, (local**2).sum(1), np.ones(len(local))]).astype(np.float32)
        blocks = np.array_split(ours, len(ours) // 128 + 1)
        bent = np.concatenate([np.sqrt(np.abs(block @ theirs)) @ bends for block in blocks])
        return points + bent + linear[0] + local @ linear[1:]

    return warp
