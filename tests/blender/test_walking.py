"""Walk Path, from the button and the command."""

import json
from argparse import ArgumentParser
from importlib.util import find_spec

import bpy
import numpy as np
import pytest

from benchmarks.walked import foot_slide
from rlmuscle.errors import InputError
from rlmuscle_blender import walking
from rlmuscle_blender.curves import action_curves
from rlmuscle_blender.loading import load_character
from rlmuscle_blender.steps import finish
from rlmuscle_blender.walk_command import new_path, walk_file
from rlmuscle_blender.walk_ground import sample_curve, sample_ground
from rlmuscle_blender.walk_options import add_walk_arguments
from tests.blender.scenes import activate


@pytest.fixture
def here(monkeypatch, tmp_path):
    """The worker's job runs in this process if it can, which spares its start."""
    if not find_spec("torch"):
        return
    from rlmuscle.crowd import walk_job as job

    class Worker:
        folder = tmp_path

        def __init__(self, *arguments):
            self.close = lambda: None

        def submit(self, record):
            walking.records.write(tmp_path / walking.wire.JOB, record)

        def steps(self):
            job.run(tmp_path, lambda *_: None)
            yield from ()

    monkeypatch.setattr(walking, "Worker", Worker)


def box(location, size):
    bpy.ops.mesh.primitive_cube_add(size=1, location=location)
    bpy.context.object.scale = size
    return bpy.context.object


def place(armature, bone, frame):
    bpy.context.scene.frame_set(frame)
    return np.array(armature.matrix_world @ armature.pose.bones[bone].head)


def test_the_button_keys_a_walk_at_the_keyed_speed_and_keeps_other_actions(open_athlete):
    armature = open_athlete()
    box((3, 0, 0.4), (10, 4, 0.2))
    path = armature.rlmuscle_walk.path = new_path([(1, 1, 0), (3, 0, 0), (5, 0, 0)])
    for frame, speed in ((40, 1.2), (41, 0.0), (110, 0.0), (111, 1.2)):
        path.rlmuscle_walk.speed = speed
        path.keyframe_insert("rlmuscle_walk.speed", frame=frame)
    activate(armature)
    assert bpy.ops.rlmuscle.walk_path() == {"FINISHED"}
    action, hips = armature.animation_data.action, armature.pose.bones[0].name
    assert action.name == "Walk Path" and bpy.data.actions["Squat"].users
    assert np.abs(place(armature, hips, 108) - place(armature, hips, 100)).max() < 0.03
    assert place(armature, hips, round(action.frame_range[1])) == pytest.approx((5, 0, 1.45), abs=0.15)


def test_rigify_walks_on_its_controls_in_ik_and_in_fk(here, data_dir):
    armature = load_character(data_dir / "characters" / "mpfb_male_rigify.blend")
    armature.rlmuscle.mass = 70.0
    armature.rlmuscle_walk.path = new_path([(0, 0, 0), (1.5, 0, 0)])
    report = finish(walking.walk(armature))
    keyed = {curve.data_path.split('"')[1] for curve in action_curves(armature.animation_data.action)}
    assert not report["warnings"] and {"torso", "foot_ik.L", "thigh_fk.R", "hand_ik.L", "head"} <= keyed
    assert not any(name.startswith(("DEF", "MCH", "ORG")) for name in keyed)
    assert foot_slide(armature) < 0.01
    places = []
    for switch in (0.0, 1.0):
        for limb in ("thigh", "upper_arm"):
            armature.pose.bones[f"{limb}_parent.L"]["IK_FK"] = switch
        armature.update_tag()
        places.append([place(armature, f"DEF-{bone}.L", 40) for bone in ("shin", "foot", "forearm", "hand")])
    assert np.ptp(places, axis=0).max() < 0.02


def test_a_wall_is_marked_and_nothing_is_keyed(here, open_athlete):
    armature = open_athlete()
    armature.location, armature.rlmuscle.mass = (7, 7, 0), 70.0
    box((0, 0, -0.1), (20, 20, 0.2))
    wall = box((3.05, 0, 1), (0.1, 4, 2))
    armature.rlmuscle_walk.path = new_path([(0, 1, 0), (4, 1, 0)])
    with pytest.raises(InputError, match=r"through a wall at \(.*, 1, 0\)"):
        finish(walking.walk(armature))
    assert bpy.data.objects[walking.MARKER].location[:] == pytest.approx((3, 1, 0), abs=0.06)
    assert armature.animation_data.action.name == "Squat"
    wall.hide_viewport = True
    assert finish(walking.walk(armature))["arrived"] and walking.MARKER not in bpy.data.objects


def test_the_ground_has_modifiers_and_no_characters_and_the_curve_no_bevel(open_athlete):
    open_athlete()
    box((0, 0, 0), (1, 1, 1)).modifiers.new("Steps", "ARRAY").count = 3
    path = new_path([(0, 0, 0), (2, 0, 1)])
    path.data.bevel_depth, path.location = 0.2, (0, 5, 0)
    vertices, triangles = sample_ground()
    assert len(triangles) == 36 and vertices[:, 0].max() == pytest.approx(2.5)
    points = sample_curve(path)
    assert points[[0, -1]] == pytest.approx(np.array([(0, 5, 0), (2, 5, 1)])) and np.ptp(points[:, 1]) == 0


def test_the_command_walks_an_imported_character(here, athlete_file, tmp_path):
    parser = ArgumentParser()
    add_walk_arguments(parser)
    out, report = tmp_path / "out.blend", tmp_path / "report.json"
    with pytest.raises(InputError, match="--through"):
        walk_file(athlete_file, out, report, parser.parse_args([]))
    assert not out.exists()
    walk_file(athlete_file, out, report, parser.parse_args(["--through", "0,0 -2,1", "--speed", "1"]))
    written = json.loads(report.read_text())
    assert written["arrived"] and written["falls"] == [] and written["path_error_m"] < 0.07
    assert load_character(out).animation_data.action.name == written["action"]
