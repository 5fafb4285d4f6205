"""What the discriminator sees: three poses of the legs and trunk over 0.13 s, and how the pelvis moves."""

import numpy as np
import torch

from rlmuscle.arrays import FloatArray
from rlmuscle.crowd.joints import ANGLE, ANGLES, LEGS, mirrored
from rlmuscle.crowd.physics import FPS
from rlmuscle.crowd.training.capture import Take
from rlmuscle.learning.adversary import Discriminator

LAGS = (0, 2, 4)  # frames
_SEEN = [ANGLE[f"lumbar {axis}"] for axis in "XYZ"] + [leg + joint for leg in LEGS for joint in (0, 1, 3, 4)]
FEATURES = len(_SEEN) + 5
_FLIP = np.array([-1.0, 1.0, 1.0])


def features(angles: FloatArray, root: FloatArray, velocity: FloatArray) -> FloatArray:
    """(poses, FEATURES), from the hinges, the pelvis's turn and its velocity at the standard size."""
    level = (velocity[:, 0] + 1j * velocity[:, 1]) * (root[:, 0, 0] - 1j * root[:, 1, 0])
    return np.column_stack([angles[:, _SEEN], root[:, 2, :2], level.real, level.imag, velocity[:, 2]])


def windows(takes: list[Take]) -> tuple[FloatArray, FloatArray]:
    """Every sample (samples, LAGS * FEATURES) of the takes and their mirror images, and each one's speed."""
    samples, speeds = [], []
    for take in takes:
        angles, root, velocity = take.poses[1:, :ANGLES], take.root[1:], np.diff(take.pelvis, axis=0) * FPS
        flipped = (mirrored(angles), root * np.outer(_FLIP, _FLIP), velocity * _FLIP)
        for rows in (features(angles, root, velocity), features(*flipped)):
            samples.append(np.hstack([rows[LAGS[-1] - lag : len(rows) - lag] for lag in LAGS]))
            speeds.append(np.hypot(*velocity[LAGS[-1] :, :2].T))
    return np.vstack(samples).astype(np.float32), np.concatenate(speeds)


def discriminator(takes: list[Take]) -> Discriminator:
    """Rare speeds are drawn more often, so that speed alone does not give the policy away."""
    samples, speeds = windows(takes)
    samples, bins = samples[speeds < 3.5], (speeds[speeds < 3.5] / 0.25).astype(int)
    chances = np.bincount(bins)[bins] ** -0.6
    return Discriminator(torch.from_numpy(samples), torch.from_numpy(chances), (128, 64), 5e-4)
