"""A keyed clip poses the armature as the retargeting meant."""

from itertools import cycle

import bpy
import numpy as np
import pytest

from rlmuscle.rig import map_rig, read_bvh, retarget
from rlmuscle_blender.clips import play_clip
from rlmuscle_blender.loading import load_character
from rlmuscle_blender.sampling import whole_range
from tests.blender.scenes import sampled


@pytest.mark.parametrize(
    "name",
    ["anny_heavy_unreal.glb", "cesium_man.glb", "rocketbox_female_biped.fbx", "mpfb_male_rigify.blend"],
)
def test_the_keyed_action_plays_the_retargeted_clip(data_dir, name):
    path = data_dir / "motions" / "cmu_16_35.bvh"
    armature = load_character(data_dir / "characters" / name)
    for bone, mode in zip(armature.pose.bones, cycle(["QUATERNION", "XYZ", "ZXY", "AXIS_ANGLE"])):
        bone.rotation_mode = mode
    actions = set(bpy.data.actions.keys())
    play_clip(armature, path)
    sample, played = sampled(armature, whole_range(armature))
    character = sample.character
    meant = retarget(read_bvh(path), character, map_rig(character), played.fps)
    deforming = np.unique(character.skin.bones[character.skin.weights > 0])
    np.testing.assert_allclose(played.transforms[:, deforming], meant.transforms[:, deforming], atol=2e-3)
    assert set(bpy.data.actions.keys()) == {*actions, path.stem}
