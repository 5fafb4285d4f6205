"""The forces with which a body carries its burdens."""

from collections.abc import Sequence

import mujoco
import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body
from rlmuscle.control.axes import link
from rlmuscle.control.rigid import GRAVITY, STEP, to_segment
from rlmuscle.control.trajectory import eased
from rlmuscle.errors import InputError
from rlmuscle.skeleton import INDEX, SEGMENTS, Burden, check_load


def check_burdens(burdens: Sequence[Burden], body_mass: float) -> None:
    for burden in burdens:
        if burden.segment not in INDEX:
            raise InputError(
                f"No body part is called {burden.segment}. Put the load on one of: {', '.join(SEGMENTS)}."
            )
        check_load(burden.segment, burden.mass, body_mass)


def averaged(burden: Burden) -> Burden:
    """The constant burden that is most like one with some mass."""
    place = None if burden.place is None else np.average(burden.place, 0, burden.mass, keepdims=True)
    return Burden(burden.segment, burden.mass.mean(keepdims=True), place)


def carrying_force(
    body: Body, model: mujoco.MjModel, qpos: FloatArray, burdens: Sequence[Burden], fps: float
) -> FloatArray:
    """The generalised force (steps, dofs) that holds the burdens up and moves them with their segments."""
    data, steps = mujoco.MjData(model), len(qpos)
    links = [link(burden.segment) for burden in burdens]
    frames = np.empty((steps, len(links), 3, 4))
    for step, pose in enumerate(qpos):
        data.qpos = pose
        mujoco.mj_kinematics(model, data)
        frames[step] = np.dstack([data.xmat[links].reshape(-1, 3, 3), data.xpos[links]])
    places = np.ones((steps, len(links), 4, 1))
    for index, burden in enumerate(burdens):
        places[:, index, :3, 0] = (
            model.body_ipos[links[index]]
            if burden.place is None
            else to_segment(body.figure.skeleton, INDEX[burden.segment], eased(burden.place, steps, fps))
        )
    # Only the segment accelerates a mass: one that shifts from hand to hand is not thrown.
    curvature = np.pad(np.diff(frames, 2, axis=0), ((1, 1), (0, 0), (0, 0), (0, 0)), mode="edge")
    masses = np.stack([eased(burden.mass, steps, fps) for burden in burdens], axis=1)
    forces = masses[..., None] * ((curvature @ places)[..., 0] / STEP**2 + (0.0, 0.0, GRAVITY))

    generalised = np.zeros((steps, model.nv))
    for pose, row, pushes, points in zip(qpos, generalised, forces, (frames @ places)[..., 0], strict=True):
        data.qpos = pose
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        for push, point, carrier in zip(pushes, points, links, strict=True):
            mujoco.mj_applyFT(model, data, push, np.zeros(3), point, carrier, row)
    return generalised
