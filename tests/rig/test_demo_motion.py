"""The procedural routine, on bodies of different proportions and facing."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rlmuscle.demo_motion import centre_of_mass, demo_motion
from rlmuscle.rig.posing import moved_tips
from rlmuscle.skeleton import INDEX
from tests.rig.mannequin import build, degrees_between, placed, true_skeleton


@pytest.mark.parametrize(("shin", "facing", "scale"), [(1.0, 0, 1.0), (0.8, 100, 0.6), (1.2, 180, 1.3)])
def test_routine_squats_rises_on_its_toes_and_flexes_in_balance(
    shin: float, facing: float, scale: float
) -> None:
    turn = Rotation.from_euler("z", facing, degrees=True).as_matrix()
    skeleton = placed(build(true_skeleton(elbow=30, shin=shin)), turn, scale, np.array([2, 1, 0])).skeleton
    motion = demo_motion(skeleton)
    turns = motion.rotation @ skeleton.orientation
    ankle, ball = (motion.position[:, INDEX[name]] for name in ("foot.L", "toes.L"))

    assert np.ptp(ball, axis=0).max() < 1e-6
    assert ball[0, 2] == pytest.approx(0.02 * scale)
    assert np.ptp(ankle[:, 2]) > 0.05 * scale
    assert degrees_between(turns[:, INDEX["thigh.R"]], turns[:, INDEX["shin.R"]]).max() > 105
    assert degrees_between(turns[:, INDEX["upper_arm.R"]], turns[:, INDEX["forearm.R"]]).max() > 115
    assert degrees_between(turns[1:], turns[:-1]).max() < 18

    forward = -turn[:, 1]
    weight = centre_of_mass(skeleton, motion) @ forward
    heels_up = ankle[:, 2] > ankle[0, 2] + 0.02 * scale
    assert (weight > ankle[0] @ forward).all()
    assert (weight < moved_tips(skeleton, motion)[0, INDEX["toes.L"]] @ forward).all()
    assert np.abs(weight - ball @ forward)[heels_up].max() < 0.01 * scale
