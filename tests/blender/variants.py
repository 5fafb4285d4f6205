"""Ways in which a real scene differs from a clean one while holding the same character and motion."""

import bpy
from mathutils import Matrix

from rlmuscle_blender.curves import push_to_track


def clean(armature):
    pass


def centimetres(armature):
    armature.scale *= 100
    bpy.context.scene.unit_settings.scale_length = 0.01


def far_from_the_origin(armature):
    armature.location.xy = 40, -25


def mirrored(armature):
    armature.scale.x = -1


def mesh_with_its_own_transform(armature):
    body = bpy.data.objects["Body"]
    body.matrix_basis = Matrix.Rotation(1.0, 4, "X") @ Matrix.Diagonal((2.0, -0.5, 3.0, 1.0))
    body.data.transform(body.matrix_basis.inverted())
    body.data.flip_normals()


def played_by_the_nla(armature):
    action, armature.animation_data.action = armature.animation_data.action, None
    push_to_track(armature, action)


def posed_by_constraints(armature):
    leader = armature.copy()
    bpy.context.scene.collection.objects.link(leader)
    armature.animation_data_clear()
    for bone in armature.pose.bones:
        constraint = bone.constraints.new("COPY_TRANSFORMS")
        constraint.target, constraint.subtarget = leader, bone.name


def hidden_armature(armature):
    armature.hide_viewport = True


def pose_mode(armature):
    bpy.ops.object.mode_set(mode="POSE")


def weight_paint_mode(armature):
    bpy.context.view_layer.objects.active = bpy.data.objects["Body"]
    bpy.ops.object.mode_set(mode="WEIGHT_PAINT")


def odd_names(armature):
    armature.name = 'Ärmel "一" ]\\'
    bpy.data.objects["Body"].name = "体['\"%s" + "x" * 50


VARIANTS = (
    clean,
    centimetres,
    far_from_the_origin,
    mirrored,
    mesh_with_its_own_transform,
    played_by_the_nla,
    posed_by_constraints,
    hidden_armature,
    pose_mode,
    weight_paint_mode,
    odd_names,
)
