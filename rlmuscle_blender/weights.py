"""Reads what a mesh's vertex groups say: its bones, its kind of skinning, and what masks leave of it."""

import numpy as np
from bpy.types import Mesh, Modifier, Object

from rlmuscle.arrays import BoolArray, FloatArray, IntArray

from .meshes import skinning_modifiers


class VertexGroups:
    """Every entry of the groups of `obj`, as `mesh` has them: its own, or one evaluated from it."""

    def __init__(self, obj: Object, mesh: Mesh) -> None:
        self.entries = np.fromiter(
            ((vertex.index, item.group, item.weight) for vertex in mesh.vertices for item in vertex.groups),
            dtype=[("vertex", int), ("group", int), ("weight", float)],
        )
        self._names, self._vertices = obj.vertex_groups.keys(), len(mesh.vertices)

    def weights(self, name: str, absent: float = np.nan) -> FloatArray:
        """(vertices,), of one group."""
        if name not in self._names:
            return np.full(self._vertices, absent)
        members = self.entries[self.entries["group"] == self._names.index(name)]
        weights = np.zeros(self._vertices)
        weights[members["vertex"]] = members["weight"]
        return weights

    def unmasked(self, obj: Object) -> BoolArray:
        """Which vertices the Mask modifiers leave in a render."""
        shown = np.ones(self._vertices, bool)
        for mask in obj.modifiers:
            by_group = mask.type == "MASK" and mask.show_render and mask.mode == "VERTEX_GROUP"
            if by_group and mask.vertex_group in self._names:
                shown &= (self.weights(mask.vertex_group) > mask.threshold) != mask.invert_vertex_group
        return shown

    def dual(self, obj: Object, armature: Object) -> FloatArray:
        """(vertices,), the share of Preserve Volume. Rigs mix it in with a second Armature modifier."""
        share = np.zeros(self._vertices)
        for modifier in skinning_modifiers(obj, armature):
            share += self._strength(modifier) * (modifier.use_deform_preserve_volume - share)
        return share

    def influences(self, armature: Object) -> tuple[IntArray, FloatArray]:
        """The bones of each vertex and their weights, normalised as the Armature modifier does."""
        deforming = {bone.name: index for index, bone in enumerate(armature.data.bones) if bone.use_deform}
        # Entries may outlive their group; all of those land on the last item.
        bone_of_group = np.array([*(deforming.get(name, -1) for name in self._names), -1])
        bone = bone_of_group.take(self.entries["group"], mode="clip")
        used = (bone >= 0) & (self.entries["weight"] > 0)
        entries = self.entries[used]
        bones, weights = by_vertex(self._vertices, entries["vertex"], bone[used], entries["weight"])
        total = weights.sum(axis=1, keepdims=True)
        return bones, weights / np.where(total > 0, total, 1.0)

    def _strength(self, modifier: Modifier) -> FloatArray:
        inverted = modifier.invert_vertex_group
        weights = self.weights(modifier.vertex_group, absent=float(not inverted))
        return 1 - weights if inverted else weights


def by_vertex(
    count: int, vertex: IntArray, bone: IntArray, weight: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Bones and weights (count, influences), from entries that are in order of vertex."""
    column = np.arange(len(vertex)) - np.searchsorted(vertex, vertex)
    bones = np.zeros((count, column.max(initial=0) + 1), int)
    weights = np.zeros(bones.shape)
    bones[vertex, column], weights[vertex, column] = bone, weight
    return bones, weights
