"""The bones of the rig that carry the skin, as further segments of the skeleton."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.flesh.kernels.nodes import INFLUENCES
from rlmuscle.flesh.nodes import Nodes
from rlmuscle.look import Skinning
from rlmuscle.skeleton import Figure, Motion, Skeleton

_RIG = "rig:"


@dataclass(frozen=True)
class Carriage:
    skeleton: Skeleton
    motion: Motion
    weights: sparse.csr_array  # (vertices, segments), with which the rig poses the skin
    dual: FloatArray | None  # (vertices,), 0 where it blends them linearly, to 1 as dual quaternions

    def influences(self, nodes: Nodes) -> tuple[IntArray, FloatArray]:
        """(nodes, INFLUENCES): the segments that carry each node, and their weights."""
        names, parents = self.skeleton.names, self.skeleton.parents
        families = [parents[own] if name.startswith(_RIG) else own for own, name in enumerate(names)]
        return _strongest((nodes.means @ self.weights).toarray(), np.array(families))


def carry_skin(figure: Figure, motion: Motion, skinning: Skinning | None, free: FloatArray) -> Carriage:
    """How the `free` (vertices,) skin is carried; without a rig, by the figure's own weights.

    A bone's stretch is left to the rig: here it only turns and moves.
    """
    skeleton = figure.skeleton
    if skinning is None:
        return Carriage(skeleton, motion, sparse.csr_array(figure.weights), None)

    rows = np.arange(len(skinning.bones)).repeat(skinning.bones.shape[1])
    on_bones = sparse.csr_array((skinning.weights.ravel(), (rows, skinning.bones.ravel())))
    used = np.flatnonzero(on_bones.T @ free > 0)
    on_bones = on_bones[:, used]
    parents = (on_bones.T @ figure.weights).argmax(1)
    middles = on_bones.T @ figure.vertices / on_bones.sum(0)[:, None]
    transforms = skinning.transforms[:, used]
    left, _, right = np.linalg.svd(transforms[..., :3, :3])
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    places = (transforms[..., :3, :3] @ middles[..., None])[..., 0] + transforms[..., :3, 3]
    return Carriage(
        Skeleton(
            np.vstack([skeleton.joints, middles]),
            np.vstack([skeleton.tips, middles]),
            np.vstack([skeleton.orientation, skeleton.orientation[parents]]),
            (*skeleton.names, *(f"{_RIG}{bone}" for bone in used)),
            (*skeleton.parents, *parents),
        ),
        Motion(motion.fps, np.hstack([motion.position, places]), np.hstack([motion.rotation, left @ right])),
        sparse.hstack([sparse.csr_array(figure.weights.shape), on_bones], "csr"),
        skinning.dual,
    )


def _strongest(weights: FloatArray, families: IntArray) -> tuple[IntArray, FloatArray]:
    """The columns that stand for each row. The many joints of one bendy bone keep their weight together."""
    weights = np.pad(weights + 1e-12 * (np.arange(weights.shape[1]) == 0), ((0, 0), (0, INFLUENCES)))
    families = np.pad(families, (0, INFLUENCES))
    totals, leading = np.zeros_like(weights), np.zeros_like(weights)
    for family in np.unique(families):
        members = weights[:, families == family]
        totals[:, families == family] = members.sum(1, keepdims=True)
        leading[:, families == family] = members == members.max(1, keepdims=True)
    columns = np.argsort(-np.maximum(weights, leading * totals), axis=1, kind="stable")[:, :INFLUENCES]
    kept, totals = (np.take_along_axis(part, columns, 1) for part in (weights, totals))
    kin = families[columns][..., None] == families[columns][:, None]
    kept *= totals / ((kin * kept[:, None]).sum(-1) + 1e-30)
    return np.where(kept > 0, columns, columns[:, :1]), kept / kept.sum(1, keepdims=True)
