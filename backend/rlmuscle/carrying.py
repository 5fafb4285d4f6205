"""Lets the host's bones carry segments that it has no bone for, such as scapulae and kneecaps."""

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Body
from rlmuscle.skeleton import Motion, Skeleton
from rlmuscle.unskinning import Unskinning


def carried_weights(weights: FloatArray, skeleton: Skeleton, carriers: int) -> FloatArray:
    """(vertices, carriers): each segment past the first `carriers` hands its weight to its parent."""
    weights = weights.copy()
    for segment in reversed(range(carriers, weights.shape[1])):
        weights[:, skeleton.parents[segment]] += weights[:, segment]
    return weights[:, :carriers]


def strongest(weights: FloatArray, influences: int = 4) -> FloatArray:
    """Only the largest weights of each vertex: they take less room, and the corrections make up for it."""
    weights = weights.clip(0)
    np.put_along_axis(weights, np.argsort(weights, axis=1)[:, :-influences], 0, axis=1)
    return weights / weights.sum(axis=1, keepdims=True)


class BoneMotion:
    """How the bones' surface moves beyond what its carriers do. It is a `compress.BoneCorrections`."""

    def __init__(self, body: Body, motion: Motion, carriers: int, scale: float) -> None:
        bones, skeleton = body.bones, body.figure.skeleton
        self.moving = np.flatnonzero(bones.weights[:, carriers:].any(axis=1))
        self._rest, self._weights = bones.vertices[self.moving], bones.weights[self.moving]
        self._unskinning = Unskinning(self._rest, carried_weights(self._weights, skeleton, carriers))
        self._joints, self._motion = skeleton.joints, motion
        self._vertices, self._carriers, self._scale = len(bones.vertices), carriers, scale

    def __call__(self, frames: slice) -> tuple[FloatArray, list[IntArray]]:
        rotation, position = self._motion.rotation[frames], self._motion.position[frames]
        transforms = np.tile(np.eye(4), (*position.shape[:2], 1, 1))
        transforms[..., :3, :3] = rotation
        transforms[..., :3, 3] = (
            position - position[:, :1] - np.einsum("fsij,sj->fsi", rotation, self._joints)
        )
        shifts = np.zeros((len(transforms), self._vertices, 3), np.float32)
        for shift, pose in zip(shifts, transforms, strict=True):
            blend = (self._weights @ pose[:, :3].reshape(-1, 12)).reshape(-1, 3, 4)
            posed = np.einsum("vij,vj->vi", blend[..., :3], self._rest) + blend[..., 3]
            shift[self.moving] = self._unskinning.correction(posed, pose[: self._carriers]) / self._scale
        segment = self._weights[:, self._carriers :].argmax(axis=1)
        return shifts, [self.moving[segment == index] for index in np.unique(segment)]
