"""Keys an `Animation` on an armature as a new action."""

import bpy
import numpy as np
from bpy.types import Object, PoseBone, bpy_prop_collection
from mathutils import Euler, Matrix, Quaternion

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.character import Animation

from .curves import assign, new_action, set_points
from .space import Space, read_matrices


def key_animation(armature: Object, space: Space, animation: Animation, name: str, first_frame: int) -> None:
    """Key every bone on every frame, each in its own rotation mode, and play the action."""
    bones = armature.data.bones
    rest = space.from_armature @ read_matrices(bones, "matrix_local")
    poses = np.linalg.inv(space.from_armature) @ animation.transforms @ rest
    index = {bone.name: number for number, bone in enumerate(bones)}
    local = {
        bone.name: _local_matrices(
            bone, poses[:, index[bone.name]], poses[:, index[(bone.parent or bone).name]]
        )
        for bone in armature.pose.bones
    }
    key_channels(armature, local, name, first_frame + np.arange(len(poses)))


def key_channels(armature: Object, local: dict[str, list[Matrix]], name: str, frames: IntArray) -> None:
    """Key the named bones' own transforms, one for each frame or one for all, and play the action."""
    action, curves = new_action(name, armature)
    for bone_name, matrices in local.items():
        bone = armature.pose.bones[bone_name]
        for path, values in transform_channels(bone.rotation_mode, matrices).items():
            for axis, column in enumerate(values.T):
                keyed = slice(None if np.ptp(column) > 1e-5 else 1)
                set_points(curves.new(bone.path_from_id(path), index=axis), frames[keyed], column[keyed])
    action.use_frame_range = True
    action.frame_range = frames[0], frames[-1]
    assign(armature, action)
    bpy.context.view_layer.update()


def key_placements(
    obj: Object, curves: bpy_prop_collection, first_frame: int, placements: FloatArray
) -> None:
    """Key an object without a parent at its world matrices (frames, 4, 4)."""
    obj.rotation_mode = "QUATERNION"
    for path, values in transform_channels("QUATERNION", list(map(Matrix, placements.tolist()))).items():
        for axis, column in enumerate(values.T):
            set_points(curves.new(path, index=axis), first_frame + np.arange(len(column)), column)


def _local_matrices(bone: PoseBone, poses: FloatArray, parent_poses: FloatArray) -> list[Matrix]:
    """Blender converts them, as it knows what the bone inherits."""
    rest, parent_rest = bone.bone.matrix_local, (bone.parent or bone).bone.matrix_local
    convert = bone.bone.convert_local_to_pose
    if bone.parent is None:
        return [convert(Matrix(pose), rest, invert=True) for pose in poses.tolist()]
    return [
        convert(
            Matrix(pose), rest, parent_matrix=Matrix(parent), parent_matrix_local=parent_rest, invert=True
        )
        for pose, parent in zip(poses.tolist(), parent_poses.tolist(), strict=True)
    ]


def transform_channels(mode: str, matrices: list[Matrix]) -> dict[str, FloatArray]:
    """Values (frames, axes) by property, with no jumps between equivalent rotations."""
    locations, turns, scales = zip(*(matrix.decompose() for matrix in matrices), strict=True)
    previous = Quaternion()
    for turn in turns:
        if turn.dot(previous) < 0:
            turn.negate()
        previous = turn
    if mode == "QUATERNION":
        path, rotations = "rotation_quaternion", list(turns)
    elif mode == "AXIS_ANGLE":
        path, rotations = "rotation_axis_angle", [(turn.angle, *turn.axis) for turn in turns]
    else:
        path, rotations = "rotation_euler", []
        for turn in turns:
            rotations.append(turn.to_euler(mode, rotations[-1] if rotations else Euler()))
    channels = {"location": locations, path: rotations, "scale": scales}
    return {path: np.array([value[:] for value in values]) for path, values in channels.items()}
