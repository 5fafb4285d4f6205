"""Directing from the panel's properties and buttons, as far as what the engine is told."""

from argparse import ArgumentParser
from pathlib import Path

import bpy
import numpy as np
import pytest

from rlmuscle.errors import InputError
from rlmuscle.settings import LOOKS, Settings
from rlmuscle_blender import direction_options
from rlmuscle_blender.anatomy_objects import activation_curves
from rlmuscle_blender.declared import SETTINGS_FORMAT
from rlmuscle_blender.direct_panels import listed_rows
from rlmuscle_blender.directing import apply_options, direction_steps
from rlmuscle_blender.meshes import skin_meshes
from rlmuscle_blender.properties import chosen_frames, engine_settings
from rlmuscle_blender.rig_mapping import corrections
from rlmuscle_blender.sampling import sample_character
from rlmuscle_blender.steps import finish
from tests.blender.scenes import FRAMES, MUSCLES, bake_made_up, shown_vertices, snapshot


@pytest.fixture
def hero(open_athlete):
    armature = open_athlete()
    bpy.ops.rlmuscle.list_muscles()
    return armature


def direction(armature):
    return finish(direction_steps(armature, sample_character(armature), FRAMES))


def listed(armature):
    return [armature.rlmuscle.muscles[index].name for index in listed_rows(armature)]


def test_the_list_is_by_region_and_can_be_searched_and_split_by_side(hero):
    stored = hero.rlmuscle
    assert listed(hero)[:3] == ["all", "leg", "calf"]
    stored.muscle_search = "calf"
    assert listed(hero)[:2] == ["calf", "gastrocnemius_lateralis"]
    stored.muscle_search = "Biceps b"
    stored.muscle_filter = "arm"
    assert listed(hero) == ["biceps", "biceps_brachii_long", "biceps_brachii_short"]
    stored.mirror, stored.muscle_search = False, "biceps long"
    assert listed(hero) == ["biceps_brachii_long.L", "biceps_brachii_long.R"]
    stored.muscles["soleus.L"].gain = 2
    stored.mirror, stored.muscle_search, stored.muscle_filter = True, "", "EDITED"
    assert listed(hero) == ["soleus.L"]


def test_keys_are_read_on_each_frame_and_groups_come_before_their_members(hero):
    rows = hero.rlmuscle.muscles
    assert not direction(hero).edits
    for frame, gain in ((FRAMES[0], 1.0), (FRAMES[-1], 3.0)):
        rows["soleus.L"].gain = gain
        rows["soleus.L"].keyframe_insert("gain", frame=frame)
    bpy.ops.rlmuscle.add_group(muscles="soleus, glutes.R")
    rows["soleus, glutes.R"].mute, rows["leg"].size = True, 1.5
    leg, group, soleus = direction(hero).edits
    assert (leg.muscles, leg.size, group.mute.tolist()) == ("leg", 1.5, [1])
    assert soleus.gain[[0, -1]] == pytest.approx([1, 3]) and (np.diff(soleus.gain) > 0).all()
    hero.rlmuscle.active_muscle = rows.find("soleus.L")
    bpy.ops.rlmuscle.reset_muscle()
    assert len(direction(hero).edits) == 2
    with pytest.raises(RuntimeError, match="Try: soleus"):
        bpy.ops.rlmuscle.add_group(muscles="solius")


def test_a_preset_sets_the_look_until_a_factor_is_changed(hero):
    assert hero.rlmuscle.look == "natural"
    hero.rlmuscle.look = "cartoon"
    assert engine_settings(hero).jiggle == pytest.approx(LOOKS["cartoon"]["jiggle"])
    assert hero.rlmuscle.look == "cartoon"
    hero.rlmuscle.tone = 4
    assert hero.rlmuscle.look == "custom"


def test_a_new_map_changes_nothing_until_it_is_painted(hero):
    for name in ("influence", "sliding", "fat"):
        bpy.ops.rlmuscle.paint(map=name)
    assert bpy.context.mode == "PAINT_WEIGHT"
    bpy.context.object.vertex_groups.active.add([7], 1.0, "REPLACE")
    told = direction(hero)
    assert (told.influence == 1).all() and (told.sliding == 1).all()
    assert sorted(told.fat[told.fat != 1]) == [4]
    hero.rlmuscle.fat_group = "Gone"
    with pytest.raises(InputError, match="'Gone' for fat"):
        direction(hero)


def test_edited_curves_are_what_a_re_solve_is_given(hero):
    bake_made_up(hero)
    hero.rlmuscle.active_muscle = hero.rlmuscle.muscles.find(MUSCLES[1])
    bpy.ops.rlmuscle.edit_curves()
    assert bpy.context.object.name == "RLM_Muscles" and bpy.context.object.visible_get()
    (curve,) = [curve for curve in activation_curves(hero).values() if not curve.hide]
    curve.keyframe_points[2].co.y = 0.9
    curves = direction(hero).curves
    assert curves.values[:, curves.names.index(MUSCLES[1])] == pytest.approx(0.9 * np.eye(len(FRAMES))[2])
    bpy.ops.rlmuscle.clear_bake()
    assert hero.rlmuscle.source == "curves"
    with pytest.raises(InputError, match="From Motion"):
        direction(hero)


def test_x_ray_shows_the_moving_skin_and_leaves_no_trace(hero):
    bake_made_up(hero)
    before = snapshot()
    skin = np.vstack([shown_vertices(obj, FRAMES[3]) for obj in skin_meshes(hero)])
    hero.rlmuscle.view = "XRAY"
    bake_made_up(hero)
    assert hero.rlmuscle.view == "XRAY"
    ghost = shown_vertices(bpy.data.objects["RLM_X-Ray"], FRAMES[3])
    assert np.sort(ghost, axis=0) == pytest.approx(np.sort(skin, axis=0), abs=1e-5)
    assert all(obj.hide_render for obj in skin_meshes(hero))
    hero.rlmuscle.view = "SKIN"
    assert snapshot()["names"] == before["names"]


def test_before_is_the_rig_s_own_skinning(hero):
    skin = max(skin_meshes(hero), key=lambda obj: len(obj.data.vertices))
    plain = shown_vertices(skin, FRAMES[3])
    bake_made_up(hero)
    baked = shown_vertices(skin, FRAMES[3])
    hero.rlmuscle.compare = "BEFORE"
    assert np.array_equal(shown_vertices(skin, FRAMES[3]), plain)
    hero.rlmuscle.compare = "AFTER"
    assert np.array_equal(shown_vertices(skin, FRAMES[3]), baked) and np.abs(baked - plain).max() > 0.005


def test_options_overrule_keys_and_a_factor_overrules_its_preset(open_athlete):
    hero, parser = open_athlete(), ArgumentParser()
    direction_options.add_options(parser)
    parser.set_defaults(exaggeration=None, tone=2.0, jiggle=None, stiffness=None)
    apply_options(hero, parser.parse_args(["--gain", "vastus=3"]))
    hero.rlmuscle.muscles["vastus"].keyframe_insert("gain", frame=1)
    apply_options(hero, parser.parse_args(["--look", "soft", "--gain", "vastus=2", "--mute", "calf.L"]))
    vastus, calf = direction(hero).edits
    assert (vastus.gain == 2).all() and calf.mute.all()
    assert (hero.rlmuscle.tone, hero.rlmuscle.jiggle) == pytest.approx((1.0, LOOKS["soft"]["jiggle"]))
    with pytest.raises(SystemExit):
        parser.parse_args(["--size", "calf=9"])


def test_the_first_release_s_settings_open_whole_and_a_later_one_s_are_refused():
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).with_name("released") / "settings-0.1.blend"))
    hero, bar = bpy.data.objects["Hero"], bpy.data.objects["Bar"]
    stored = hero.rlmuscle
    assert engine_settings(hero) == Settings("high", "cpu", 0.25, "hanging", height=1.5, body_fat=30)
    assert (stored.mass, stored.plot_muscles, stored.plot_over) == (88, "soleus", "gait")
    assert (chosen_frames(hero), corrections(hero)) == (range(-5, 41), {"pelvis": "Bone"})
    bpy.context.scene.frame_set(6)
    assert (stored.loads[0].mass, stored.loads[0].prop, stored.supports[0].object) == (7, bar, bar)
    assert stored.format == 1
    stored.jiggle = 2
    assert stored.format == SETTINGS_FORMAT
    stored.format += 1
    with pytest.raises(InputError, match="newer RLMuscle"):
        engine_settings(hero)
