"""What carries the body: forces at its contacts, or else water."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import mujoco
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import nnls

from rlmuscle.arrays import BoolArray, FloatArray, IntArray
from rlmuscle.control.axes import AXIS_KINDS, DOFS, DRIVEN, ROOT_DOFS
from rlmuscle.control.contacts import Contacts
from rlmuscle.control.rigid import GRAVITY, STEP
from rlmuscle.control.trajectory import Trajectory, inverse_dynamics
from rlmuscle.rig.rotations import X, Z, about, norm, swing
from rlmuscle.skeleton import SIDES

FRICTION = 0.8
_PYRAMID = np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]) * FRICTION + [0.0, 0.0, 1.0]
_GRIP = np.array([[1.4, 0, 1], [-1.4, 0, 1], [0, 1.4, -1], [0, -1.4, -1]])  # these span every direction
WATER_DENSITY = 1000.0  # kg/m^3
SMOOTHING = 0.025  # s
LEAST_TOUCH = 2e-3

# The solver minds each of these equally. Forces are in body weights, and moments in those times heights.
FORCE_RESIDUAL = 0.02  # left on the pelvis
MOMENT_RESIDUAL = 0.014
JOINT_TORQUE = 0.15
WEAK_AXES = {"toes:x": 0.002, "foot:y": 0.01, "thigh:z": 0.02}  # instead of JOINT_TORQUE
CONTACT_FORCE = 2.0  # at a point that surely touches
ROLL_MISFIT = 0.009  # balance alone places a stride's centre of pressure poorly

# Ground forces that would ask more of a leg come from flaws in the motion, and are left to the pelvis.
HUMAN_TORQUES = {"thigh:x": 0.17, "thigh:y": 0.13, "thigh:z": 0.03, "shin:x": 0.2, "foot:x": 0.2}
EXCESS = 0.015  # the share by which to exceed one that the solver minds as much as those above

MAX_IMBALANCE = 0.06  # a body swims if a floor would leave this moment on its pelvis for half the time,
LEAST_ON_FEET = 0.25  # and put less than this on its feet


@dataclass(frozen=True)
class Support:
    force: FloatArray  # (steps, dofs), generalised, in the animator's pose
    contact_force: FloatArray  # (steps, points, 3), N
    foot_load: FloatArray  # (steps, sides), vertical, in body weights
    in_water: bool
    hangs: bool = False  # at some time, by the hands, from nothing that was chosen


def find_support(
    model: mujoco.MjModel,
    trajectory: Trajectory,
    needed: FloatArray,
    contacts: Contacts,
    height: float,
    mass: float,
    kind: str,
) -> Support:
    """The outside forces that best supply what the pelvis's rows of `needed` (steps, dofs) ask for.

    `model` is the body alone, and `mass` includes what it carries. `kind` is `Conditions.support`.
    """
    if kind == "water":
        return _afloat(model, trajectory, contacts)
    weight = GRAVITY * mass
    tolerance = _tolerances(height) * weight
    limit = np.full(DOFS, np.inf)
    limit[DRIVEN] = [HUMAN_TORQUES.get(kind, np.inf) * height * weight for kind in AXIS_KINDS]
    data = mujoco.MjData(model)
    forces = np.zeros_like(contacts.position)
    for step, pose in enumerate(trajectory.qpos):
        near = np.flatnonzero(contacts.touch[step] > LEAST_TOUCH)
        if len(near):
            jacobian = _jacobian(model, data, pose, contacts.position[step, near], contacts.link[near])
            reach = contacts.touch[step, near] * CONTACT_FORCE * weight
            rocking = contacts.off_roll[step][:, near] / (ROLL_MISFIT * weight)
            edges = force_edges(contacts.normal[step, near], contacts.gripping[step, near])
            solve = partial(share_out, edges=edges, reach=reach, rocking=rocking)
            forces[step, near] = _within_limits(solve, jacobian, needed[step], tolerance, limit)
    forces = gaussian_filter1d(forces, SMOOTHING / STEP, axis=0, mode="nearest")

    generalised = np.zeros_like(needed)
    for step, pose in enumerate(trajectory.qpos):
        loaded = np.flatnonzero(forces[step].any(axis=1))
        jacobian = _jacobian(model, data, pose, contacts.position[step, loaded], contacts.link[loaded])
        generalised[step] = np.tensordot(forces[step, loaded], jacobian)
    foot_load = forces[..., 2] @ (contacts.limb[:, None] == np.arange(len(SIDES))) / weight

    imbalance = np.linalg.norm((needed - generalised)[:, 3:ROOT_DOFS], axis=1) / (weight * height)
    swims = np.median(imbalance) > MAX_IMBALANCE and foot_load.sum(axis=1).mean() < LEAST_ON_FEET
    if kind == "auto" and swims and not contacts.gripping.any():
        return _afloat(model, trajectory, contacts)
    return Support(generalised, forces, foot_load, in_water=False, hangs=bool(contacts.hung.max() > 0.5))


def _within_limits(
    solve: Callable[[FloatArray, FloatArray], FloatArray],
    jacobian: FloatArray,
    needed: FloatArray,
    tolerance: FloatArray,
    limit: FloatArray,
) -> FloatArray:
    """Forces (points, 3), solved again while they newly ask some joint for more than its limit."""
    aim, held = needed, np.zeros(len(needed), bool)
    while True:
        scale = np.where(held, EXCESS * limit, tolerance)
        forces = solve(jacobian / scale, aim / scale)
        torque = needed - np.tensordot(forces, jacobian)
        beyond = (np.abs(torque) > limit) & ~held
        if not beyond.any():
            return forces
        aim, held = np.where(beyond, needed - np.copysign(limit, torque), aim), held | beyond


def _afloat(model: mujoco.MjModel, trajectory: Trajectory, contacts: Contacts) -> Support:
    force = inverse_dynamics(model, trajectory) - inverse_dynamics(_submerged(model), trajectory)
    return Support(force, np.zeros_like(contacts.position), np.zeros((len(force), len(SIDES))), in_water=True)


def force_edges(normal: FloatArray, gripping: BoolArray) -> FloatArray:
    """(points, 4, 3): the forces at contacts are sums of these."""
    edges = np.where(gripping[:, None, None], _GRIP, _PYRAMID)
    tilted = ~gripping & (normal[:, 2] < 1.0)
    if tilted.any():
        turn = swing(Z, normal[tilted])
        turn[norm(normal[tilted] + Z) < 1e-9] = about(X, np.pi)
        edges[tilted] = _PYRAMID @ turn.swapaxes(1, 2)
    return edges


def _submerged(model: mujoco.MjModel) -> mujoco.MjModel:
    """The model with neutral buoyancy, and MuJoCo's drag on each segment."""
    wet = copy.copy(model)
    wet.opt.gravity[:] = 0.0
    wet.opt.density = WATER_DENSITY
    return wet


def _tolerances(height: float) -> FloatArray:
    """The generalised force (dofs,) left to each degree of freedom that costs 1, over body weight."""
    tolerance = np.full(DOFS, np.inf)
    tolerance[:3] = FORCE_RESIDUAL
    tolerance[3:ROOT_DOFS] = MOMENT_RESIDUAL * height
    tolerance[DRIVEN] = [WEAK_AXES.get(kind, JOINT_TORQUE) * height for kind in AXIS_KINDS]
    return tolerance


def _jacobian(
    model: mujoco.MjModel, data: mujoco.MjData, pose: FloatArray, points: FloatArray, links: IntArray
) -> FloatArray:
    """The generalised force (points, 3, dofs) of unit forces at some points."""
    data.qpos = pose
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    jacobian = np.empty((len(points), 3, model.nv))
    for rows, point, link in zip(jacobian, points, links, strict=True):
        mujoco.mj_jac(model, data, rows, None, point, link)
    return jacobian


def share_out(
    jacobian: FloatArray, needed: FloatArray, edges: FloatArray, reach: FloatArray, rocking: FloatArray
) -> FloatArray:
    """Forces (points, 3) inside the pyramids with these edges (points, 4, 3) that minimise

    |needed - J' f|^2 + |rocking f_z|^2 + |f / reach|^2
    """
    effect = (reach[:, None, None] * (edges @ jacobian)).reshape(-1, len(needed))
    system = np.vstack([effect.T, np.repeat(rocking * reach, len(_PYRAMID), axis=1), np.eye(len(effect))])
    amounts, _ = nnls(system, np.pad(needed, (0, len(system) - len(needed))), maxiter=50 * len(effect))
    return reach[:, None] * (amounts.reshape(len(reach), 1, -1) @ edges)[:, 0]
