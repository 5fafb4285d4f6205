"""The flesh of the whole reference figure."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks import fibres
from benchmarks.workload import squat
from rlmuscle.anatomy.lattices import cell_counts
from rlmuscle.compute.devices import CPU
from rlmuscle.flesh import Deformation, stage
from rlmuscle.look import Look
from rlmuscle.settings import QUALITY_TETS
from rlmuscle.skeleton import INDEX, Motion


@pytest.fixture(scope="module")
def workload():
    return squat(seed=0)


@pytest.fixture(scope="module")
def body(workload):
    return workload[0]


@pytest.fixture(scope="module")
def deform(workload):
    """Skin and muscles through a motion, for activations that broadcast to (frames, muscles)."""
    body, _, activations = workload
    bones = stage.bone_fields(
        body.bones, stage.VOXEL * body.height, np.ones(len(body.figure.skeleton.joints))
    )

    def run(motion, values, **options):
        values = np.broadcast_to(values, (motion.frames, len(body.muscles)))
        held = replace(activations, values=values, lengthening=0 * values, velocity=0 * values)
        with mock.patch.object(stage, "bone_fields", return_value=bones):  # the slowest step, and the same
            deformation = Deformation(body, motion, held, tets=QUALITY_TETS["draft"], device=CPU, **options)
        chunks = list(deformation.chunks())
        return (
            np.vstack([c.skin for c in chunks]),
            np.vstack([c.muscles for c in chunks]),
            deformation,
            chunks,
        )

    return run


@pytest.fixture(scope="module")
def squatting(workload, deform):
    return deform(workload[1], workload[2].values)


def clip(motion, frames):
    return Motion(motion.fps, motion.position[frames], motion.rotation[frames])


@pytest.mark.parametrize("quality", QUALITY_TETS)
def test_each_quality_has_its_number_of_tets(body, quality):
    tets = 6 * cell_counts(body.muscles, QUALITY_TETS[quality]).prod(1).sum()
    assert 1 <= tets / QUALITY_TETS[quality] < 1.03


def test_standing_body_does_not_move(body, deform):
    skin, muscles, deformation, _ = deform(Motion.at_rest(body.figure.skeleton, 12, 24), 0.0)
    assert np.abs(skin).max() < 1e-4
    assert np.percentile(np.abs(muscles - deformation.surface.vertices), 99) < 1e-4


def test_squat_keeps_every_muscles_volume_and_its_tets_upright(squatting):
    _, _, deformation, chunks = squatting
    assert max(chunk.volume_error_max for chunk in chunks) < 0.05
    assert max(chunk.inverted_tets_max for chunk in chunks) < 0.001 * deformation.tets


def test_resumed_flesh_is_the_same_to_the_bit(squatting):
    _, _, deformation, chunks = squatting
    (resumed,) = deformation.chunks(after=chunks[-2])
    assert np.array_equal(resumed.muscles, chunks[-1].muscles)
    assert np.array_equal(resumed.skin, chunks[-1].skin)


def test_one_thighs_effort_moves_that_thighs_skin_alone(body, deform):
    vasti = [
        0.5 * (muscle.name.startswith("vastus") and muscle.name.endswith(".L")) for muscle in body.muscles
    ]
    moved = np.linalg.norm(deform(Motion.at_rest(body.figure.skeleton, 1, 24), vasti)[0][0], axis=1)
    weights = body.figure.weights
    assert moved[weights[:, INDEX["thigh.L"]] > 0.9].max() > 0.004
    assert moved[weights[:, INDEX["thigh.R"]] > 0.9].max() < 1e-4


def test_face_fingers_and_toes_never_move(body, squatting):
    ends = [INDEX[name] for name in ("head", "hand.L", "hand.R", "toes.L", "toes.R")]
    assert not squatting[0][:, body.figure.weights[:, ends].sum(1) > 0.5].any()


def test_symmetric_effort_gives_symmetric_muscles(body, deform):
    _, muscles, deformation, _ = deform(Motion.at_rest(body.figure.skeleton, 1, 24), 0.6)
    sides = np.array([name[-1] for name in deformation.surface.names])[deformation.surface.muscle]
    solved = deformation.surface.tendon < 1
    left, right = (muscles[0, solved & (sides == side)] for side in "LR")
    assert np.percentile(np.linalg.norm(left * (-1, 1, 1) - right, axis=1), 99) < 0.001


def test_flesh_is_the_same_facing_any_way_far_from_the_origin(workload, deform):
    motion = clip(workload[1], slice(20, 28))
    turn = Rotation.from_euler("z", 180, degrees=True).as_matrix()
    elsewhere = Motion(motion.fps, np.add(motion.position @ turn.T, (900, -500, 20)), turn @ motion.rotation)
    assert np.percentile(np.abs(deform(motion, 0.3)[0] - deform(elsewhere, 0.3)[0]), 99) < 2e-4


def test_fat_lags_when_the_body_is_jolted_unless_jiggle_is_off(body, deform):
    motion = Motion.at_rest(body.figure.skeleton, 18, 24)
    motion.position[3:, :, 2] += 0.08 * np.arange(1, 16)[:, None]
    sag, none = (deform(motion, 0.0, look=Look(jiggle=jiggle))[0][..., 2].mean(1) for jiggle in (1.0, 0.0))
    assert sag[2:4].min() < -5e-4
    assert abs(sag[-1]) < 0.1 * abs(sag.min())
    assert np.abs(none).max() < 0.02 * abs(sag.min())


def test_impossible_poses_do_no_lasting_harm(body, deform):
    motion, joints = Motion.at_rest(body.figure.skeleton, 30, 24), body.figure.skeleton.joints
    wild = Rotation.random(6 * len(joints), 1).as_matrix().reshape(6, -1, 3, 3)
    motion.rotation[:6] = wild
    for child, parent in enumerate(body.figure.skeleton.parents[1:], 1):
        motion.position[:6, child] = motion.position[:6, parent] + wild[:, parent] @ (
            joints[child] - joints[parent]
        )
    skin, muscles, _, _ = deform(motion, 0.2 * (np.arange(30) < 6)[:, None])
    assert np.isfinite(muscles).all()
    assert np.abs(skin).max() < 0.15
    assert np.percentile(np.abs(skin[-1]), 99) < 0.001


@pytest.mark.parametrize("muscle", ["biceps", "soleus"])
def test_muscle_follows_the_line_muscles_force_length_curve(muscle):
    assert fibres.error(fibres.tissues()[muscle]) < 0.1


def test_cycle_ends_as_it_begins(workload, deform):
    bobbing = clip(workload[1], np.r_[20:28, 28:19:-1])
    skin = deform(bobbing, 0.3)[0]
    assert np.abs(skin[1] - skin[0]).max() > 0.001
    assert np.percentile(np.abs(skin[-1] - skin[0]), 99) < 5e-4  # what a bake may be off by
