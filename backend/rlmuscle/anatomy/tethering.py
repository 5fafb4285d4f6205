"""Ties the tendons of an articulated body to the bones that they run along."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from rlmuscle.anatomy.proportions import size_against_atlas
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Attachment, Bones, Muscle
from rlmuscle.rig.rotations import norm, smoothstep
from rlmuscle.skeleton import SEGMENTS, SIDES, Skeleton

_SOFTNESS = 0.004  # m on a body of the atlas's size, added to the distance from each bone
_ROOT = 0.04  # m over which a cord passes from its muscle's weights to its own


class Tethers:
    def __init__(self, skeleton: Skeleton, bones: Bones) -> None:
        self._skeleton, self._size = skeleton, size_against_atlas(skeleton)
        carrier = bones.weights.argmax(1)
        self._trees = {
            int(segment): KDTree(bones.vertices[carrier == segment]) for segment in np.unique(carrier)
        }

    def tied(self, muscle: Muscle) -> Muscle:
        """The muscle with weights on its cords, each of which pulls on the very bone that it reaches."""
        origin, insertion = (
            self._tied(end, face.mean((0, 1)))
            for end, face in ((muscle.origin, muscle.weights[0]), (muscle.insertion, muscle.weights[-1]))
        )
        return replace(muscle, origin=origin, insertion=insertion)

    def bone_of(self, segment: int, point: FloatArray) -> int:
        """Of a canonical segment and the added ones that it stood for, that with the nearest bone."""
        return min(self._family(segment), key=lambda one: self._trees[one].query(point)[0], default=segment)

    def _family(self, segment: int) -> list[int]:
        parents = self._skeleton.parents
        return [
            one for one in self._trees if one == segment or (one >= len(SEGMENTS) and parents[one] == segment)
        ]

    def _tied(self, end: Attachment, face: FloatArray) -> Attachment:
        segment = self.bone_of(end.segment, end.cord[-1])
        if len(end.cord) == 1:
            return replace(end, segment=segment, weights=face[None])
        # It may lie along any bone from its muscle's own down to the one that it pulls on.
        chain, first = [end.segment], face.argmax()
        while chain[-1] > 0 and first not in [chain[-1], *self._family(chain[-1])] and len(chain) < 3:
            chain.append(self._skeleton.parents[chain[-1]])
        weights = np.zeros((len(end.cord), len(face)))
        weights[:, segment] = 1e-9
        for bone in (bone for link in chain for bone in self._family(link)):
            gap = self._trees[bone].query(end.cord)[0] / self._size + _SOFTNESS
            # The kneecap holds only the tendon that passes through it.
            if not self._skeleton.names[bone].startswith("kneecap") or gap.min() < 3 * _SOFTNESS:
                weights[:, bone] = gap**-4.0
        weights /= weights.sum(1, keepdims=True)
        way = np.append(0, np.cumsum(norm(np.diff(end.cord, axis=0)))) / self._size + 1e-9
        fade = min(_ROOT, way[-1] / 2)
        weights += smoothstep(way, fade, way[0] - 1e-12)[:, None] * (face - weights)
        weights += smoothstep(way, way[-1] - fade / 2, way[-1])[:, None] * (
            np.eye(len(face))[segment] - weights
        )
        return self._over_knee(replace(end, segment=segment, weights=weights), weights)

    def _over_knee(self, end: Attachment, weights: FloatArray) -> Attachment:
        """A cord that leads to a kneecap gets a point that lifts it over the bent knee."""
        names = self._skeleton.names
        for side in SIDES:
            held = np.flatnonzero(weights[1:, names.index(f"kneecap.{side}")] > 0.3)
            if len(held):
                cord, rest = end.cord[held[0] + 1 :], weights[held[0] + 1 :]
                over = np.eye(len(names))[names.index(f"knee.{side}")]
                cord = np.vstack([end.cord[0], (end.cord[0] + 2 * cord[0]) / 3, cord])
                return replace(end, cord=cord, weights=np.vstack([weights[0], over, rest]))
        return end
