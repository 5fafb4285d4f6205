from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.characters import clip_on
from benchmarks.control.curl import curl
from benchmarks.control.tracking import VASTI
from benchmarks.control.trial import posed
from rlmuscle.body import Body
from rlmuscle.control import find_activations, given_activations
from rlmuscle.control.elastic import CALF
from rlmuscle.errors import InputError
from rlmuscle.results import Activations
from rlmuscle.skeleton import INDEX, SEGMENTS, Burden, Conditions, Motion


def level(body: Body, result: Activations, *starts: str) -> np.ndarray:
    return result.values[:, [muscle.name.startswith(starts) for muscle in body.muscles]].mean(axis=1)


def frames_of(motion: Motion, frames: slice | np.ndarray) -> Motion:
    return Motion(motion.fps, motion.position[frames], motion.rotation[frames])


@pytest.fixture(scope="module")
def squat(body: Body) -> Motion:
    """Stand for a second, sink and rise in two with the feet planted, and stand again for half of one."""
    skeleton = body.figure.skeleton
    depth = np.sin(np.pi * np.clip((np.arange(85) - 24) / 48, 0, 1)) ** 2
    bends = {"pelvis": 30, "lumbar": 15} | {
        f"{name}.{side}": bend
        for name, bend in {"thigh": -120, "shin": 120, "foot": -30, "upper_arm": -100}.items()
        for side in "LR"
    }
    turns = {
        name: Rotation.from_rotvec(np.outer(depth, [bend, 0, 0]), degrees=True)
        for name, bend in bends.items()
    }
    hanging = posed(skeleton, 24, np.zeros((len(depth), 3)), turns)
    ankle = hanging.position[:, INDEX["foot.L"]] * [0, 1, 1]
    return Motion(24, hanging.position - ankle[:, None], hanging.rotation)


@pytest.fixture(scope="module")
def squatting(body: Body, squat: Motion) -> Activations:
    return find_activations(body, squat, 0.5)


def test_muscles_lift_the_body_out_of_a_squat(body: Body, squatting: Activations) -> None:
    for names in (VASTI, ("gluteus_maximus",)):
        assert level(body, squatting, *names)[50:58].mean() > 0.25
        assert level(body, squatting, *names)[:20].max() < 0.1
    assert squatting.tracking_error_deg < 1.0
    assert squatting.reserve_share < 0.05
    assert squatting.pelvis_residual < 0.05
    assert squatting.warnings == ()


def test_weaker_muscles_work_harder_until_reserves_must_help(
    body: Body, squat: Motion, squatting: Activations
) -> None:
    weak = find_activations(replace(body, strength=0.5), squat, 0.5)
    assert level(body, weak, *VASTI).mean() > 1.4 * level(body, squatting, *VASTI).mean()
    feeble = find_activations(replace(body, strength=0.15), squat, 0.5)
    assert feeble.reserve_share > 3 * squatting.reserve_share
    assert "shin.L" in feeble.warnings[0]


def test_activations_are_smooth_from_the_first_frame(squatting: Activations) -> None:
    assert np.ptp(squatting.values[:12], axis=0).max() < 0.02
    assert np.percentile(np.abs(np.diff(squatting.values, 2, axis=0)), 99) < 0.05


def test_left_and_right_work_alike_in_a_symmetric_motion(body: Body, squatting: Activations) -> None:
    names = [muscle.name for muscle in body.muscles]
    twins = [names.index(name[:-1] + {"L": "R", "R": "L"}[name[-1]]) for name in names]
    assert np.abs(squatting.values - squatting.values[:, twins]).max() < 0.03


def test_the_result_is_repeatable_and_the_same_in_any_place(
    body: Body, squat: Motion, squatting: Activations
) -> None:
    shares: list[float] = []
    np.testing.assert_array_equal(find_activations(body, squat, 0.5, shares.append).values, squatting.values)
    assert shares == sorted(shares)
    assert shares[-1] == 1.0
    turn = Rotation.from_euler("z", 131, degrees=True).as_matrix()
    moved = Motion(squat.fps, squat.position @ turn.T + [40, -7, 3], turn @ squat.rotation)
    assert np.abs(find_activations(body, moved, 0.5).values - squatting.values).max() < 0.03


@pytest.mark.parametrize(("frames", "fps"), [(1, 24), (2, 1), (3, 240), (9, 29.97)])
def test_the_rest_pose_has_no_lengthening(body: Body, frames: int, fps: float) -> None:
    result = find_activations(body, Motion.at_rest(body.figure.skeleton, frames, fps), 0.5)
    assert (
        result.values.shape
        == result.lengthening.shape
        == result.velocity.shape
        == (frames, len(body.muscles))
    )
    assert np.abs(result.lengthening).max() < 1e-7
    assert np.abs(result.velocity).max() < 1e-4
    assert 0.0 < result.values.mean() < 0.04


def test_the_biceps_answers_to_load_and_the_triceps_does_not(body: Body) -> None:
    results = [
        find_activations(
            body, curl(body), 0.5, conditions=Conditions.carrying({"hand.L": mass, "hand.R": mass})
        )
        for mass in (0, 5, 10, 20)
    ]
    assert np.diff([level(body, result, "biceps_brachii").mean() for result in results]).min() > 0.05
    assert max(level(body, result, "triceps_brachii").mean() for result in results) < 0.1
    assert np.abs(results[1].values[0] - results[1].values[-1]).max() < 0.02  # the curl is a loop


def test_a_load_acts_only_on_its_frames_and_through_its_lever(body: Body) -> None:
    skeleton = body.figure.skeleton
    elbow = {"forearm.R": Rotation.from_euler("x", -90, degrees=True)}
    held = posed(skeleton, 24, np.tile(skeleton.joints[0], (36, 1)), elbow)

    def biceps(*burdens: Burden) -> np.ndarray:
        result = find_activations(body, held, 0.5, conditions=Conditions(burdens))
        assert result.tracking_error_deg < 1.0
        return level(body, result, "biceps_brachii_long.R")

    keyed = biceps(Burden("hand.R", 8.0 * (np.arange(36) >= 14)))
    assert keyed[:8] == pytest.approx(biceps()[:8], abs=0.02)
    assert keyed[-1] == pytest.approx(biceps(Burden("hand.R", np.array([8.0])))[-1], abs=0.02)
    at_elbow = skeleton.joints[[INDEX["forearm.R"]]]
    assert biceps(Burden("forearm.R", np.array([8.0]), at_elbow))[-1] < 0.4 * keyed[-1]


def test_a_fist_works_the_finger_flexors_and_the_wrist_extensors_answer(body: Body) -> None:
    fist = np.zeros((24, 2, 2))
    fist[10:, 1] = np.radians([240, 100])
    still = Motion.at_rest(body.figure.skeleton, 24, 24)
    result = find_activations(body, still, 0.5, conditions=Conditions(curl=fist))
    for name in ("flexor_digitorum_profundus", "flexor_pollicis_longus"):
        assert level(body, result, f"{name}.R")[-1] > 0.25
        assert max(level(body, result, f"{name}.R")[0], level(body, result, f"{name}.L")[-1]) < 0.05
    extensors = level(body, result, "extensor_carpi_radialis_brevis.R", "extensor_carpi_ulnaris.R")
    assert extensors[-1] > extensors[0] + 0.05
    assert result.tracking_error_deg < 0.5


def test_a_grip_tightens_with_its_load(body: Body) -> None:
    still = Motion.at_rest(body.figure.skeleton, 3, 24)
    result = find_activations(body, still, 0.5, conditions=Conditions.carrying({"hand.L": 5, "hand.R": 25}))
    light, heavy = (level(body, result, f"flexor_digitorum_profundus.{side}")[-1] for side in "LR")
    assert 0.05 < light < 0.2
    assert heavy > 3 * light


def test_given_activations_get_the_same_lines(body: Body, squat: Motion, squatting: Activations) -> None:
    given = given_activations(body, squat, squatting.values)
    np.testing.assert_array_equal(given.lengthening, squatting.lengthening)
    rigid = [not muscle.name.startswith(CALF) for muscle in body.muscles]
    np.testing.assert_allclose(given.velocity[:, rigid], squatting.velocity[:, rigid], atol=1e-3)


def test_a_snap_is_carried_by_reserves_and_named(body: Body) -> None:
    kick = Rotation.from_rotvec(np.outer(np.arange(40) >= 20, [-130, 0, 0]), degrees=True)
    skeleton = body.figure.skeleton
    result = find_activations(
        body, posed(skeleton, 24, np.tile(skeleton.joints[0], (40, 1)), {"thigh.R": kick}), 0.5
    )
    assert "thigh.R at 1" in result.warnings[0]
    assert result.reserve_share > 0.15


def test_noise_for_a_motion_still_gives_activations(body: Body) -> None:
    shape = (12, len(SEGMENTS), 3)
    rotation = Rotation.random(shape[0] * shape[1], 0).as_matrix().reshape(*shape, 3)
    result = find_activations(body, Motion(24, np.random.default_rng(0).normal(size=shape), rotation), 1.0)
    assert 0.0 <= result.values.min() <= result.values.max() <= 1.0
    assert np.isfinite(result.lengthening).all()
    assert result.warnings


def test_stepped_keys_do_not_flicker(body: Body, squat: Motion, squatting: Activations) -> None:
    stepped = find_activations(body, frames_of(squat, np.arange(squat.frames) // 3 * 3), 0.5)
    flicker, of_smooth = (np.abs(np.diff(one.values, 2, axis=0)).mean() for one in (stepped, squatting))
    assert flicker < 1.5 * of_smooth


def test_bad_input_is_refused_by_name(body: Body, squat: Motion) -> None:
    rotation = squat.rotation.copy()
    rotation[7, INDEX["shin.R"]] = np.nan
    with pytest.raises(InputError, match=r"shin\.R .* frame 7"):
        find_activations(body, Motion(24, squat.position, rotation), 0.5)
    with pytest.raises(InputError, match="no usable frames"):
        find_activations(body, frames_of(squat, slice(0)), 0.5)
    with pytest.raises(InputError, match="from 0 to 1"):
        find_activations(body, squat, 1.5)
    for loads in ({"hand.L": -1.0}, {"hand.L": 1e5}, {"hand.L": np.nan}, {"tail": 1.0}):
        with pytest.raises(InputError, match=next(iter(loads))):
            find_activations(body, squat, 0.5, conditions=Conditions.carrying(loads))


def test_calves_push_and_rest_in_an_unseen_walk(body: Body, data_dir: Path) -> None:
    result = find_activations(body, clip_on(body, data_dir / "motions" / "cmu_05_01.bvh", 24), 0.5)
    for name in ("soleus.L", "soleus.R", "gastrocnemius_medialis.L", "gastrocnemius_medialis.R"):
        assert level(body, result, name).max() > 0.3
        assert level(body, result, name).min() < 0.02
    assert result.tracking_error_deg < 2.5
    assert result.reserve_share < 0.05
