"""One run of Walk Path, from reading the scene to the keyed action. The button and the command use it."""

from contextlib import closing
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from rlmuscle import records, wire
from rlmuscle.arrays import FloatArray
from rlmuscle.errors import InputError
from rlmuscle.walk_wire import Obstruction, Walked, WalkJob, WalkOutcome

from . import PREFIX, linking, temporary
from .curves import played_curves
from .delivery import found_again
from .engine import Worker
from .preferences import engine_python
from .properties import engine_settings
from .rig_mapping import corrections
from .sampling import MAX_FRAMES, posing_only, sample_animation, sample_character, scene_fps
from .space import Space, transform
from .steps import Status, Steps
from .walk_ground import sample_curve, sample_ground
from .walk_keying import keying_steps

MARKER = f"{PREFIX}Path Problem"
_MARGIN = 3.0  # heights of the character, around the path, in which meshes are read
_ASTRAY = 0.02  # heights; a joint that is further than this from its place is reported


def walk(armature: Object, ground: list[Object] | None = None) -> Steps[dict[str, Any]]:
    """Walk a character along its path from the scene's first frame, key that, and return the report.

    `ground` overrules the character's Ground collection.
    """
    armature = linking.editable(armature)
    stored, uid = armature.rlmuscle_walk, armature.session_uid
    if stored.path is None:
        raise InputError(f"'{armature.name}' has no path. Draw a curve, and choose it under Walk Path.")
    if ground is None and stored.ground:
        ground = list(stored.ground.all_objects)
    name, first_frame = f"Walk {stored.path.name}", bpy.context.scene.frame_start
    with closing(Worker(None, engine_python(), bpy.app.tempdir, "rlmuscle.crowd.walk_job")) as worker:
        yield Status("Reading the scene", 0.0)
        space, job = sample_walk(armature, ground)
        worker.submit(job)
        yield from worker.steps()
        result = records.read(worker.folder / wire.OUTCOME, WalkOutcome).result
    armature = yield from found_again(uid)
    if marker := bpy.data.objects.get(MARKER):
        bpy.data.objects.remove(marker)
    if isinstance(result, Obstruction):
        raise InputError(_mark(result, space))
    with temporary.out_of_edit_mode():
        yield from keying_steps(armature, space, result.animation, name, first_frame)
        warnings = _check_rig_follows(armature, space, job, result)
    scene = bpy.context.scene
    scene.frame_end = max(scene.frame_end, first_frame + result.report["frames"] - 1)
    action = armature.animation_data.action.name
    return result.report | {"action": action, "warnings": [*result.report["warnings"], *warnings]}


def sample_walk(armature: Object, ground: list[Object] | None) -> tuple[Space, WalkJob]:
    stored, settings, scene = armature.rlmuscle_walk, engine_settings(armature), bpy.context.scene
    if armature.data.pose_position == "REST":
        raise InputError(f"'{armature.name}' is held in Rest Position. Switch it to Pose Position.")
    with temporary.out_of_edit_mode(), temporary.at_frame(scene, scene.frame_start):
        sample = sample_character(armature, any_size=settings.height is not None)
        to_engine, curve = sample.space.from_world, sample_curve(stored.path)
        size = np.ptp(sample.character.skin.vertices, axis=0).max() / abs(to_engine[0, 0])
        vertices, triangles = (
            sample_ground(ground, curve, _MARGIN * size) if len(curve) else sample_ground([])
        )
        if ground is not None and len(curve) and not len(triangles):
            raise InputError(
                "No visible mesh of the chosen ground is near the path. Move the path, or choose again."
            )
        speeds = _sample_speeds(armature, stored.path)
    job = WalkJob(
        sample.character,
        corrections(armature),
        settings.height,
        settings.mass,
        transform(to_engine, curve),
        transform(to_engine, vertices),
        triangles,
        speeds,
        scene_fps(),
        stored.path.rlmuscle_walk.ease,
        scene.frame_start,
    )
    return sample.space, job


def _sample_speeds(armature: Object, path: Object) -> FloatArray:
    """On each frame for as long as the speed may change."""
    scene, stored = bpy.context.scene, path.rlmuscle_walk
    curves = [c for held in played_curves(path) for c in held if c.data_path == stored.path_from_id("speed")]
    if not curves:
        return np.array([stored.speed])
    last = min(
        max(scene.frame_end, *(round(curve.range()[1]) for curve in curves)), scene.frame_start + MAX_FRAMES
    )
    speeds = []
    with posing_only(armature), temporary.evaluated(path):
        for frame in range(scene.frame_start, last + 1):
            scene.frame_set(frame)
            speeds.append(path.evaluated_get(bpy.context.evaluated_depsgraph_get()).rlmuscle_walk.speed)
    return np.array(speeds)


def _mark(obstruction: Obstruction, space: Space) -> str:
    """Put an empty at the place, and return the message."""
    marker = bpy.data.objects.new(MARKER, None)
    marker.location = transform(np.linalg.inv(space.from_world), obstruction.place)
    marker.empty_display_type, marker.empty_display_size = "SPHERE", 0.3 / abs(space.from_world[0, 0])
    marker.show_name = marker.show_in_front = True
    bpy.context.scene.collection.objects.link(marker)
    place = ", ".join(f"{round(value, 2) + 0.0:g}" for value in marker.location)
    return f"{obstruction.cause} at ({place}), marked '{MARKER}'. {obstruction.remedy}."


def _check_rig_follows(armature: Object, space: Space, job: WalkJob, walked: Walked) -> list[str]:
    """Constraints of an unknown rig may overrule the keys."""
    frame = len(walked.animation.transforms) // 2
    posed = sample_animation(armature, space, range(job.first_frame + frame, job.first_frame + frame + 1))
    bones = job.character.armature
    carriers = [bones.names.index(name) for name in walked.carriers.values()]
    heads = np.pad(bones.heads[carriers], ((0, 0), (0, 1)), constant_values=1.0)[..., None]
    misses = np.abs((posed.transforms[0, carriers] - walked.animation.transforms[frame, carriers]) @ heads)
    if misses.max() < _ASTRAY * np.ptp(heads[:, :3], axis=0).max():
        return []
    bone = bones.names[carriers[misses.max(axis=(1, 2)).argmax()]]
    return [f"Constraints keep bone '{bone}' from following the walk. Turn them off while it plays."]
