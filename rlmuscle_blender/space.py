"""The one place where Blender's coordinates become the engine's."""

from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Mesh, Object, bpy_prop_collection

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.errors import InputError

_NEAR_GROUND = 10.0  # m. An armature that is further from Z = 0 is taken to stand on a floor of its own


@dataclass(frozen=True)
class Space:
    """The engine's space for one character: metres, Z up, the armature over the origin, never mirrored."""

    from_world: FloatArray  # (4, 4)
    from_armature: FloatArray  # (4, 4), at rest

    @classmethod
    def of(cls, armature: Object) -> "Space":
        """The space in which the armature rests where it stands on the current frame."""
        units = bpy.context.scene.unit_settings
        metres = 1.0 if units.system == "NONE" else units.scale_length
        world = world_matrix(armature)
        handedness = np.sign(np.linalg.det(world))
        if handedness == 0:
            raise InputError(f"'{armature.name}' has a scale of zero. Start on a frame where it has a size.")
        from_world = np.diag([metres * handedness, metres, metres, 1.0])
        centred = 3 if abs(metres * world[2, 3]) > _NEAR_GROUND else 2
        from_world[:centred, 3] = -(from_world[:3, :3] @ world[:3, 3])[:centred]
        return cls(from_world, from_world @ world)


def world_matrix(obj: Object) -> FloatArray:
    """(4, 4), with parents, constraints and animation."""
    return np.array(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).matrix_world, dtype=float)


def transform(matrix: FloatArray, points: FloatArray) -> FloatArray:
    """Points (..., 3) moved by a (4, 4) matrix."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def read_vectors(items: bpy_prop_collection, name: str) -> FloatArray:
    """(items, 3), one vector property of every item."""
    values = np.empty((len(items), 3), np.float32)
    items.foreach_get(name, values.ravel())
    return values


def read_triangles(mesh: Mesh) -> IntArray:
    """(triangles, 3)"""
    triangles = np.empty((len(mesh.loop_triangles), 3), np.int32)
    mesh.loop_triangles.foreach_get("vertices", triangles.ravel())
    return triangles


def read_matrices(items: bpy_prop_collection, name: str) -> FloatArray:
    """(items, 4, 4), one matrix property of every item. Blender stores them by column."""
    values = np.empty((len(items), 4, 4), np.float32)
    items.foreach_get(name, values.ravel())
    return values.transpose(0, 2, 1).astype(float)
