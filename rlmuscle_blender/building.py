"""Builds skinned mesh objects from arrays."""

from collections.abc import Iterator, Sequence

import bpy
import numpy as np
from bpy.types import Collection, Mesh, Object

from rlmuscle.arrays import FloatArray, IntArray


def new_mesh_object(name: str, vertices: FloatArray, faces: IntArray, collection: Collection) -> Object:
    """A smooth mesh whose faces (faces, corners) all have as many corners."""
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(vertices))
    mesh.vertices.foreach_set("co", vertices.astype(np.float32).ravel())
    mesh.loops.add(faces.size)
    mesh.loops.foreach_set("vertex_index", faces.astype(np.int32).ravel())
    mesh.polygons.add(len(faces))
    mesh.polygons.foreach_set("loop_start", np.arange(0, faces.size, faces.shape[1], dtype=np.int32))
    mesh.update(calc_edges=True)
    deselect(mesh)
    obj = bpy.data.objects.new(name, mesh)
    collection.objects.link(obj)
    return obj


def deselect(mesh: Mesh) -> None:
    """New elements are selected, which takes room in the file."""
    for name in (".select_vert", ".select_edge", ".select_poly"):
        if selection := mesh.attributes.get(name):
            mesh.attributes.remove(selection)


def bind(obj: Object, armature: Object, bones: Sequence[str], weights: FloatArray) -> None:
    """Skin `obj` by `weights` (vertices, bones). A bone may be named more than once."""
    for _ in binding(obj, armature, bones, weights):
        pass


def binding(obj: Object, armature: Object, bones: Sequence[str], weights: FloatArray) -> Iterator[None]:
    """`bind`, yielding after each bone."""
    for name, column in zip(bones, weights.T, strict=True):
        group = obj.vertex_groups.get(name) or obj.vertex_groups.new(name=name)
        vertices = np.flatnonzero(column)
        for vertex, weight in zip(vertices.tolist(), column[vertices].tolist(), strict=True):
            group.add((vertex,), weight, "ADD")
        yield
    obj.parent = armature
    obj.modifiers.new("Armature", "ARMATURE").object = armature
