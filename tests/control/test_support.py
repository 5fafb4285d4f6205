from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.control import clip_on, measured_walk, posed
from rlmuscle.body import Body
from rlmuscle.control.axes import AXIS_NAMES
from rlmuscle.control.muscles import LineMuscles
from rlmuscle.control.rigid import GRAVITY
from rlmuscle.control.support import FRICTION
from rlmuscle.control.task import prepare_task
from rlmuscle.skeleton import Conditions, Motion


def test_a_standing_body_rests_evenly_on_its_feet(body: Body, muscles: LineMuscles) -> None:
    task = prepare_task(muscles, Motion.at_rest(body.figure.skeleton, 3, 24), Conditions())
    assert task.model.body_mass.sum() == pytest.approx(body.mass)
    np.testing.assert_allclose(task.support.foot_load, 0.5, atol=0.01)


def test_a_held_weight_adds_its_moment_at_the_elbow(body: Body, muscles: LineMuscles) -> None:
    skeleton = body.figure.skeleton
    level = posed(
        skeleton, 24, skeleton.joints[:1], {"forearm.R": Rotation.from_euler("x", -90, degrees=True)}
    )
    free, laden = (
        prepare_task(muscles, level, Conditions.carrying({"hand.R": mass})).net_torque[0] for mass in (0, 10)
    )
    lever = (free - laden)[AXIS_NAMES.index("forearm.R:x")] / (10 * GRAVITY)
    assert 0.16 < lever / body.height < 0.21  # from the elbow to the grip


def test_nothing_supports_a_body_in_flight(body: Body, muscles: LineMuscles) -> None:
    rest, times = Motion.at_rest(body.figure.skeleton, 25, 24), np.arange(25) / 24
    rise = np.outer(5 * times - GRAVITY / 2 * times**2, [0, 0, 1])
    task = prepare_task(muscles, Motion(24, rest.position + rise[:, None], rest.rotation), Conditions())
    assert task.support.foot_load.max() < 0.03
    assert np.abs(task.net_torque).max() < 2.0


def test_a_seat_carries_a_sitting_body(body: Body, muscles: LineMuscles) -> None:
    bends = {"thigh": -90, "shin": 80}
    turns = {
        f"{name}.{side}": Rotation.from_euler("x", bends[name], degrees=True)
        for name in bends
        for side in "LR"
    }
    task = prepare_task(
        muscles, posed(body.figure.skeleton, 24, np.array([[0, 0, 0.5]]), turns), Conditions()
    )
    assert task.support.contact_force[0, :, 2].sum() == pytest.approx(body.mass * GRAVITY, rel=0.02)
    assert task.support.foot_load[0].sum() < 0.35


def test_walking_in_place_above_the_floor_loads_the_feet_alike(
    body: Body, muscles: LineMuscles, data_dir: Path
) -> None:
    walk = clip_on(body, data_dir / "motions" / "cmu_16_21.bvh")
    drift = np.linspace(walk.position[0, 0], walk.position[-1, 0], walk.frames) * [1, 1, 0] - [0, 0, 0.02]
    travelling = prepare_task(muscles, walk, Conditions())
    in_place = prepare_task(
        muscles, Motion(walk.fps, walk.position - drift[:, None], walk.rotation), Conditions()
    )
    assert np.abs(travelling.support.foot_load - in_place.support.foot_load).mean() < 0.02
    assert in_place.gaits[0].walking.mean() > 0.9
    force = travelling.support.contact_force
    assert (np.linalg.norm(force[..., :2], axis=-1) <= FRICTION * force[..., 2] + 1e-6).all()


@pytest.mark.parametrize(("clip", "in_water"), [("keyed_swim_forward", True), ("keyed_pushup", False)])
def test_a_prone_body_swims_unless_it_is_propped_up(
    body: Body, muscles: LineMuscles, data_dir: Path, clip: str, in_water: bool
) -> None:
    support = prepare_task(muscles, clip_on(body, data_dir / "motions" / f"{clip}.bvh"), Conditions()).support
    assert support.in_water == in_water
    carried = support.contact_force[..., 2].sum(axis=1).mean() / (body.mass * GRAVITY)
    assert carried == pytest.approx(0.0 if in_water else 1.0, abs=0.05)
    assert support.foot_load.sum(axis=1).mean() < 0.45


@pytest.mark.usefixtures("data_dir")
def test_loads_from_motion_alone_match_a_force_plate(body: Body) -> None:
    for name, (ours, theirs) in measured_walk(body)[1].items():
        assert np.corrcoef(ours, theirs)[0, 1] > 0.85, name
        assert np.abs(ours).max() == pytest.approx(np.abs(theirs).max(), rel=0.25), name
