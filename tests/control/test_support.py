from pathlib import Path

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from benchmarks.characters import clip_on
from benchmarks.control.measured import measured_walk
from benchmarks.control.trial import posed
from rlmuscle.body import Body
from rlmuscle.character import Item
from rlmuscle.control import find_activations
from rlmuscle.control.axes import AXIS_NAMES
from rlmuscle.control.muscles import LineMuscles
from rlmuscle.control.rigid import GRAVITY
from rlmuscle.control.support import FRICTION
from rlmuscle.control.task import prepare_task
from rlmuscle.skeleton import INDEX, Conditions, Motion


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
        assert np.corrcoef(ours, theirs)[0, 1] > 0.9, name
        assert np.abs(ours).max() == pytest.approx(np.abs(theirs).max(), rel=0.2), name


def box(middle: np.ndarray, sides: tuple[float, float, float]) -> Item:
    mesh = trimesh.creation.box(sides)
    return Item("box", mesh.vertices + middle, mesh.faces, np.eye(4)[None])


def pull_up(body: Body) -> Motion:
    """From a dead hang to bent arms and back, with the wrists fixed 2.4 m up."""
    rise = np.sin(np.linspace(0.0, np.pi, 49)) ** 2
    bends = {"upper_arm": -165 + 105 * rise, "forearm": -15 - 105 * rise}
    turns = {
        f"{name}.{side}": Rotation.from_rotvec(np.outer(bend, [1, 0, 0]), degrees=True)
        for name, bend in bends.items()
        for side in "LR"
    }
    free = posed(body.figure.skeleton, 24, np.zeros((len(rise), 3)), turns)
    wrists = free.position[:, [INDEX["hand.L"], INDEX["hand.R"]]].mean(axis=1, keepdims=True)
    return Motion(24, free.position - wrists + [0, 0, 2.4], free.rotation)


def test_a_pull_up_is_seen_to_hang_and_works_the_back(body: Body) -> None:
    lats = [muscle.name.startswith("latissimus") for muscle in body.muscles]
    hung, stood = (
        find_activations(body, pull_up(body), 0.5, conditions=Conditions(support=kind))
        for kind in ("auto", "ground")
    )
    assert "hanging" in hung.warnings[-1]
    assert hung.values[:, lats].mean() > stood.values[:, lats].mean() + 0.15
    assert hung.pelvis_residual < 0.1


def test_a_still_body_hangs_from_a_chosen_bar_or_when_told_to(body: Body, muscles: LineMuscles) -> None:
    motion = pull_up(body)
    still = Motion(24, motion.position[:1], motion.rotation[:1])
    bar = box(np.array([0, 0, 2.48]), (1.5, 0.03, 0.03))
    assert prepare_task(muscles, still, Conditions()).support.foot_load[0].sum() > 0.9
    for conditions in (Conditions(support="hanging"), Conditions(supports=(bar,))):
        support = prepare_task(muscles, still, conditions).support
        assert support.foot_load.max() < 0.01
        assert support.contact_force[0, :, 2].sum() == pytest.approx(body.mass * GRAVITY, rel=0.03)


def test_a_chosen_step_bears_a_raised_foot(body: Body, muscles: LineMuscles) -> None:
    bends = {"thigh.L": -60, "shin.L": 60, "thigh.R": 12, "foot.R": -12}
    turns = {name: Rotation.from_euler("x", bend, degrees=True) for name, bend in bends.items()}
    skeleton = body.figure.skeleton
    motion = posed(skeleton, 24, skeleton.joints[:1], turns)
    sole = motion.position[0, INDEX["foot.L"]] - [0, 0, skeleton.joints[INDEX["foot.L"], 2]]
    step = box(sole - [0, 0.05, 0.1], (0.2, 0.3, 0.2))
    without, with_step = (
        prepare_task(muscles, motion, Conditions(supports=items)).support.foot_load[0]
        for items in ((), (step,))
    )
    assert without[0] < 0.01
    assert 0.2 < with_step[0] < 0.8
    assert with_step.sum() == pytest.approx(1.0, abs=0.03)


def test_water_takes_the_weight_off_an_upright_body(body: Body, muscles: LineMuscles) -> None:
    task = prepare_task(muscles, Motion.at_rest(body.figure.skeleton, 3, 24), Conditions(support="water"))
    assert np.abs(task.net_torque).max() < 0.01
