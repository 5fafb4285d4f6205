"""What the engine is handed agrees with what Blender shows."""

import bpy
import numpy as np
import pytest

from rlmuscle.errors import InputError
from rlmuscle_blender.loading import load_character
from rlmuscle_blender.meshes import skin_meshes
from rlmuscle_blender.sampling import whole_range
from rlmuscle_blender.space import transform
from tests.blender.scenes import FRAMES, bake_made_up, sampled, shown_vertices, skinned, snapshot
from tests.blender.variants import VARIANTS, played_by_the_nla


def assert_skinning_agrees(armature, frames):
    sample, animation = sampled(armature, frames)
    skin = sample.character.skin
    shown = np.concatenate([shown_vertices(obj, frames[-1]) for obj in skin_meshes(armature)])
    ours = skinned(skin.vertices, skin.bones, skin.weights, animation.transforms[-1])
    np.testing.assert_allclose(ours, transform(sample.space.from_world, shown), atol=1e-5)


def volume(skin):
    return np.linalg.det(skin.vertices[skin.triangles]).sum() / 6


@pytest.mark.parametrize(
    ("name", "height", "meshes"),
    [
        ("cesium_man.glb", 1.51, 1),
        ("sintel_unreal.glb", 1.82, 4),
        ("godette.vrm", 1.50, 2),
        ("rocketbox_female_biped.fbx", 1.74, 1),
    ],
)
def test_each_format_loads_at_its_real_height(data_dir, name, height, meshes):
    armature = load_character(data_dir / "characters" / name)
    sample, _ = sampled(armature)
    assert np.ptp(sample.character.skin.vertices[:, 2]) == pytest.approx(height, abs=0.01)
    assert len(sample.parts) == meshes
    assert_skinning_agrees(armature, range(1, 20))


def driven_subdivision(armature):
    subdivision = bpy.data.objects["Body"].modifiers.new("Subdivision", "SUBSURF")
    subdivision.driver_add("show_viewport").driver.expression = "frame > 0"


@pytest.mark.parametrize("variant", [*VARIANTS[1:], driven_subdivision])
def test_a_variant_samples_as_its_clean_twin(athlete, variant):
    twin, twin_animation = sampled(athlete)
    variant(athlete)
    sample, animation = sampled(athlete)
    np.testing.assert_allclose(sample.character.skin.vertices, twin.character.skin.vertices, atol=2e-5)
    np.testing.assert_allclose(sample.character.armature.heads, twin.character.armature.heads, atol=2e-5)
    np.testing.assert_allclose(animation.transforms, twin_animation.transforms, atol=1e-4)
    assert volume(sample.character.skin) == pytest.approx(volume(twin.character.skin), rel=1e-3)


def test_a_moving_parent_and_uneven_scale_are_followed(athlete):
    athlete.parent = cart = bpy.data.objects.new("Cart", None)
    bpy.context.scene.collection.objects.link(cart)
    athlete.scale = 1.2, 0.9, 1.1
    for frame in (FRAMES[0], FRAMES[-1]):
        cart.location.x = cart.rotation_euler.z = frame / 10
        cart.keyframe_insert("location", frame=frame)
        cart.keyframe_insert("rotation_euler", frame=frame)
    assert_skinning_agrees(athlete, FRAMES)


def test_live_shape_keys_and_masks_make_the_skin(data_dir):
    armature = load_character(data_dir / "characters" / "mpfb_male_rigify.blend")
    skin = sampled(armature)[0].character.skin
    armature.data.pose_position = "REST"
    shown = shown_vertices(bpy.data.objects["Human"], 1)
    np.testing.assert_allclose(skin.vertices[np.unique(skin.triangles)], shown, atol=1e-5)


def test_an_earlier_bake_is_not_sampled(athlete):
    before = sampled(athlete)[0].character.skin.vertices
    bake_made_up(athlete)
    athlete.rlmuscle.view = "MUSCLES"
    np.testing.assert_array_equal(sampled(athlete)[0].character.skin.vertices, before)


def test_sampling_leaves_the_scene_as_it_was(athlete):
    bpy.context.scene.frame_set(FRAMES[0])
    bpy.data.objects["Body"].select_set(True)
    before = snapshot()
    sampled(athlete)
    assert snapshot() == before


def test_the_whole_range_is_that_of_what_plays(athlete):
    assert whole_range(athlete) == range(167)
    played_by_the_nla(athlete)
    athlete.animation_data.nla_tracks[-1].strips[0].frame_start_ui = -1000
    assert whole_range(athlete) == range(-1000, -833)


def test_a_files_scripts_never_run(athlete, tmp_path):
    script = bpy.data.texts.new("startup.py")
    script.write(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    script.use_module = True
    athlete.pose.bones[0].driver_add("location", 0).driver.expression = "__import__('math').pi"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scripted.blend"))
    with pytest.raises(InputError, match="needs a Python driver"):
        sampled(load_character(tmp_path / "scripted.blend"))
    assert not (tmp_path / "ran").exists()
