"""Bendy bones, read as rows of rigid joints. Blender blends the two joints between which a vertex lies."""

import bpy
import numpy as np
from bpy.types import Object

from rlmuscle.arrays import FloatArray
from rlmuscle.character import Bends, Skin

from .space import read_matrices, read_vectors, transform
from .weights import by_vertex

_SHORTEST = 0.035  # of the skeleton's size. Shorter bones are the face's, which has no flesh and many of them


class BendyBones:
    """Their joints are numbered bone by bone, after all the armature's bones."""

    def __init__(self, armature: Object) -> None:
        self._armature, bones = armature, armature.data.bones
        heads = read_vectors(bones, "head_local")[[bone.use_deform for bone in bones]]
        shortest = _SHORTEST * np.ptp(heads, axis=0).max() if len(heads) else 0.0
        self._bones = {
            index: bone
            for index, bone in enumerate(bones)
            if bone.use_deform and bone.bbone_segments > 1 and bone.length > shortest
        }
        counts = [bone.bbone_segments + 1 for bone in self._bones.values()]
        self.owners = np.array(list(self._bones), int).repeat(counts)  # (joints,), the bone of each

    def joints(self, *, rest: bool = False) -> FloatArray:
        """(joints, 4, 4) on the current frame, each relative to its bone."""
        posed = self._posed()
        matrices = [
            posed[bone.name].bbone_segment_matrix(joint, rest=rest)
            for bone in self._bones.values()
            for joint in range(bone.bbone_segments + 1)
        ]
        return np.array(matrices, dtype=float).reshape(-1, 4, 4)

    def rest(self) -> FloatArray:
        """(joints, 4, 4), in the armature's space."""
        return read_matrices(self._armature.data.bones, "matrix_local")[self.owners] @ self.joints(rest=True)

    def bends(self, skin: Skin, to_armature: FloatArray) -> Bends | None:
        """The skin's weights, with those of bendy bones passed on to their joints."""
        if not self._bones:
            return None
        vertex, column = np.nonzero(skin.weights)
        bone = skin.bones[vertex, column]
        joint, onward = bone.copy(), np.zeros(len(bone))
        points, posed = transform(to_armature, skin.vertices), self._posed()
        for index, bendy in self._bones.items():
            own, locate = np.flatnonzero(bone == index), posed[bendy.name].bbone_segment_index
            segment, onward[own] = np.reshape([locate(p) for p in points[vertex[own]].tolist()], (-1, 2)).T
            joint[own] = len(posed) + np.searchsorted(self.owners, index) + segment
        weight = (skin.weights[vertex, column, None] * np.column_stack([1 - onward, onward])).ravel()
        used = weight > 0
        pairs = np.column_stack([joint, joint + 1]).ravel()
        return Bends(*by_vertex(len(points), vertex.repeat(2)[used], pairs[used], weight[used]))

    def _posed(self) -> bpy.types.bpy_prop_collection:
        return self._armature.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
