"""Reads a curve, and the meshes around it, in world space."""

from collections.abc import Collection

import bpy
import numpy as np
from bpy.types import Object

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.errors import InputError

from . import PREFIX, temporary
from .meshes import armature_of
from .space import read_triangles, read_vectors, transform, world_matrix

MAX_TRIANGLES = 5_000_000
_RESOLUTION = 32  # points along each segment of a curve


def sample_curve(curve: Object) -> FloatArray:
    """(points, 3) along a curve object's one spline, whatever bevel or fill it has."""
    if curve.name not in bpy.context.view_layer.objects:
        raise InputError(
            f"The path '{curve.name}' is not in the view layer. Bring it back, or choose another."
        )
    if len(curve.data.splines) != 1:
        raise InputError(
            f"The path '{curve.name}' has {len(curve.data.splines)} splines. Give it exactly one."
        )
    with temporary.scratch_copy(curve) as twin, temporary.block(temporary.local_copy(curve.data)) as data:
        data.bevel_depth = data.extrude = data.offset = 0.0
        data.bevel_object, data.dimensions = None, "3D"
        data.splines[0].resolution_u = _RESOLUTION
        twin.data = data
        twin.modifiers.clear()
        mesh = twin.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh()
        points = read_vectors(mesh.vertices, "co") if mesh else np.empty((0, 3))
        twin.data = curve.data
    if curve.data.splines[0].use_cyclic_u:
        points = np.vstack([points, points[:1]])
    with temporary.evaluated(curve):
        return transform(world_matrix(curve), points)


def sample_ground(
    objects: Collection[Object] | None = None, around: FloatArray | None = None, margin: float = 0.0
) -> tuple[FloatArray, IntArray]:
    """The vertices and triangles of visible objects and their instances, with modifiers.

    Without `objects`, all but characters and what they carry. With `around`, only those whose bounds come
    within `margin` of these points' bounds, seen from above.
    """
    vertices, triangles, count = [np.empty((0, 3))], [np.empty((0, 3), np.int64)], 0
    with temporary.out_of_edit_mode():
        for instance in bpy.context.evaluated_depsgraph_get().object_instances:
            obj, owner = instance.object, (instance.parent or instance.object).original
            chosen = _is_scenery(owner) if objects is None else owner in objects
            if obj.type != "MESH" or not chosen or not instance.show_self:
                continue
            matrix = np.array(instance.matrix_world, float)
            box = transform(matrix, np.array(obj.bound_box))[:, :2]
            if around is not None and not instance.is_instance and _apart(box, around[:, :2], margin):
                continue
            points = transform(matrix, read_vectors(obj.data.vertices, "co"))
            if not np.isfinite(points).all():
                raise InputError(f"'{owner.name}' has vertices that are not numbers. Repair its mesh.")
            if not len(points) or (around is not None and _apart(points[:, :2], around[:, :2], margin)):
                continue
            triangles.append(read_triangles(obj.data) + count)
            vertices.append(points)
            count += len(points)
            if 2 * count > MAX_TRIANGLES and sum(map(len, triangles)) > MAX_TRIANGLES:
                raise InputError(
                    f"The ground has over {MAX_TRIANGLES:,} triangles. Put simpler meshes in a collection, "
                    "and choose it as Ground."
                )
    return np.vstack(vertices), np.vstack(triangles)


def _apart(points: FloatArray, others: FloatArray, margin: float) -> bool:
    gaps = np.maximum(points.min(axis=0) - others.max(axis=0), others.min(axis=0) - points.max(axis=0))
    return bool((gaps > margin).any())


def _is_scenery(obj: Object) -> bool:
    """Not a curve, a bone's widget, a bake, a character, or a thing that one carries."""
    held = obj.constraints and any(getattr(c, "subtarget", "") for c in obj.constraints)
    if obj.type == "CURVE" or obj.name.startswith((PREFIX, "WGT-")) or armature_of(obj) or held:
        return False
    while obj := obj.parent:
        if obj.type == "ARMATURE":
            return False
    return True
