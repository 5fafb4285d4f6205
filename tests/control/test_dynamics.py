import mujoco
import numpy as np

from benchmarks.control.curl import curl
from rlmuscle.body import Body
from rlmuscle.control.axes import AXIS_NAMES, DRIVEN, GUIDED
from rlmuscle.control.dynamics import MuscleBodies
from rlmuscle.control.feedback import fixed_feedback
from rlmuscle.control.muscles import LineMuscles
from rlmuscle.control.rigid import STEP, differences
from rlmuscle.control.task import prepare_task
from rlmuscle.skeleton import Conditions

ELBOW = AXIS_NAMES.index("forearm.R:x")


def test_the_reported_torques_are_what_moves_the_body(body: Body, muscles: LineMuscles) -> None:
    task = prepare_task(muscles, curl(body), Conditions.carrying({"hand.R": 8.0}))
    bodies = MuscleBodies([task], [slice(None)], np.array([0.5]))
    path, outcomes = [bodies.qpos[0].copy()], []
    for _ in range(60):
        outcomes.append(bodies.step(fixed_feedback(bodies.senses)))
        path.append(bodies.qpos[0].copy())

    velocity = differences(task.model, np.array(path[:-1]), np.array(path[1:])) / STEP
    data = mujoco.MjData(task.model)
    for step in range(1, 60):
        data.qpos, data.qvel, data.qacc = (
            path[step],
            velocity[step - 1],
            (velocity[step] - velocity[step - 1]) / STEP,
        )
        mujoco.mj_inverse(task.model, data)
        applied = (
            outcomes[step].muscle_torque[0] + outcomes[step].reserve[0] + task.reference.support[step, DRIVEN]
        )
        np.testing.assert_allclose(data.qfrc_inverse[DRIVEN], applied, atol=1e-3)
    assert abs(outcomes[-1].reserve[0, ELBOW]) < 0.05 * abs(outcomes[-1].muscle_torque[0, ELBOW])
    drift = differences(task.model, np.array(path), task.reference.qpos[:61])
    assert np.abs(drift[:, GUIDED]).max() < 1e-3


def test_a_relaxed_arm_drops_its_load(body: Body, muscles: LineMuscles) -> None:
    task = prepare_task(muscles, curl(body), Conditions.carrying({"hand.R": 8.0}))
    bodies = MuscleBodies([task, task], [slice(60, 120)] * 2, np.zeros(2))
    for _ in range(30):
        request = fixed_feedback(bodies.senses)
        request.torque[1, ELBOW] = 0.0
        bodies.step(request)
    working, relaxed = np.degrees(np.abs(bodies.senses.error[:, ELBOW]))
    assert working < 1.0
    assert relaxed > 20.0
