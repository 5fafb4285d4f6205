"""Finding the skeleton in made-up rigs, and sampling their poses."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import rlmuscle
from rlmuscle.character import Animation
from rlmuscle.demo_motion import demo_motion
from rlmuscle.errors import InputError
from rlmuscle.rig import animate, map_rig, sample_motion
from rlmuscle.skeleton import INDEX, PARENTS
from tests.rig.mannequin import FEATURES, Builder, Mannequin, build, degrees_between, placed, true_skeleton


def assert_found(mannequin: Mannequin) -> None:
    rig = map_rig(mannequin.character)
    names = mannequin.character.armature.names
    assert {segment: name for segment, name in rig.mapping.items() if name} == {
        segment: names[bone] for segment, bone in mannequin.bones.items()
    }
    assert degrees_between(rig.figure.skeleton.orientation, mannequin.skeleton.orientation).max() < 12
    # The separate rods of a tail or a skirt count as props.
    body = np.isin(mannequin.character.skin.bones[:, 0], [bone for chain in rig.chains for bone in chain])
    np.testing.assert_allclose(rig.figure.weights[body | rig.figure.weights.any(axis=1)].sum(axis=1), 1.0)


@pytest.mark.parametrize("feature", FEATURES)
def test_skeleton_is_found_without_names(feature: str) -> None:
    assert_found(build(true_skeleton(), feature))


@pytest.mark.parametrize("seed", range(60))
def test_skeleton_is_found_in_any_rest_pose_place_and_size(seed: int) -> None:
    rng = np.random.default_rng(seed)
    skeleton = true_skeleton(
        rng.uniform(15, 110), rng.choice([0, 35, 80]), rng.uniform(20, 160), rng.uniform(0.85, 1.15)
    )
    mannequin = build(skeleton, *rng.choice(FEATURES[:-1], 4))
    turn = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    assert_found(placed(mannequin, turn, rng.uniform(0.2, 5), rng.normal(size=3) * 10))


def test_a_standing_trunk_differs_from_neutral_only_by_facing() -> None:
    facing = Rotation.from_euler("z", 130, degrees=True).as_matrix()
    rig = map_rig(placed(build(true_skeleton()), facing, 1.0, np.zeros(3)).character)
    for name in ("pelvis", "lumbar", "thorax", "neck", "head", "clavicle.L"):
        np.testing.assert_allclose(rig.figure.skeleton.orientation[INDEX[name]], facing, atol=1e-9)


def test_missing_segments_use_their_parents_bone_and_get_a_joint() -> None:
    mannequin = build(true_skeleton(), "no_clavicle", "no_neck", "no_lumbar", "no_toes")
    rig = map_rig(mannequin.character)
    for name in ("clavicle.R", "neck", "lumbar", "toes.L"):
        assert rig.bones[INDEX[name]] == rig.bones[PARENTS[INDEX[name]]]
    assert np.abs(rig.figure.skeleton.joints - mannequin.skeleton.joints).max() < 0.03


def test_twist_and_finger_weights_gather_on_their_segments() -> None:
    plain, detailed = (
        map_rig(build(true_skeleton(), *extra).character) for extra in ((), ("fingers", "twist_leaves"))
    )
    for segment in range(len(PARENTS)):
        centres = [np.average(r.figure.vertices, 0, r.figure.weights[:, segment]) for r in (plain, detailed)]
        assert np.linalg.norm(centres[0] - centres[1]) < 0.02


def test_a_chain_of_bones_is_refused() -> None:
    builder = Builder()
    builder.chain(-1, np.zeros(3), np.array([0, 0, 0.1]), 20, 0.05)
    with pytest.raises(InputError, match=r"not a humanoid.*two pairs of limbs.*Use one with"):
        map_rig(builder.character())


def test_a_quadruped_is_refused() -> None:
    builder = Builder()
    builder.chain(-1, np.array([0, 0.5, 0.8]), np.array([0, -0.25, 0]), 6, 0.12)
    for parent, y in ((0, 0.5), (3, -0.3)):
        for x in (0.12, -0.12):
            builder.chain(parent, np.array([x, y, 0.78]), np.array([0, 0, -0.26]), 3, 0.04)
    with pytest.raises(InputError, match="not a humanoid"):
        map_rig(builder.character())


def test_skin_without_weights_is_refused() -> None:
    character = build(true_skeleton()).character
    with pytest.raises(InputError, match="No bone moves"):
        map_rig(replace(character, skin=replace(character.skin, weights=0 * character.skin.weights)))


def test_a_mapping_can_be_saved_and_corrected() -> None:
    character = build(true_skeleton(), "twist_chain", "fingers").character
    rig = map_rig(character)
    assert map_rig(character, rig.mapping).chains == rig.chains
    twist = rig.chains[INDEX["forearm.L"]][1]
    corrected = map_rig(character, {"forearm.L": rig.names[twist], "neck": ""})
    np.testing.assert_array_equal(
        corrected.figure.skeleton.joints[INDEX["forearm.L"]], character.armature.heads[twist]
    )
    assert len(corrected.chains[INDEX["upper_arm.L"]]) == 3
    assert corrected.mapping["neck"] == ""


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"elbow": "b3"}, "names 'elbow'"),
        ({"head": "Skull"}, "no bone 'Skull'"),
        ({"shin.L": ""}, "no bone for the shin.L"),
        ({"hand.L": "b3", "hand.R": "b3"}, "two segments"),
    ],
)
def test_a_wrong_mapping_is_refused(mapping: dict[str, str], message: str) -> None:
    with pytest.raises(InputError, match=message):
        map_rig(build(true_skeleton()).character, mapping)


def test_sampling_gives_back_the_motion_that_posed_the_bones() -> None:
    character = build(true_skeleton(elbow=40), "twist_chain", "fingers").character
    rig = map_rig(character)
    motion = demo_motion(rig.figure.skeleton, 6)
    sampled = sample_motion(rig, animate(character, rig, motion))
    np.testing.assert_allclose(sampled.position, motion.position, atol=1e-5)
    np.testing.assert_allclose(sampled.rotation, motion.rotation, atol=1e-5)


@pytest.mark.parametrize("scale", [(1.5, 0.7, 1.1), (1.0, 0.0, 1.0)])
def test_sampled_rotations_ignore_bone_scale(scale: tuple[float, ...]) -> None:
    rig = map_rig(build(true_skeleton()).character)
    turn = Rotation.from_rotvec([0.3, -1.0, 0.5]).as_matrix()
    transforms = np.tile(np.eye(4), (2, len(rig.names), 1, 1))
    transforms[..., :3, :3] = turn * scale
    assert degrees_between(sample_motion(rig, Animation(24, transforms)).rotation, turn).max() < 1e-4


def test_a_pose_that_is_not_a_number_names_its_frame_and_bone() -> None:
    rig = map_rig(build(true_skeleton()).character)
    bone = rig.bones[INDEX["shin.R"]]
    transforms = np.tile(np.eye(4), (5, len(rig.names), 1, 1))
    transforms[2:, bone, 0, 3] = np.nan
    with pytest.raises(InputError, match=f"'b{bone}'.*frame 3"):
        sample_motion(rig, Animation(24, transforms))


def test_the_rig_stage_loads_inside_blender_which_has_only_numpy() -> None:
    code = "import sys; sys.modules.update(scipy=None, torch=None, numba=None); import rlmuscle.rig"
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=Path(rlmuscle.__file__).parents[1]).returncode == 0
    )
