"""Each action keeps its own bake, a bake knows when it is stale, and the first format still opens."""

from pathlib import Path

import bpy
import numpy as np
import pytest

from rlmuscle import wire
from rlmuscle_blender import staleness
from rlmuscle_blender.anatomy_objects import activation_curves
from rlmuscle_blender.bake_panels import BakePanel
from rlmuscle_blender.bakes import bakes_of, playing_bakes
from rlmuscle_blender.baking import write_bake
from rlmuscle_blender.curves import action_curves, assign
from rlmuscle_blender.loading import load_character
from rlmuscle_blender.sampling import sample_character
from rlmuscle_blender.surroundings import add_load
from tests.blender.scenes import FRAMES, activate, bake_made_up, deliver_made_up, shown_vertices, snapshot
from tests.blender.test_mapping_panel import drawn


def skin():
    return shown_vertices(bpy.data.objects["Body"], FRAMES[2])


def play(armature, name):
    assign(armature, bpy.data.actions[name])
    for bone in armature.pose.bones:
        bone.matrix_basis.identity()


def test_the_bake_follows_the_action(athlete, tmp_path):
    plain, baked = {}, {}
    for name in ("Squat", "Kick", "OverheadLift"):
        play(athlete, name)
        plain[name] = skin()
    for name, frames in (("Squat", FRAMES), ("Kick", range(FRAMES[0] - 2, FRAMES[-1]))):
        play(athlete, name)
        bake_made_up(athlete, frames)
        baked[name] = skin(), frames
        assert np.abs(baked[name][0] - plain[name]).max() > 0.005
    athlete.rlmuscle.view = "MUSCLES"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "two.blend"))
    athlete = load_character(tmp_path / "two.blend")
    bpy.data.actions["Squat"].name = "Renamed"

    for name, (expected, frames) in zip(("Renamed", "Kick"), baked.values(), strict=True):
        play(athlete, name)
        np.testing.assert_allclose(skin(), expected, atol=1e-6)
        assert {obj.name for obj in bpy.context.visible_objects if obj.type == "MESH"} == {
            "RLM_Muscles",
            "RLM_Bones",
        }
        assert next(iter(activation_curves(athlete).values())).range()[:] == (frames[0], frames[-1])
    play(athlete, "OverheadLift")
    np.testing.assert_allclose(skin(), plain["OverheadLift"], atol=1e-6)
    assert bpy.data.objects["Body"].visible_get() and not playing_bakes(athlete)


def test_one_actions_bake_is_replaced_and_cleared_alone(open_athlete):
    athlete = open_athlete()
    bpy.context.scene.frame_set(FRAMES[0])
    bake_made_up(athlete)
    squatting, one = skin(), snapshot()["names"]
    assign(athlete, bpy.data.actions["Squat"].copy())
    bake_made_up(athlete)
    two = snapshot()["names"]
    bake_made_up(athlete)
    assert snapshot()["names"] == two and len(bakes_of(athlete)) == 2
    assert drawn(BakePanel) == ["bake_to"]
    bpy.ops.rlmuscle.clear_bake(number=2)
    assign(athlete, bpy.data.actions["Squat"])
    assert (skin() == squatting).all()
    assert snapshot()["names"]["objects"] == one["objects"]


def test_an_action_pushed_down_keeps_its_bake_and_outlives_it(open_athlete):
    athlete = open_athlete()
    bake_made_up(athlete)
    baked, animation, action = skin(), athlete.animation_data, athlete.animation_data.action
    track = animation.nla_tracks.new()
    track.strips.new("Squat", round(action.frame_range[0]), action)
    animation.action, action.use_fake_user = None, False
    np.testing.assert_allclose(skin(), baked, atol=1e-5)
    animation.nla_tracks.remove(track)
    bpy.ops.rlmuscle.clear_bake()
    assert action.users


def move_a_key(armature):
    action_curves(armature.animation_data.action)[3].keyframe_points[0].co.y += 0.01


def move_a_vertex(armature):
    bpy.data.objects["Body"].data.vertices[7].co.x += 0.01


def paint_weights(armature):
    bpy.data.objects["Body"].vertex_groups[0].add(range(100, 120), 0.5, "ADD")


EDITS = [
    (move_a_key, "animation"),
    (lambda armature: setattr(armature.rlmuscle, "frame_end", 99), "animation"),
    (lambda armature: setattr(bpy.context.scene.render, "fps", 60), "animation"),
    (lambda armature: armature.pose.bones[3].constraints.new("LIMIT_ROTATION"), "animation"),
    (lambda armature: setattr(armature.rlmuscle, "emg_weight", 0.9), "settings"),
    (lambda armature: setattr(armature.rlmuscle, "mass", 90), "settings"),
    (lambda armature: add_load(armature, 5, bone="hand.R"), "settings"),
    (move_a_vertex, "character"),
    (paint_weights, "character"),
]


@pytest.mark.parametrize(("edit", "changed"), EDITS)
def test_an_edit_makes_the_bake_stale(open_athlete, edit, changed):
    athlete = open_athlete()
    deliver_made_up(athlete)
    edit(athlete)
    assert staleness.changes(playing_bakes(athlete)[0]) == [changed]


def test_looking_at_a_bake_leaves_it_fresh(open_athlete, tmp_path):
    athlete = open_athlete()
    bpy.data.objects.new("Twin", bpy.data.objects["Body"].data)  # so the bake is on a copy of the mesh
    deliver_made_up(athlete)
    settings = athlete.rlmuscle
    settings.view, settings.compare, settings.plot_muscles, settings.device = (
        "XRAY",
        "BEFORE",
        "soleus",
        "cpu",
    )
    settings.emg_weight = settings.emg_weight
    bpy.context.scene.frame_set(77)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "seen.blend"))
    assert staleness.changes(playing_bakes(load_character(tmp_path / "seen.blend"))[0]) == []


def test_a_bake_of_the_first_format_plays_and_is_replaced():
    """Version 0.1 wrote the file: one bone, and a square that its bake moves 2.5 cm further each frame."""
    armature = load_character(Path(__file__).with_name("format_1.blend"))
    settings, body = armature.rlmuscle, bpy.data.objects["Body"]
    assert (settings.quality, settings.emg_weight, settings.mass, settings.loads[0].mass) == (
        "high",
        0.25,
        80,
        5,
    )
    assert settings.view == "MUSCLES" and activation_curves(armature)["soleus.L"].evaluate(
        4
    ) == pytest.approx(0.4)
    for obj in (body, bpy.data.objects["RLM_Muscles"]):
        np.testing.assert_allclose(shown_vertices(obj, 2)[:, 1], 0.05, atol=1e-6)
    assert staleness.changes(playing_bakes(armature)[0]) == []
    settings.compare = "BEFORE"
    assert not shown_vertices(body, 2)[:, 1].any()

    square, weights = np.array([vertex.co[:] for vertex in body.data.vertices]), np.ones((4, 1))
    surface = wire.MuscleSurface(
        ("soleus.R",), square, np.arange(4)[None], np.zeros(4, int), np.zeros(4), weights
    )
    outcome = wire.Outcome(
        np.zeros(1, int), surface, wire.Bones(square, surface.quads, weights), weights, 1, {}
    )
    basis = wire.Basis(np.full((1, 4, 3), 0.2, np.float32), weights)
    write_bake(armature, sample_character(armature), range(1, 5), outcome, [wire.Window(0, (basis,), basis)])
    np.testing.assert_allclose(shown_vertices(body, 2)[:, 1], 0.2, atol=1e-6)
    assert list(activation_curves(armature)) == ["soleus.R"]
    activate(armature)
    bpy.ops.rlmuscle.clear_bake()
    assert not [name for names in snapshot()["names"].values() for name in names if name.startswith("RLM_")]
