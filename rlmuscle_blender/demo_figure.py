"""The demo's character: the atlas's own skin, rigged and animated."""

import bpy
from bpy.types import Material, Object

from rlmuscle.anatomy import reference_figure
from rlmuscle.demo_motion import demo_motion
from rlmuscle.rig import animate, map_rig
from rlmuscle.rig.lifts import dumbbell_curl, overhead_squat
from rlmuscle.skeleton import PARENTS, SEGMENTS, Figure, Motion, Skeleton

from .building import bind, new_mesh_object
from .demo_weights import add_barbell, add_dumbbells
from .keying import key_animation
from .loading import new_file
from .materials import plain_material
from .sampling import sample_character, scene_fps

_CLAY = (0.56, 0.36, 0.27)
_SQUAT_SECONDS = 2.75  # with which the routine opens
_LIFTS = {"overhead-squat": (overhead_squat, add_barbell), "curl": (dumbbell_curl, add_dumbbells)}


def build_figure(exercise: str) -> Object:
    """Start a new file with the figure doing a lift or else the routine, and return its armature."""
    new_file()
    armature = add_figure(reference_figure(), plain_material("Clay", _CLAY, roughness=0.55))
    sample = sample_character(armature)
    rig = map_rig(sample.character)
    skeleton = rig.figure.skeleton
    motion = demo_motion(skeleton, scene_fps())
    if exercise in _LIFTS:
        lift, add_weights = _LIFTS[exercise]
        squat = slice(round(_SQUAT_SECONDS * motion.fps) + 1)
        motion = lift(skeleton, Motion(motion.fps, motion.position[squat], motion.rotation[squat]))
        add_weights(armature, skeleton, motion)
    key_animation(
        armature, sample.space, animate(sample.character, rig, motion), exercise.title(), first_frame=1
    )
    return armature


def add_figure(figure: Figure, material: Material) -> Object:
    """Rig a figure in the open scene, and return its armature."""
    armature = _build_armature(figure.skeleton)
    body = new_mesh_object("Body", figure.vertices, figure.triangles, bpy.context.scene.collection)
    body.data.materials.append(material)
    bind(body, armature, SEGMENTS, figure.weights)
    bpy.context.view_layer.update()
    return armature


def _build_armature(skeleton: Skeleton) -> Object:
    armature = bpy.data.objects.new("Figure", bpy.data.armatures.new("Figure"))
    armature.data.display_type = "STICK"
    bpy.context.scene.collection.objects.link(armature)
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    bones = armature.data.edit_bones
    for name, parent, joint, tip in zip(SEGMENTS, PARENTS, skeleton.joints, skeleton.tips, strict=True):
        bone = bones.new(name)
        bone.head, bone.tail = joint, tip
        bone.parent = bones[SEGMENTS[parent]] if parent >= 0 else None
    bpy.ops.object.mode_set(mode="OBJECT")
    return armature
