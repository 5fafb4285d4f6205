"""Correcting the rig mapping and the body's measures, and keeping them."""

import json
from types import SimpleNamespace

import bpy
import pytest

from rlmuscle_blender.loading import load_character
from rlmuscle_blender.panel import BodyPanel, MappingPanel
from rlmuscle_blender.properties import engine_settings, show_estimates
from rlmuscle_blender.rig_mapping import corrections, sample_rig


def test_a_correction_lasts_through_the_blend_and_a_preset(athlete, athlete_file, tmp_path):
    assert bpy.ops.rlmuscle.find_bones() == {"FINISHED"}
    entries = athlete.rlmuscle.mapping
    assert entries["shin.L"].bone == "mixamorig:LeftLeg" and not corrections(athlete)
    entries["toes.L"].bone = ""
    bpy.ops.rlmuscle.find_bones()
    bpy.ops.rlmuscle.save_mapping(filepath=str(tmp_path / "rig.json"))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
    assert corrections(load_character(tmp_path / "rig.blend")) == {"toes.L": ""}

    other = bpy.context.view_layer.objects.active = load_character(athlete_file)
    bpy.ops.rlmuscle.load_mapping(filepath=str(tmp_path / "rig.json"))
    mapping = sample_rig(other)[1].mapping
    assert (mapping["toes.L"], mapping["toes.R"]) == ("", "mixamorig:RightToeBase")
    bpy.ops.rlmuscle.reset_mapping()
    assert sample_rig(other)[1].mapping["toes.L"] == "mixamorig:LeftToeBase"


def test_another_rigs_preset_is_refused_and_the_corrections_stay(athlete, tmp_path):
    bpy.ops.rlmuscle.find_bones()
    athlete.rlmuscle.mapping["neck"].bone = ""
    (tmp_path / "rig.json").write_text(json.dumps({"format": 1, "bones": {"pelvis": "Bip01"}}))
    with pytest.raises(RuntimeError, match="'Bip01', which 'Armature' lacks"):
        bpy.ops.rlmuscle.load_mapping(filepath=str(tmp_path / "rig.json"))
    assert corrections(athlete) == {"neck": ""}


def test_estimates_show_without_becoming_settings(athlete):
    athlete.rlmuscle.mass = 90
    show_estimates(athlete, {"height": 1.5, "mass": 50, "muscularity": 0.75, "body_fat": 25})
    assert (athlete.rlmuscle.height, athlete.rlmuscle.mass) == (1.5, 90)
    settings = engine_settings(athlete)
    assert (settings.height, settings.mass, settings.muscularity, settings.body_fat) == (None, 90, None, None)


def drawn(panel):
    """The properties that a panel offers. bpy has no window, so calls are checked against Blender's API."""
    offered = []

    class Layout:
        def __getattr__(self, name):
            parameters = bpy.types.UILayout.bl_rna.functions[name].parameters.keys()

            def call(*arguments, **options):
                assert set(options) <= set(parameters)
                if name.startswith("prop"):
                    offered.append(arguments[0].bl_rna.properties[arguments[1]].identifier)
                return Layout()

            return call

    panel.draw(SimpleNamespace(layout=Layout()), bpy.context)
    return offered


def test_the_subpanels_offer_every_segment_and_measure(athlete):
    assert drawn(BodyPanel) == ["auto_height", "auto_mass", "auto_muscularity", "auto_body_fat"]
    show_estimates(athlete, {"height": 1.5, "mass": 50, "muscularity": 0.75, "body_fat": 25})
    assert drawn(BodyPanel)[::2] == ["height", "mass", "muscularity", "body_fat"]
    bpy.ops.rlmuscle.find_bones()
    assert drawn(MappingPanel).count("bone") == 21
