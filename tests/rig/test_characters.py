"""Finding the skeleton in real characters."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from rlmuscle.character import Character
from rlmuscle.errors import InputError
from rlmuscle.rig import map_rig, read_bvh, retarget, retarget_motion, sample_motion
from rlmuscle.skeleton import INDEX
from tests.rig.mannequin import degrees_between

LIMB_JOINTS = ("upper_arm", "forearm", "hand", "thigh", "shin", "foot")
MAKEHUMAN = "upperarm01.L, lowerarm01.L, wrist.L, upperleg01.L, lowerleg01.L, foot.L"
UNREAL = "upperarm_l, lowerarm_l, hand_l, thigh_l, calf_l, foot_l"
RIGIFY = "DEF-upper_arm.L, DEF-forearm.L, DEF-hand.L, DEF-thigh.L, DEF-shin.L, DEF-foot.L"
# The bones at the joints of the left limbs, model-labelled from their names.
LEFT_BONES = {
    "anny_lean_male_mixamo.glb": "LeftArm, LeftForeArm, LeftHand, LeftUpLeg, LeftLeg, LeftFoot",
    "anny_female_makehuman.glb": MAKEHUMAN,
    "anny_child.glb": MAKEHUMAN,
    "anny_heavy_unreal.glb": UNREAL,
    "sintel_unreal.glb": UNREAL,
    "mpfb_male_rigify.blend": RIGIFY,
    "quaternius_mannequin_def.glb": RIGIFY,
    "rocketbox_female_biped.fbx": "L UpperArm, L Forearm, L Hand, L Thigh, L Calf, L Foot",
    "godette.vrm": "upper_arm.l, lowerarm.l, hand.l, thigh.l, shin.l, foot.l",
    "cesium_man.glb": "L__4_, L__3_, L__2_, leg_joint_L_1, leg_joint_L_2, leg_joint_L_3",
}


@cache
def load(path: Path) -> Character:
    pytest.importorskip("bpy")
    from rlmuscle_blender.loading import load_character
    from rlmuscle_blender.sampling import sample_character

    return sample_character(load_character(path)).character


@pytest.mark.parametrize("file", LEFT_BONES)
def test_limbs_are_found_whatever_the_bones_are_called(data_dir: Path, file: str) -> None:
    character = load(data_dir / "characters" / file)
    names = character.armature.names
    shuffled = tuple(f"bone{number}" for number in np.random.default_rng(0).permutation(len(names)))
    rig = map_rig(character)
    renamed = map_rig(replace(character, armature=replace(character.armature, names=shuffled)))
    for segment, expected in zip(LIMB_JOINTS, LEFT_BONES[file].split(", "), strict=True):
        assert rig.mapping[f"{segment}.L"].removesuffix("_Armature").endswith(expected)
    assert renamed.chains[INDEX["clavicle.L"] :] == rig.chains[INDEX["clavicle.L"] :]
    assert renamed.chains[: INDEX["neck"]] == rig.chains[: INDEX["neck"]]

    # All stand upright and symmetric, with their palms down or towards the thighs.
    turns = rig.figure.skeleton.orientation[INDEX["pelvis"]].T @ rig.figure.skeleton.orientation
    left, right = np.split(turns[INDEX["clavicle.L"] :], 2)
    mirror = np.diag([-1, 1, 1])
    assert degrees_between(mirror @ left @ mirror, right).max() < 8
    assert rig.figure.skeleton.orientation[INDEX["thorax"], 2, 2] == pytest.approx(1)
    assert turns[INDEX["hand.L"], :, 1] @ (0.5, 0, 0.87) > 0.8


@pytest.mark.parametrize("file", LEFT_BONES)
def test_a_clip_on_the_bones_is_the_clip_on_the_skeleton(data_dir: Path, file: str) -> None:
    character = load(data_dir / "characters" / file)
    rig = map_rig(character)
    clip = read_bvh(data_dir / "motions" / "accad_Female1_A06_LiftBox.bvh")
    sampled = sample_motion(rig, retarget(clip, character, rig, 5))
    direct = retarget_motion(clip, rig.figure.skeleton, 5)
    rigged = [segment for name, segment in INDEX.items() if rig.chains[segment] and "toes" not in name]
    assert degrees_between(sampled.rotation, direct.rotation)[:, rigged].max() < 0.1
    ankles = [INDEX["foot.L"], INDEX["foot.R"]]
    assert np.abs(sampled.position - direct.position)[:, ankles].max() < 0.02


def test_the_fox_is_refused(data_dir: Path) -> None:
    with pytest.raises(InputError, match=r"not a humanoid.*all fours"):
        map_rig(load(data_dir / "characters" / "fox_quadruped.glb"))


def test_breast_bones_that_only_constraints_carry_go_with_the_chest(data_dir: Path) -> None:
    rig = map_rig(load(data_dir / "characters" / "mpfb_male_rigify.blend"))
    for side in "LR":
        assert rig.bone_segments[rig.names.index(f"DEF-breast.{side}")] == INDEX["thorax"]
