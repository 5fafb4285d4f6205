"""Playing clips on other bodies."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rlmuscle.demo_motion import demo_motion
from rlmuscle.errors import InputError
from rlmuscle.rig import Clip, map_rig, read_bvh, retarget, retarget_motion, sample_motion
from rlmuscle.rig.actor import perform
from rlmuscle.skeleton import INDEX, SEGMENTS, Motion
from tests.rig.mannequin import build, bvh_text, degrees_between, placed, true_skeleton
from tests.rig.test_bvh import TEXT, read

ACTOR = true_skeleton(abduction=90)
ROUTINE = demo_motion(ACTOR, 30)
FEET = [INDEX["foot.L"], INDEX["foot.R"]]

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock", "error::RuntimeWarning")


def routine_clip(folder: Path, **options: Any) -> Clip:
    return read(folder, bvh_text(ACTOR, ROUTINE, **options))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"order": "XYZ", "unit": 1.0},
        {"order": "YZX", "y_up": False},
        {"all_positions": True, "unit": 39.37},
    ],
)
def test_a_clip_plays_the_same_however_it_was_saved(tmp_path: Path, options: dict[str, Any]) -> None:
    target = true_skeleton(abduction=40, elbow=40, pronation=30)
    motion, expected = retarget_motion(routine_clip(tmp_path, **options), target, 30), demo_motion(target, 30)
    assert degrees_between(motion.rotation, expected.rotation).max() < 6
    start = expected.position[0, 0] * (1, 1, 0) - target.joints[0] * (1, 1, 0)
    assert np.abs(motion.position + start - expected.position).max() < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_a_zero_pose_that_is_not_human_is_calibrated_away(tmp_path: Path, seed: int) -> None:
    axes = Rotation.from_quat(np.random.default_rng(seed).normal(size=(len(SEGMENTS), 4))).as_matrix()
    motion = retarget_motion(routine_clip(tmp_path, axes=axes), ACTOR, 30)
    errors = degrees_between(motion.rotation, ROUTINE.rotation).max(axis=0)
    assert max(error for name, error in zip(SEGMENTS, errors, strict=True) if "hand" not in name) < 8


def test_a_cartwheel_keeps_the_shoulders_in_a_human_range(data_dir: Path) -> None:
    clip = read_bvh(data_dir / "motions" / "accad_Female1_D6_CartWheel.bvh")
    turns = retarget_motion(clip, ACTOR, clip.fps).rotation @ ACTOR.orientation
    recorded = perform(clip).turns
    thorax, clavicle, arm = (turns[:, INDEX[name]] for name in ("thorax", "clavicle.R", "upper_arm.R"))
    played, captured = (
        degrees_between(thorax, clavicle),
        degrees_between(recorded["thorax"], recorded["clavicle.R"]),
    )
    assert played.max() < 45.01 < 100 < captured.max()
    np.testing.assert_allclose(played[captured < 30], captured[captured < 30], atol=0.1)
    np.testing.assert_allclose(
        degrees_between(thorax, arm), degrees_between(recorded["thorax"], recorded["upper_arm.R"]), atol=0.1
    )


@pytest.mark.parametrize("fps", [12, 24, 59.94])
def test_a_clip_keeps_its_duration(tmp_path: Path, fps: float) -> None:
    motion = retarget_motion(routine_clip(tmp_path), ACTOR, fps)
    assert 0 <= 6.5 - (motion.frames - 1) / fps < 1 / fps
    assert motion.position[:, 0, 2].argmin() / fps == pytest.approx(1.55, abs=0.12)


def test_a_single_pose_is_a_clip(tmp_path: Path) -> None:
    clip = read(tmp_path, bvh_text(ACTOR, Motion.at_rest(ACTOR, 1, 30)))
    np.testing.assert_allclose(retarget_motion(clip, ACTOR, 24).position, ACTOR.joints[None], atol=0.005)


@pytest.mark.parametrize(
    "features", [("twist_chain", "fingers"), ("no_clavicle", "no_neck", "no_lumbar", "no_toes")]
)
def test_feet_stay_planted_on_the_characters_own_floor(tmp_path: Path, features: tuple[str, ...]) -> None:
    facing = Rotation.from_euler("z", 70, degrees=True).as_matrix()
    character = placed(build(true_skeleton(shin=0.75), *features), facing, 0.8, np.array([3, 1, 2])).character
    rig = map_rig(character)
    animation = retarget(routine_clip(tmp_path), character, rig, 24)
    moved = animation.transforms[:, character.skin.bones[:, 0]]
    heights = np.einsum("fvj,vj->fv", moved[:, :, 2, :3], character.skin.vertices) + moved[:, :, 2, 3]
    assert np.abs(heights.min(axis=1) - 2).max() < 0.012
    squat = sample_motion(rig, animation).position[:60, FEET].mean(axis=1)
    assert np.ptp(squat, axis=0).max() < 0.012


def test_a_clip_of_something_else_is_refused(tmp_path: Path) -> None:
    with pytest.raises(InputError, match=r"motion clip.*not a humanoid"):
        retarget_motion(read(tmp_path, TEXT), ACTOR, 24)


@pytest.mark.parametrize("pattern", ["cmu_16_32", "accad_Female1_B03*", "accad_Male1_B10*"])
def test_recorded_walks_go_forward_upright_on_flat_feet(data_dir: Path, pattern: str) -> None:
    motion = retarget_motion(read_bvh(next((data_dir / "motions").glob(f"{pattern}.bvh"))), ACTOR, 30)
    turns = motion.rotation @ ACTOR.orientation
    velocity = np.gradient(motion.position, axis=0) * 30
    assert 0.8 < np.median(np.einsum("fi,fi->f", velocity[:, 0], -turns[:, 0, :, 1])) < 1.8
    assert turns[:, [INDEX["pelvis"], INDEX["thorax"]], 2, 2].min() > np.cos(np.radians(20))
    knee = turns[:, INDEX["thigh.L"]].transpose(0, 2, 1) @ turns[:, INDEX["shin.L"]]
    bend = Rotation.from_matrix(knee).as_rotvec(degrees=True)
    assert bend[:, 0].max() > 50
    assert np.abs(bend[:, 1:]).max() < 15
    planted = np.linalg.norm(velocity[:, FEET], axis=-1) < 0.1
    assert np.median(turns[:, FEET, 2, 2][planted]) > np.cos(np.radians(3))
    assert np.median(motion.position[:, FEET, 2][planted]) == pytest.approx(0.08, abs=0.01)


def test_a_walk_on_the_spot_has_the_poses_of_the_walk_that_travels(data_dir: Path) -> None:
    clip = read_bvh(data_dir / "motions" / "cmu_16_32.bvh")
    translation = clip.translation.copy()
    translation[:, 0, [0, 2]] = 0
    travelling, staying = (
        retarget_motion(c, ACTOR, 30) for c in (clip, replace(clip, translation=translation))
    )
    assert np.abs(travelling.position - staying.position)[..., 2].max() < 0.025
    assert np.ptp(staying.position[:, 0, :2], axis=0).max() < 0.15


def test_a_swimmer_lies_face_down_clear_of_the_floor(data_dir: Path) -> None:
    motion = retarget_motion(read_bvh(data_dir / "motions" / "keyed_swim_forward.bvh"), ACTOR, 24)
    assert motion.rotation[:, INDEX["pelvis"], 2, 1].min() > 0.8
    assert motion.position[..., 2].min() > 0.2
