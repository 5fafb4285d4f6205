"""What the line muscles ask of the flesh: how hard each belly pulls, and how long it is."""

from collections.abc import Sequence

import numpy as np

from rlmuscle import hill
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body
from rlmuscle.flesh.kernels.stepping import LINEAR_SHARE, transform
from rlmuscle.flesh.meshing import cord_lengths
from rlmuscle.flesh.posing import dual_quaternions, linear_skinning, quaternions, stacked_poses
from rlmuscle.flesh.tissue import Drive, Tissue
from rlmuscle.results import Activations
from rlmuscle.skeleton import Motion

# A belly shortens by no more than these shares of its fibres' length and its own. Then its tendons go slack.
FIBRE_SHORTENING = 0.45
BELLY_SHORTENING = 0.22
FARTHEST_SLIDE = 0.3  # of a muscle's end past its guide, over the muscle's length
CENTRE_POINTS = 7
_FRAMES_AT_ONCE = 64


def drive_muscles(body: Body, tissues: Sequence[Tissue], motion: Motion, activations: Activations) -> Drive:
    """Where a line muscle lengthens more or less than its guide does, the belly slides on its tendons."""
    rest, carried = _centre_lengths(body, tissues, motion)
    cords = np.array([cord_lengths(muscle) for muscle in body.muscles]).T
    reach = np.minimum(cords / 2, FARTHEST_SLIDE * rest) + 1e-6
    belly = rest * np.array([tissue.fleshy.mean() for tissue in tissues])
    slack = np.minimum(FIBRE_SHORTENING * activations.optimal_length, BELLY_SHORTENING * belly)
    shortfall = np.maximum(activations.lengthening, -slack) - (carried - rest)
    slide = np.tanh(shortfall / reach.sum(0))
    return Drive(
        activation=activations.values * hill.force_velocity(activations.velocity),
        slide_origin=-slide * reach[0],
        slide_insertion=slide * reach[1],
        rest_fibre=activations.rest_fibre_length,
    )


def _centre_lengths(body: Body, tissues: Sequence[Tissue], motion: Motion) -> tuple[FloatArray, FloatArray]:
    """Of the guides' centre lines: (muscles,) at rest, and (frames, muscles) as the skeleton carries them."""
    slabs = [np.linspace(0, tissue.shape[0] - 1, CENTRE_POINTS).round().astype(int) for tissue in tissues]
    points = np.array([tissue.points[at].mean((1, 2)) for tissue, at in zip(tissues, slabs, strict=True)])
    weights = np.array([tissue.weights[at].mean((1, 2)) for tissue, at in zip(tissues, slabs, strict=True)])
    joints = body.figure.skeleton.joints
    poses = dual_quaternions(quaternions(motion, body.figure.skeleton), motion.position, joints)
    skinning = linear_skinning(points.reshape(-1, 3), weights.reshape(-1, len(joints)), joints)
    carried = []
    for first in range(0, motion.frames, _FRAMES_AT_ONCE):
        frames = slice(first, first + _FRAMES_AT_ONCE)
        q = np.tensordot(poses[frames].transpose(2, 0, 1), weights, (2, 2))
        _, posed = transform((q[0], tuple(q[1:4])), (q[4], tuple(q[5:8])), tuple(np.moveaxis(points, -1, 0)))
        linear = (skinning @ stacked_poses(motion, frames)).reshape(-1, *points.shape)
        carried.append(_length(LINEAR_SHARE * linear + (1 - LINEAR_SHARE) * np.stack(posed, -1)))
    return _length(points), np.vstack(carried)


def _length(line: FloatArray) -> FloatArray:
    return np.linalg.norm(np.diff(line, axis=-2), axis=-1).sum(-1)
