"""Builds skinned mesh objects from arrays."""

from collections.abc import Sequence

import bpy
import numpy as np
from bpy.types import Collection, Object

from rlmuscle.arrays import FloatArray, IntArray


def new_mesh_object(name: str, vertices: FloatArray, faces: IntArray, collection: Collection) -> Object:
    """A smooth mesh whose faces (faces, corners) all have as many corners."""
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(vertices.tolist(), [], faces.tolist(), shade_flat=False)
    obj = bpy.data.objects.new(name, mesh)
    collection.objects.link(obj)
    return obj


def bind(obj: Object, armature: Object, bones: Sequence[str], weights: FloatArray) -> None:
    """Skin `obj` by `weights` (vertices, bones). A bone may be named more than once."""
    for name, column in zip(bones, weights.T, strict=True):
        group = obj.vertex_groups.get(name) or obj.vertex_groups.new(name=name)
        vertices = np.flatnonzero(column)
        for vertex, weight in zip(vertices.tolist(), column[vertices].tolist(), strict=True):
            group.add((vertex,), weight, "ADD")
    obj.parent = armature
    obj.modifiers.new("Armature", "ARMATURE").object = armature
