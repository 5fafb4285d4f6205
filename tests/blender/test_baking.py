"""A bake plays what the engine returned, and can be taken back."""

import bpy
import numpy as np
import pytest

from rlmuscle.errors import InputError
from rlmuscle_blender.baking import write_bake
from rlmuscle_blender.clips import play_clip
from rlmuscle_blender.loading import load_character
from rlmuscle_blender.meshes import FORMAT_PROPERTY, skin_meshes
from rlmuscle_blender.space import transform
from tests.blender.scenes import (
    FRAMES,
    MUSCLES,
    activate,
    bake_made_up,
    made_up_result,
    sampled,
    shown_vertices,
    skinned,
    snapshot,
)


def corrections(bases):
    return np.concatenate([np.einsum("fs,svc->fvc", basis.weights, basis.shapes) for basis in bases])


def assert_plays(obj, sample, animation, rest, bones, weights):
    """`rest` (frames, vertices, 3) is the corrected shape ahead of skinning."""
    for frame, vertices, transforms in zip(FRAMES, rest, animation.transforms, strict=True):
        shown = transform(sample.space.from_world, shown_vertices(obj, frame))
        np.testing.assert_allclose(shown, skinned(vertices, bones, weights, transforms), atol=5e-5)


def assert_muscles_play(armature, sample, animation, outcome, windows):
    armature.rlmuscle.view = "MUSCLES"
    rest = outcome.surface.vertices + corrections(window.muscles for window in windows)
    bones = np.tile(outcome.carriers, (rest.shape[1], 1))
    assert_plays(bpy.data.objects["RLM_Muscles"], sample, animation, rest, bones, outcome.surface.weights)


def add_animated_key(obj):
    obj.shape_key_add(name="Basis")
    smile = obj.shape_key_add(name="Smile")
    smile.points[0].co.z += 0.02
    for frame, value in ((FRAMES[0], 0.0), (FRAMES[-1], 1.0)):
        smile.value = value
        smile.keyframe_insert("value", frame=frame)
    obj.active_shape_key_index = 1


def test_skin_and_muscles_play_the_result(athlete):
    sample, animation, outcome, windows = bake_made_up(athlete)
    skin = sample.character.skin
    rest = skin.vertices + corrections(window.skins[0] for window in windows)
    assert_plays(skin_meshes(athlete)[0], sample, animation, rest, skin.bones, skin.weights)
    assert_muscles_play(athlete, sample, animation, outcome, windows)


def test_muscles_play_on_bendy_bones(data_dir):
    armature = load_character(data_dir / "characters" / "mpfb_male_rigify.blend")
    play_clip(armature, data_dir / "motions" / "cmu_16_35.bvh")
    before = snapshot()["names"]
    assert_muscles_play(armature, *bake_made_up(armature))
    activate(bpy.data.objects["RLM_Muscles"])
    bpy.ops.rlmuscle.clear_bake()
    assert snapshot()["names"] == before


def test_each_mesh_gets_its_own_corrections(data_dir):
    armature = load_character(data_dir / "characters" / "sintel_unreal.glb")
    meshes = skin_meshes(armature)
    before = [shown_vertices(obj, FRAMES[0]) for obj in meshes]
    *_, windows = bake_made_up(armature)
    for obj, plain, basis in zip(meshes, before, windows[0].skins, strict=True):
        np.testing.assert_allclose(shown_vertices(obj, FRAMES[0]) - plain, corrections([basis])[0], atol=1e-5)


def test_outside_the_range_the_skin_is_the_users(athlete):
    body, outside = bpy.data.objects["Body"], (FRAMES[0] - 1, FRAMES[-1] + 1, 150)
    before = [shown_vertices(body, frame) for frame in outside]
    bake_made_up(athlete)
    np.testing.assert_allclose([shown_vertices(body, frame) for frame in outside], before, atol=1e-6)


@pytest.mark.parametrize("first", [-5, 9000])
def test_the_bake_plays_at_any_frame_numbers(athlete, first):
    body, frames = bpy.data.objects["Body"], range(first, first + 8)
    athlete.data.pose_position = "REST"
    rest = shown_vertices(body, first)
    athlete.data.pose_position = "POSE"
    *_, windows = bake_made_up(athlete, frames)
    athlete.data.pose_position = "REST"
    shown = [shown_vertices(body, frame) - rest for frame in frames]
    np.testing.assert_allclose(shown, corrections(window.skins[0] for window in windows), atol=1e-5)


def test_clearing_one_character_spares_another(athlete, athlete_file):
    bake_made_up(athlete)
    bpy.ops.import_scene.gltf(filepath=str(athlete_file))
    bpy.context.scene.frame_set(FRAMES[0])
    before = snapshot()
    other = bpy.data.objects["Armature.001"]
    bake_made_up(other)
    activate(other)
    bpy.ops.rlmuscle.clear_bake()
    assert snapshot() == before


def test_the_users_key_animation_goes_on_beside_the_bake(athlete):
    body = bpy.data.objects["Body"]
    add_animated_key(body)
    action = body.data.shape_keys.animation_data.action
    sample, animation, _, windows = bake_made_up(athlete)
    skin = sample.character.skin
    rest = skin.vertices + corrections(window.skins[0] for window in windows)
    rest[-1, 0, 2] += 0.02
    expected = skinned(rest[-1], skin.bones, skin.weights, animation.transforms[-1])
    np.testing.assert_allclose(shown_vertices(body, FRAMES[-1]), expected, atol=1e-5)
    assert body.data.shape_keys.animation_data.action == action
    assert all(key.name.startswith("RLM_") for key in body.data.shape_keys.key_blocks[2:])


@pytest.mark.parametrize("has_keys", [False, True])
def test_clear_bake_restores_the_file(athlete, has_keys):
    if has_keys:
        add_animated_key(bpy.data.objects["Body"])
    bpy.data.objects["Body"].select_set(False)  # as hiding it would
    bpy.context.scene.frame_set(FRAMES[0])
    before = snapshot()
    bake_made_up(athlete)
    once = snapshot()
    bake_made_up(athlete)
    assert snapshot() == once != before
    athlete.rlmuscle.view = "MUSCLES"
    assert bpy.ops.rlmuscle.clear_bake() == {"FINISHED"}
    assert snapshot() == before


def test_keys_made_after_a_bake_outlive_it(athlete):
    body = bpy.data.objects["Body"]
    bake_made_up(athlete)
    body.shape_key_add(name="Frown", from_mix=False)
    bpy.ops.rlmuscle.clear_bake()
    assert body.data.shape_keys.key_blocks.keys() == ["Basis", "Frown"]


def test_a_bake_of_a_newer_format_is_left_alone(athlete):
    bake_made_up(athlete)
    bpy.data.objects["RLM_Muscles"][FORMAT_PROPERTY] += 1
    before = snapshot()
    with pytest.raises(RuntimeError, match="newer RLMuscle"):
        bpy.ops.rlmuscle.clear_bake()
    assert snapshot() == before


def test_a_mesh_edited_while_the_engine_ran_keeps_the_earlier_bake(athlete):
    bake_made_up(athlete)
    sample, _ = sampled(athlete)
    bpy.data.objects["Body"].name = "Renamed"
    before = snapshot()
    with pytest.raises(InputError, match="changed during the simulation"):
        write_bake(athlete, sample, FRAMES, *made_up_result(sample))
    assert snapshot() == before


def test_the_view_switches_between_skin_and_muscles(athlete):
    def shown():
        meshes = [obj for obj in bpy.context.scene.objects if obj.type == "MESH" and obj.visible_get()]
        assert not any(obj.hide_render for obj in meshes)
        return athlete.rlmuscle.view, {obj.name for obj in meshes}

    bake_made_up(athlete)
    assert shown() == ("SKIN", {"Body"})
    athlete.rlmuscle.view = "MUSCLES"
    bake_made_up(athlete)
    assert shown() == ("MUSCLES", {"RLM_Muscles", "RLM_Bones"})
    assert bpy.data.objects["Body"].hide_render


@pytest.mark.parametrize("engine", ["BLENDER_WORKBENCH", "CYCLES"])
def test_a_working_muscle_turns_red(athlete, engine, tmp_path):
    athlete.animation_data_clear()
    for bone in athlete.pose.bones:
        bone.matrix_basis.identity()
    bake_made_up(athlete)
    athlete.rlmuscle.view = "MUSCLES"
    scene = bpy.context.scene
    bpy.ops.object.light_add(type="SUN", rotation=(np.pi / 2, 0, 0))
    bpy.ops.object.camera_add(location=(0, -1.7, 0.8), rotation=(np.pi / 2, 0, 0))
    scene.camera, scene.render.engine = bpy.context.object, engine
    scene.cycles.samples, scene.cycles.use_denoising, scene.display.render_aa = 1, False, "OFF"
    scene.render.resolution_x = scene.render.resolution_y = 16

    def redness(frame):
        """Of the left and the right muscle: red over blue."""
        scene.frame_set(frame)
        scene.render.filepath = str(tmp_path / f"{frame}.png")
        bpy.ops.render.render(write_still=True)
        pixels = np.reshape(bpy.data.images.load(scene.render.filepath).pixels, (16, 16, 4))
        return pixels[8, [12, 3], 0] / pixels[8, [12, 3], 2]

    assert (redness(FRAMES[0]) < 1).all()
    left, right = redness(FRAMES[-1])
    assert left > 1.5 and right < 1
    assert bpy.data.objects["RLM_Muscles"][MUSCLES[0]] == pytest.approx(0.3)
