"""Rebuilds a character from only what glTF and FBX hold: linear skinning by rigid bones, and shape keys.

Whatever else shapes a mesh, such as Preserve Volume, bendy bones, Corrective Smooth, a cache or the muscles'
nodes, becomes further shape keys. This is for a copy in a second Blender: nothing is put back.
"""

from collections.abc import Callable

import bmesh
import bpy
import numpy as np
from bpy.types import Object

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.basis import fit_basis
from rlmuscle.compress import window_length
from rlmuscle.unskinning import Unskinning
from rlmuscle.wire import Basis

from . import PREFIX, temporary
from .bakes import ROLE_PROPERTY, baked_parts
from .exporting import keeps_vertices
from .materials import RAMP, TENDON, plain_material
from .plain_poses import Poses
from .recording import evaluated_points
from .shape_keys import KeyWriter, remove_keys
from .space import read_vectors, world_matrix
from .weights import VertexGroups

_TOLERANCE = 0.2e-3  # m
_INDEX = "rlm_index"


def make_plain(
    armature: Object, meshes: list[Object], frames: range, metres: float, progress: Callable[[float], None]
) -> set[Object]:
    """Returns the objects to export. `metres` is the length of the scene's unit."""
    for obj in (armature, *meshes):
        _uncover(obj)
    parts = [_Mesh(obj) for obj in meshes]
    rigs = {part.rig for part in parts}
    for rig in rigs:
        _uncover(rig)
    with temporary.setting(meshes, "hide_viewport", True):
        poses = {rig: Poses(rig, frames) for rig in {armature, *rigs}}
    corrected = [part for part in parts if poses[part.rig].were_sheared or not part.is_plain()]
    length = window_length(len(frames), sum(len(part.obj.data.vertices) for part in corrected))
    for part in corrected:
        part.begin()
    for start in range(0, len(frames) if corrected else 0, length):
        for frame in frames[start : start + length]:
            bpy.context.scene.frame_set(frame)
            for part in corrected:
                part.measure(poses[part.rig], frames.index(frame))
            progress(frames.index(frame) / len(frames))
        for part in corrected:
            part.fit(frames[start], metres)
    if any(pose.were_sheared for pose in poses.values()):
        for pose in poses.values():
            pose.key()
    for bone in (bone for rig in rigs if rig.data.is_editable for bone in rig.data.bones):
        bone.bbone_segments = 1
    for part in corrected:
        part.finish()
    return {armature, *rigs, *(obj for part in parts for obj in part.unmasked())}


def _uncover(obj: Object) -> None:
    for curve in obj.animation_data.drivers if obj.animation_data else ():
        curve.mute |= curve.data_path.startswith("hide_")
    obj.hide_viewport = obj.hide_render = obj.hide_select = False


class _Mesh:
    def __init__(self, obj: Object) -> None:
        self.obj, self._pieces = obj, [obj]
        self._groups = VertexGroups(obj, obj.data)
        self._shown = self._groups.unmasked(obj)
        remove_keys(obj, {part for part in baked_parts(obj) if getattr(part, "mute", False)})  # other bakes
        for modifier in [m for m in obj.modifiers if not keeps_vertices(m)]:
            obj.modifiers.remove(modifier)
        self._skinning = next(
            m for m in obj.modifiers if m.type == "ARMATURE" and m.object and m.show_viewport
        )
        self.rig = self._skinning.object
        if obj.get(ROLE_PROPERTY) == "muscles":
            self._paint()

    def is_plain(self) -> bool:
        bones = [
            bone for bone in self.rig.data.bones if bone.use_deform and bone.name in self.obj.vertex_groups
        ]
        skinning = self._skinning
        special = skinning.use_deform_preserve_volume or skinning.use_bone_envelopes or skinning.vertex_group
        others = any(
            m != skinning and (m.show_viewport or m.name.startswith(PREFIX)) for m in self.obj.modifiers
        )
        return not (special or others or any(bone.bbone_segments > 1 for bone in bones))

    def begin(self) -> None:
        """Its twin has no modifiers, and so shows what its shape keys do already."""
        self._twin = bpy.data.objects.new("Twin", self.obj.data)
        bpy.context.scene.collection.objects.link(self._twin)
        bones, weights = self._groups.influences(self.rig)
        self._bones, columns = np.unique(bones, return_inverse=True)
        dense = np.zeros((len(bones), len(self._bones) + 1), np.float32)
        np.add.at(dense, (np.arange(len(bones))[:, None], columns.reshape(bones.shape)), weights)
        dense[:, -1] = ~weights.any(axis=1)  # what no bone moves
        self._rest = read_vectors(self.obj.data.vertices, "co")
        self._unskinning = Unskinning(self._rest, dense)
        self._frames: list[FloatArray] = []
        self._windows: list[tuple[int, list[Basis]]] = []
        self._vertices: list[IntArray] = [np.arange(len(self._rest))]
        if self.obj.get(ROLE_PROPERTY) == "muscles" and not self.obj.data.shape_keys:
            self._split()

    def measure(self, poses: Poses, row: int) -> None:
        to_rig = np.linalg.inv(world_matrix(self.rig)) @ world_matrix(self.obj)
        moves = (
            np.linalg.inv(to_rig) @ poses.matrices[row, self._bones] @ poses.from_rest[self._bones] @ to_rig
        )
        needed = self._unskinning.correction(evaluated_points(self.obj), np.concatenate([moves, [np.eye(4)]]))
        self._frames.append(needed + self._rest - evaluated_points(self._twin))

    def fit(self, first: int, metres: float) -> None:
        frames, self._frames = np.stack(self._frames), []
        tolerance = _TOLERANCE / (metres * float(np.linalg.norm(world_matrix(self.obj)[:3, :3], 2)))
        frames[:, np.abs(frames).max(axis=0).max(axis=1) < 0.1 * tolerance] = 0
        self._windows.append(
            (first, [fit_basis(frames.take(piece, axis=1), tolerance) for piece in self._vertices])
        )

    def finish(self) -> None:
        bpy.data.objects.remove(self._twin)
        for index, obj in enumerate(self._pieces):
            obj.modifiers.clear()
            obj.modifiers.new("Armature", "ARMATURE").object = self.rig
            writer = KeyWriter(obj, np.eye(4), f"{PREFIX}Export_")
            for first, bases in self._windows:
                list(writer.add(first, bases[index]))
            writer.finish()

    def unmasked(self) -> list[Object]:
        if not self._shown.all():
            mesh = bmesh.new()
            mesh.from_mesh(self.obj.data)
            bmesh.ops.delete(
                mesh, geom=[v for v, shown in zip(mesh.verts, self._shown, strict=True) if not shown]
            )
            mesh.to_mesh(self.obj.data)
        return self._pieces

    def _paint(self) -> None:
        """Neither format holds the colours of activation."""
        slots = self.obj.data.materials
        self._names = [material.name for material in slots]
        flesh = plain_material(f"{PREFIX}Flesh", RAMP[0.3])
        for slot in range(len(slots) - 1):
            slots[slot] = flesh
        slots[-1] = plain_material(f"{PREFIX}Sinew", TENDON)

    def _split(self) -> None:
        """One object for each muscle, as each needs few shape keys and all together very many."""
        whole, scene = self.obj.copy(), bpy.context.scene
        whole.data = self.obj.data.copy()
        whole.modifiers.clear()
        whole.animation_data_clear()
        whole.data.attributes.new(_INDEX, "INT", "POINT").data.foreach_set(
            "value", self._vertices[0].astype(np.int32)
        )
        scene.collection.objects.link(whole)
        before = set(scene.objects) - {whole}
        with bpy.context.temp_override(active_object=whole, selected_editable_objects=[whole]):
            bpy.ops.mesh.separate(type="LOOSE")
        self._pieces, self._vertices = sorted(set(scene.objects) - before, key=lambda obj: obj.name), []
        slot = np.zeros(len(self._rest), int)
        for face in self.obj.data.polygons:
            if face.material_index < len(self._names) - 1:
                slot[face.vertices[0]] = face.material_index
        for obj in self._pieces:
            self._vertices.append(np.empty(len(obj.data.vertices), np.int32))
            obj.data.attributes[_INDEX].data.foreach_get("value", self._vertices[-1])
            obj.name = obj.data.name = self._names[slot[self._vertices[-1]].max()]
