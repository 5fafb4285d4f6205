"""The demo's lifts."""

import numpy as np

from rlmuscle.demo_motion import demo_motion
from rlmuscle.rig.lifts import dumbbell_curl, overhead_squat
from rlmuscle.rig.posing import moved_tips
from rlmuscle.skeleton import INDEX, Motion
from tests.rig.mannequin import degrees_between, true_skeleton


def test_the_bar_stays_overhead_and_over_the_feet_in_a_squat() -> None:
    skeleton = true_skeleton()
    routine = demo_motion(skeleton)
    motion = overhead_squat(skeleton, Motion(24, routine.position[:64], routine.rotation[:64]))
    tips, joints = moved_tips(skeleton, motion), motion.position
    bar = tips[:, [INDEX["hand.L"], INDEX["hand.R"]]].mean(axis=1)
    assert np.ptp(bar[:, 2]) > 0.3
    assert (bar[:, 2] > tips[:, INDEX["head"], 2] + 0.1).all()
    assert ((joints[:, INDEX["toes.L"], 1] < bar[:, 1]) & (bar[:, 1] < joints[:, INDEX["foot.L"], 1])).all()


def test_the_curl_bends_the_elbows_and_loops() -> None:
    skeleton = true_skeleton()
    motion = dumbbell_curl(skeleton, demo_motion(skeleton))
    turns = motion.rotation @ skeleton.orientation
    assert np.ptp(degrees_between(turns[:, INDEX["upper_arm.R"]], turns[:, INDEX["forearm.R"]])) > 110
    np.testing.assert_allclose(motion.position[0], motion.position[-1], atol=1e-9)
