"""Shares a joint's bend among a muscle's control points, so that it neither folds nor leaves its bones."""

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.spatial.transform import Rotation

from rlmuscle.anatomy.quality import jacobians
from rlmuscle.arrays import FloatArray
from rlmuscle.rig.rotations import unit
from rlmuscle.skeleton import PARENTS, SEGMENTS, Skeleton

# Poses that the right side's joints must reach from the neutral pose: rotation vectors, in degrees.
POSES = {
    "upper_arm": (
        (0, 5, 0),
        (0, 45, 0),
        (0, 95, 0),
        (0, 135, 0),
        (-85, 5, 0),
        (-115, 55, 0),
        (45, 15, 0),
        (0, 40, 45),
    ),
    "forearm": ((-55, 0, 0), (-100, 0, 0), (-145, 0, 0)),
    "thigh": ((-60, 0, 0), (-110, 10, 0), (25, 0, 0), (0, 40, 0), (0, 0, 30), (0, 0, -30)),
    "shin": ((70, 0, 0), (135, 0, 0)),
    "foot": ((-30, 0, 0), (40, 0, 0)),
}
_LEAST_VOLUME = 0.4  # of rest; below it a point is pushed back hard
_GRIP = 1.5  # stiffness of the tissue between muscle and bone, against the muscle's own


def joint_turns(skeleton: Skeleton, segment: int) -> FloatArray:
    """Rotation vectors (poses, 3) that take a right segment from the skeleton's pose to each of its POSES."""
    poses = Rotation.from_rotvec(POSES[SEGMENTS[segment].removesuffix(".R")], degrees=True)
    parent, own = Rotation.from_matrix(skeleton.orientation[[PARENTS[segment], segment]])
    return (parent * poses * own.inv()).as_rotvec()


def share_bend(
    offsets: FloatArray, first: FloatArray, wanted: FloatArray, grip: FloatArray, turns: FloatArray
) -> FloatArray:
    """The child segment's weight (nu, nv, nw) that strains the muscle least over the joint's `turns`.

    `offsets` (nu, nv, nw, 3) are the control points from the joint, and each is drawn to its `wanted`
    share as hard as its `grip`. Both end faces keep their values in `first`.
    """
    nu, nv, nw = first.shape
    points = offsets.reshape(-1, 3)
    slopes = jacobians(np.eye(len(points)).reshape(nu, nv, nw, -1), (2 * nu, nv + 2, 3)).reshape(
        -1, 3, len(points)
    )
    gradient = np.linalg.inv(slopes @ points) @ slopes  # gives each sample's deformation gradient, transposed
    operator = gradient.reshape(-1, len(points))

    axis, half = unit(turns)[:, None], np.linalg.norm(turns, axis=1)[:, None] / 2
    axial = axis * (axis * points).sum(-1, keepdims=True)
    radial, sideways = points - axial, np.cross(axis, points)
    follows, grip = wanted.ravel(), _GRIP * grip.ravel() / len(points)

    def energy(share: FloatArray) -> tuple[float, FloatArray]:
        # The angle that blending two dual quaternions gives, and its derivative by the share.
        sine, cosine = share * np.sin(half), 1 - share + share * np.cos(half)
        angle, rate = 2 * np.arctan2(sine, cosine)[..., None], 2 * np.sin(half) / (sine**2 + cosine**2)
        posed = axial + radial * np.cos(angle) + sideways * np.sin(angle)
        strain = (operator @ np.hstack(list(posed))).reshape(-1, 3, len(turns), 3).swapaxes(1, 2)
        cofactor = np.cross(np.roll(strain, -1, 2), np.roll(strain, -2, 2))
        volume = (cofactor[:, :, 0] * strain[:, :, 0]).sum(-1)
        crushed = np.maximum(_LEAST_VOLUME - volume, 0)
        elastic = np.mean((strain**2).sum((2, 3)) / 2 - volume + 100 * crushed**2)
        stress = (strain - (1 + 200 * crushed)[..., None, None] * cofactor) / volume.size
        force = (operator.T @ stress.swapaxes(1, 2).reshape(len(operator), -1)).reshape(len(points), -1, 3)
        slope = ((force.swapaxes(0, 1) * np.cross(axis, posed)).sum(-1) * rate).sum(0)
        return elastic + grip @ (share - follows) ** 2, slope + 2 * grip * (share - follows)

    low, high = np.zeros_like(first), np.ones_like(first)
    low[[0, -1]] = high[[0, -1]] = first[[0, -1]]
    limits = Bounds(low.ravel(), high.ravel())
    best = minimize(
        energy, first.ravel(), jac=True, method="L-BFGS-B", bounds=limits, options={"maxiter": 150}
    )
    return best.x.reshape(first.shape)
