"""Skin and muscles of the reference figure in a full bend of the knee and the elbow."""

from dataclasses import replace

import igl
import numpy as np
import pytest

from benchmarks.flesh.measures import Shot, bent, driven, limb_volume
from rlmuscle.anatomy import fit_anatomy, reference_figure
from rlmuscle.look import Skinning
from rlmuscle.skeleton import INDEX

LAST = 7


@pytest.fixture(scope="module")
def body():
    whole = fit_anatomy(reference_figure())
    limbs = [
        one for one in whole.muscles if one.region in ("leg", "arm", "forearm") and one.name.endswith(".L")
    ]
    return replace(whole, muscles=tuple(limbs))


@pytest.fixture(scope="module")
def motion(body):
    return bent(body, LAST + 1, {"shin.L": 145.0, "forearm.L": -145.0})


@pytest.fixture(scope="module")
def shot(body, motion):
    return Shot.of(body, motion, driven(body, LAST + 1, 0.1), "draft")


@pytest.mark.parametrize("limb", ["thigh.L", "upper_arm.L"])
def test_limb_keeps_the_volume_that_the_rig_loses(shot, limb):
    lost = 1 - limb_volume(shot, LAST, limb, corrected=False)
    assert abs(1 - limb_volume(shot, LAST, limb)) < min(0.03, lost)


def test_calf_rests_against_the_thigh(body, shot):
    figure = body.figure
    thigh = figure.triangles[(figure.weights[figure.triangles, INDEX["thigh.L"]] > 0.8).all(1)].astype(
        np.int64
    )
    calf = figure.weights[:, INDEX["shin.L"]] > 0.95

    def deepest(corrected):
        skin = shot.skin(LAST, corrected)
        inside = skin[calf][igl.winding_number(skin, thigh, skin[calf]) > 0.6]
        return np.sqrt(igl.point_mesh_squared_distance(inside, skin, thigh)[0].max(initial=0))

    assert deepest(False) > 0.015
    assert deepest(True) < 0.4 * deepest(False)


def test_a_rig_with_other_bones_poses_the_skin_alike(body, motion, shot):
    """The rig's bones are the segments in another order."""
    order = np.random.default_rng(0).permutation(len(INDEX))
    transforms = np.tile(np.eye(4), (motion.frames, len(order), 1, 1))
    transforms[..., :3, :3] = motion.rotation
    transforms[..., :3, 3] = (
        motion.position - (motion.rotation @ body.figure.skeleton.joints[..., None])[..., 0]
    )
    weights = body.figure.weights[:, order]
    skinning = Skinning(np.tile(np.arange(len(order)), (len(weights), 1)), weights, transforms[:, order])
    rigged = Shot.of(body, motion, driven(body, LAST + 1, 0.1), "draft", skinning=skinning)
    assert np.percentile(np.linalg.norm(rigged.skin(LAST) - shot.skin(LAST), axis=1), 99) < 0.001
