"""Puts a BVH clip on a character."""

from pathlib import Path

import bpy
from bpy.types import Object

from rlmuscle.rig import read_bvh, retarget

from . import temporary
from .curves import stop_animation
from .keying import key_animation
from .rig_mapping import sample_rig
from .sampling import scene_fps


def play_clip(armature: Object, path: Path) -> list[str]:
    """Retarget a clip to a new action that starts on the scene's first frame. Returns any warnings."""
    clip, scene = read_bvh(path), bpy.context.scene
    stop_animation(armature)
    with temporary.at_frame(scene, scene.frame_start):
        sample, rig = sample_rig(armature)
    animation = retarget(clip, sample.character, rig, scene_fps())
    constraints = [c for bone in armature.pose.bones for c in bone.constraints if c.enabled]
    for constraint in constraints:
        constraint.enabled = False
    key_animation(armature, sample.space, animation, path.stem, scene.frame_start)
    if constraints:
        return [f"The clip poses every bone, so {len(constraints)} bone constraints are off in the output."]
    return []
