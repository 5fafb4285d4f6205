"""Poses as glTF and FBX hold them: each bone is moved, turned and scaled from its parent, and never sheared.

A stretchy rig shears the children of its stretched bones. This is for a copy in a second Blender.
"""

import bpy
import numpy as np
from bpy.types import Bone, Object

from rlmuscle.arrays import FloatArray
from rlmuscle.character import Animation

from .curves import action_collection
from .keying import key_animation, key_placements
from .space import Space, read_matrices, transform, world_matrix

_SHEAR = 2e-4


class Poses:
    """One armature's, over some frames. `matrices` (frames, bones, 4, 4) are in its space, without shear."""

    def __init__(self, rig: Object, frames: range) -> None:
        self.rig, self._first, bones = rig, frames[0], rig.data.bones
        order = [rig.pose.bones.find(bone.name) for bone in bones]
        self._placements, self.matrices = (
            np.empty((len(frames), 4, 4)),
            np.empty((len(frames), len(bones), 4, 4)),
        )
        for row, frame in enumerate(frames):
            bpy.context.scene.frame_set(frame)
            posed = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
            self._placements[row], self.matrices[row] = (
                world_matrix(rig),
                read_matrices(posed.pose.bones, "matrix")[order],
            )
        self.from_rest = np.linalg.inv(read_matrices(bones, "matrix_local"))
        plain, index = self.matrices.copy(), {bone: number for number, bone in enumerate(bones)}
        for bone in sorted(bones, key=lambda bone: len(bone.parent_recursive)):
            parent = plain[:, index[bone.parent]] if bone.parent else np.eye(4)
            local = np.linalg.pinv(parent) @ self.matrices[:, index[bone]]
            local[:, :3, :3] = _unsheared(local[:, :3, :3])
            if bone.parent and bone.parent.parent:  # the root's children must stay free to travel
                head = transform(self.from_rest[index[bone.parent]], np.array(bone.head_local))
                if _imports_connected(bone, head):
                    local[:, :3, 3] = head
            plain[:, index[bone]] = parent @ local
        deforming = [bone.use_deform for bone in bones]
        self.were_sheared = np.abs(plain - self.matrices)[:, deforming, :3, :3].max(initial=0) > _SHEAR
        if self.were_sheared:
            self.matrices = plain

    def key(self) -> None:
        """Make these poses all that moves the armature."""
        rig = self.rig
        rig.make_local(clear_liboverride=True)
        rig.data = rig.data.copy().make_local(clear_liboverride=True)
        rig.animation_data_clear()
        rig.parent = None
        bpy.context.view_layer.update()
        bpy.context.view_layer.objects.active = rig
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in rig.data.edit_bones:
            bone.use_connect, bone.use_inherit_rotation, bone.inherit_scale = False, True, "FULL"
        bpy.ops.object.mode_set(mode="OBJECT")
        for owner in (rig, *rig.pose.bones):
            owner.rotation_mode = "QUATERNION"
            for constraint in owner.constraints[:]:
                owner.constraints.remove(constraint)
        animation = Animation(bpy.context.scene.render.fps, self.matrices @ self.from_rest)
        key_animation(rig, Space(np.eye(4), np.eye(4)), animation, rig.name, self._first)
        key_placements(rig, action_collection(rig), self._first, self._placements)


def _imports_connected(bone: Bone, head: FloatArray) -> bool:
    """Blender's FBX importer ends a bone at its children's mean distance, and pins any child that lies there.

    `head` is in the parent's space.
    """
    length = np.mean([(child.head_local - bone.parent.head_local).length for child in bone.parent.children])
    return bool(np.linalg.norm(head - [0, length, 0]) < 1e-3 * length)


def _unsheared(matrices: FloatArray) -> FloatArray:
    """(frames, 3, 3): the nearest turn of each, after a scale along the axes."""
    left, _, right = np.linalg.svd(matrices)
    turn = left @ right
    return turn * np.einsum("fij,fij->fj", turn, matrices)[:, None]
