import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.control.trial import turned
from rlmuscle.control.axes import AXES, AXIS_NAMES, JOINTS
from rlmuscle.control.elastic import ligament_torque, tendon_stretch


def test_ligaments_only_ever_bear_part_of_the_torque() -> None:
    poses = Rotation.random(200 * len(JOINTS), 0).as_quat().reshape(200, -1, 4)
    needed = np.random.default_rng(0).normal(0.0, 60.0, (200, len(AXES)))
    share = ligament_torque(poses, needed, 1.0) / needed
    assert share.min() == 0.0
    assert 0.9 < share.max() <= 1.0


def test_a_straight_knee_locks_and_a_bent_one_does_not() -> None:
    knee = AXIS_NAMES.index("shin.L:x")
    straight, bent = ligament_torque(
        turned("shin.L:x", np.array([-5, 30])), np.full((2, len(AXES)), 15.0), 1.0
    )
    assert straight[knee] > 14.0
    assert bent[knee] < 0.01


def test_the_achilles_stretches_on_the_side_that_pushes() -> None:
    torque = np.zeros((1, len(AXES)))
    torque[0, [AXIS_NAMES.index("foot.L:x"), AXIS_NAMES.index("foot.R:x")]] = 120.0, -20.0
    pushing, other, shin = tendon_stretch(["soleus.L", "soleus.R", "tibialis_anterior.L"], torque)[0]
    assert 0.01 < pushing < 0.02
    assert other == shin == 0.0
