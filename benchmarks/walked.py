"""Walk Path on real characters in Blender: how far their skins' soles slip, and how long it takes."""

import time
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object

from rlmuscle.arrays import FloatArray
from rlmuscle.rig.retargeting import FEET, TOES
from rlmuscle_blender import addon
from rlmuscle_blender.console import quiet
from rlmuscle_blender.loading import load_character
from rlmuscle_blender.rig_mapping import sample_rig
from rlmuscle_blender.sampling import posing_only, sample_animation, scene_fps
from rlmuscle_blender.steps import finish
from rlmuscle_blender.walk_command import new_path
from rlmuscle_blender.walk_keying import key_walk
from rlmuscle_blender.walking import sample_walk, walk

CHARACTERS = Path(__file__).parents[2] / "shared" / "data" / "characters"
NAMES = ("anny_lean_male_mixamo.glb", "anny_heavy_unreal.glb", "anny_child.glb", "mpfb_male_rigify.blend")
POINTS = [
    (0.0, 0.0, 0.0),
    (0.0, -6.0, 0.0),
    (4.0, -9.0, 0.0),
    (10.0, -7.0, 0.0),
    (14.0, -12.0, 0.0),
    (14.0, -20.0, 0.0),
]
TOUCH = 0.005  # m


def baked_figures() -> dict[str, float]:
    from rlmuscle.crowd.walk_job import outcome  # `foot_slide` is also used where there is no torch

    slides, factors = [], []
    with quiet():
        addon.register()
        try:
            for name in NAMES:
                armature = load_character(CHARACTERS / name)
                armature.rlmuscle_walk.path = new_path(POINTS)
                if name == NAMES[0]:
                    finish(walk(armature))  # compiles
                    started = time.perf_counter()
                    frames = finish(walk(armature))["frames"]
                    button = frames / scene_fps() / (time.perf_counter() - started)
                    outcome(sample_walk(armature, None)[1], lambda *_: None)
                started = time.perf_counter()
                space, job = sample_walk(armature, None)
                animation = outcome(job, lambda *_: None).result.animation
                key_walk(armature, space, animation, "Walk", job.first_frame)
                factors.append(len(animation.transforms) / animation.fps / (time.perf_counter() - started))
                slides.append(foot_slide(armature))
        finally:
            addon.unregister()
    return {
        "foot_slide_cm": 100 * np.mean(slides),
        "foot_slide_worst_cm": 100 * max(slides),
        "realtime_factor": button,
        "realtime_factor_engine_running": factors[0],
        "realtime_factor_rigify_engine_running": factors[-1],
    }


def foot_slide(armature: Object) -> float:
    """Metres a step: the summed level travel of the sole's skin while it touches the ground at z = 0."""
    first, last = map(round, armature.animation_data.action.frame_range)
    bpy.context.scene.frame_set(first)
    sample, rig = sample_rig(armature)
    with posing_only(armature):
        transforms = sample_animation(armature, sample.space, range(first, last + 1)).transforms
    skin, figure, travel, steps = sample.character.skin, rig.figure, 0.0, 0
    for pair in zip(FEET, TOES, strict=True):
        foot = np.intersect1d(figure.triangles, np.flatnonzero(figure.weights[:, pair].sum(axis=1) > 0.5))
        sole = foot[skin.vertices[foot, 2] < skin.vertices[foot, 2].min() + 0.01]
        sole = sole[:: max(len(sole) // 100, 1)]
        rest = np.pad(skin.vertices[sole], ((0, 0), (0, 1)), constant_values=1.0)
        points: FloatArray = np.einsum(
            "fvbij,vb,vj->fvi", transforms[:, skin.bones[sole], :3], skin.weights[sole], rest
        )
        places = points[..., :2] @ (1, 1j)
        above = points[..., 2] - (rest[:, 2] - rest[:, 2].min())
        held = (above[1:] < TOUCH) & (above[:-1] < TOUCH)
        travel += np.sum(
            (np.abs(np.diff(places, axis=0)) * held).sum(axis=1) / np.maximum(held.sum(axis=1), 1)
        )
        lifted = above.min(axis=1) > 0.015
        states = lifted[lifted | (above.min(axis=1) < TOUCH)]
        steps += np.count_nonzero(states[:-1] & ~states[1:]) + 1
    return travel / steps
