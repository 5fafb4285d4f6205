"""Keys an `Animation` on the bones that an animator would key: Rigify's controls, or else every bone."""

import re
from contextlib import ExitStack

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from rlmuscle.arrays import FloatArray
from rlmuscle.character import Animation
from rlmuscle.rig.rotations import nearest_rotation

from . import temporary
from .curves import stop_animation
from .keying import key_animation, key_channels
from .sampling import posing_only
from .space import Space, read_matrices
from .steps import Status, Steps, finish

# A control, and the deforming bone that it moves with.
_LIMB = re.compile(r"(?P<part>.+?)_(?:fk|ik|ik_target)(?P<side>(?:\.[LR])?(?:\.\d+)?)")
_PLAIN = re.compile(r"(shoulder|toe)\.[LR]")
_LIMB_PARTS = ("spine", "upper_arm", "forearm", "hand", "thigh", "shin", "foot", "toe")
_RESTING = re.compile(
    r"root|hips|chest|tweak_spine.*|foot_(heel|spin)_ik.*|(" + "|".join(_LIMB_PARTS) + ")_tweak.*"
)
_PASSES = 5  # on the first two frames


def key_walk(armature: Object, space: Space, animation: Animation, name: str, first_frame: int) -> None:
    """Make a new action and play it. The armature's other actions are kept.

    On Rigify both the FK and the IK controls are keyed and no switch is, so either may be used.
    """
    finish(keying_steps(armature, space, animation, name, first_frame))


def keying_steps(
    armature: Object, space: Space, animation: Animation, name: str, first_frame: int
) -> Steps[None]:
    """`key_walk`, a little at a time. If it is cancelled, nothing has changed."""
    if controls := _rigify_controls(armature):
        keyed = yield from _solve_controls(armature, space, animation, controls)
        stop_animation(armature)
        key_channels(armature, keyed, name, first_frame + np.arange(len(animation.transforms)))
    else:
        stop_animation(armature)
        key_animation(armature, space, animation, name, first_frame)


def _rigify_controls(armature: Object) -> dict[str, str]:
    """Each control to key, and the bone that it follows. None on other rigs."""
    bones = armature.data.bones
    spine = sorted(bone.name for bone in bones if re.fullmatch(r"DEF-spine(\.\d+)?", bone.name))
    if "rig_id" not in armature.data or "torso" not in bones or not spine:
        return {}
    neck = min(sum(bone.name.startswith("spine_fk") for bone in bones), len(spine) - 1)
    controls = {"torso": spine[0], "neck": spine[neck], "head": spine[-1]}
    for bone in bones:
        if (limb := _LIMB.fullmatch(bone.name)) and limb["part"] in _LIMB_PARTS:
            controls[bone.name] = f"DEF-{limb['part']}{limb['side']}"
        elif _PLAIN.fullmatch(bone.name):
            controls[bone.name] = f"DEF-{bone.name}"
    return {control: bone for control, bone in controls.items() if control in bones and bone in bones}


def _solve_controls(
    armature: Object, space: Space, animation: Animation, controls: dict[str, str]
) -> Steps[dict[str, list[Matrix]]]:
    """Controls hang from mechanisms that only Blender can evaluate, so their keys are found by iteration."""
    bones, posed = armature.data.bones, armature.pose.bones
    names = list(controls)
    rest = space.from_armature @ read_matrices(bones, "matrix_local")[[bones.find(name) for name in names]]
    leaders = [bones.find(bone) for bone in controls.values()]
    wanted = np.linalg.inv(space.from_armature) @ animation.transforms[:, leaders] @ rest
    above = [_control_above(armature, name, names) for name in names]
    order = [posed.find(name) for name in names]
    connected = [bones[name].use_connect for name in names]
    resting = [bone for bone in posed if _RESTING.fullmatch(bone.name)]
    basis, found = np.tile(np.eye(4), (len(names), 1, 1)), np.empty(wanted.shape)
    with ExitStack() as stack:
        stack.enter_context(posing_only(armature))
        for bone in [*resting, *(posed[name] for name in names)]:
            stack.callback(setattr, bone, "matrix_basis", bone.matrix_basis.copy())
            bone.matrix_basis.identity()
        for setting, value in (("use_nla", False), ("action_influence", 0.0)):
            stack.enter_context(temporary.setting([armature.animation_data_create()], setting, value))
        for frame, aims in enumerate(wanted):
            if frame > 1:  # from so good a guess, one pass is enough
                basis = basis @ np.linalg.inv(found[frame - 2]) @ basis
            for _ in range(1 if frame > 1 else _PASSES):
                for control, matrix in zip(names, basis, strict=True):
                    posed[control].matrix_basis = Matrix(matrix.tolist())
                evaluated = armature.evaluated_get(bpy.context.evaluated_depsgraph_get())
                now = _rigid(read_matrices(evaluated.pose.bones, "matrix")[order])
                # Each is set as if the control above it had already moved to its place.
                unmoved = np.concatenate([now @ np.linalg.inv(aims), [np.eye(4)]])[above] @ aims
                basis = _local(evaluated, names, unmoved)
                basis[connected, :3, 3] = 0.0
            found[frame] = basis
            yield Status("Posing the controls", frame / len(wanted))
    keyed = {name: list(map(Matrix, found[:, index].tolist())) for index, name in enumerate(names)}
    return keyed | {bone.name: [Matrix()] for bone in resting}


def _control_above(armature: Object, name: str, controls: list[str]) -> int:
    """The index of the nearest control among a bone's ancestors, or -1."""
    ancestors = armature.data.bones[name].parent_recursive
    return next((controls.index(bone.name) for bone in ancestors if bone.name in controls), -1)


def _local(armature: Object, names: list[str], poses: FloatArray) -> FloatArray:
    """The bones' own transforms that give them these poses, under their parents as they are."""
    local = [
        armature.convert_space(
            pose_bone=armature.pose.bones[name], matrix=Matrix(pose), from_space="POSE", to_space="LOCAL"
        )
        for name, pose in zip(names, poses.tolist(), strict=True)
    ]
    return _rigid(np.array(local))


def _rigid(matrices: FloatArray) -> FloatArray:
    matrices[:, :3, :3] = nearest_rotation(matrices[:, :3, :3])
    return matrices
