"""What carries the body: forces from a flat floor, or else water."""

import copy
from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.optimize import nnls

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Body
from rlmuscle.control.axes import CHAIN, DOFS, DRIVEN, ROOT_DOFS, dof
from rlmuscle.control.rigid import GRAVITY, STEP, to_segment
from rlmuscle.control.trajectory import Trajectory, inverse_dynamics
from rlmuscle.skeleton import INDEX, SIDES, sided

FRICTION = 0.8
_PYRAMID = np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]) * FRICTION + [0.0, 0.0, 1.0]
WATER_DENSITY = 1000.0  # kg/m^3

# Lengths are in body heights, speeds in body heights a second and forces in body weights.
LIFT_TOLERANCE = 0.022  # a limb this far above the lowest one is much less likely to bear weight
LIFT_LIMIT = 0.075  # and one this far above bears none
TILT_TOLERANCE = 0.03  # a point this far above the lowest of its own limb is much less likely to
SLIP_TOLERANCE = 0.3  # likewise a limb that moves over the ground
FLOOR_TOLERANCE = 0.06  # a moving body this far above the floor is in the air
FORCE_RESIDUAL = 0.02  # the solver minds each of these five equally
MOMENT_RESIDUAL = 0.02
JOINT_TORQUE = 0.15
TOE_TORQUE = 0.004
CONTACT_FORCE = 2.0
SMOOTHING = 0.025  # s
MAX_IMBALANCE = 0.06  # a body swims if a floor would leave this moment on its pelvis for half the time,
LEAST_ON_FEET = 0.25  # and put less than this on its feet


@dataclass(frozen=True)
class Support:
    force: FloatArray  # (steps, dofs), generalised, in the animator's pose
    foot_force: FloatArray  # (steps, sides, 3), N, of the ground on each foot
    in_water: bool


@dataclass(frozen=True)
class _Contacts:
    """The spheres on which the body may rest."""

    link: IntArray  # (contacts,), MuJoCo body
    centre: FloatArray  # (contacts, 3), m, in that body's frame
    radius: FloatArray  # (contacts,), m
    limb: IntArray  # (contacts,); the feet come first, in the order of SIDES


def find_support(body: Body, model: mujoco.MjModel, trajectory: Trajectory, needed: FloatArray) -> Support:
    """The outside forces that best supply what the pelvis's rows of `needed` (steps, dofs) ask for."""
    weight = GRAVITY * model.body_mass.sum()
    contacts = _contacts(body)
    points = _contact_points(model, trajectory, contacts)
    touch = _touch(points / body.height, contacts.limb)
    tolerance = _tolerances(body.height) * weight

    data = mujoco.MjData(model)
    forces = np.zeros_like(points)
    for step in range(len(points)):
        near = np.flatnonzero(touch[step] > 2e-3)
        if len(near):
            jacobian = _jacobian(model, data, trajectory.qpos[step], points[step, near], contacts.link[near])
            reach = touch[step, near] * CONTACT_FORCE * weight
            forces[step, near] = _share_out(jacobian / tolerance, needed[step] / tolerance, reach)
    forces = gaussian_filter1d(forces, SMOOTHING / STEP, axis=0, mode="nearest")

    generalised = np.zeros_like(needed)
    for step in range(len(points)):
        loaded = np.flatnonzero(forces[step, :, 2])
        jacobian = _jacobian(model, data, trajectory.qpos[step], points[step, loaded], contacts.link[loaded])
        generalised[step] = np.tensordot(forces[step, loaded], jacobian)
    foot_force = np.stack([forces[:, contacts.limb == side].sum(axis=1) for side in range(len(SIDES))], 1)

    imbalance = np.linalg.norm((needed - generalised)[:, 3:ROOT_DOFS], axis=1) / (weight * body.height)
    on_feet = foot_force[..., 2].sum(axis=1).mean() / weight
    if np.median(imbalance) > MAX_IMBALANCE and on_feet < LEAST_ON_FEET:
        return Support(needed - inverse_dynamics(_submerged(model), trajectory), 0.0 * foot_force, True)
    return Support(generalised, foot_force, False)


def _submerged(model: mujoco.MjModel) -> mujoco.MjModel:
    """The model with neutral buoyancy, and MuJoCo's drag on each segment."""
    wet = copy.copy(model)
    wet.opt.gravity[:] = 0.0
    wet.opt.density = WATER_DENSITY
    return wet


def _contacts(body: Body) -> _Contacts:
    skeleton, height = body.figure.skeleton, body.height

    def tip(name: str) -> FloatArray:
        return to_segment(skeleton, INDEX[name], skeleton.tips[INDEX[name]])

    limbs: list[list[tuple[str, FloatArray, float]]] = []
    for side in SIDES:
        foot, toes = sided("foot", side), sided("toes", side)
        ball, across = tip(foot), np.array([0.018 * height, 0.0, 0.0])
        heel = np.array([0.0, 0.025 * height, ball[2]])
        sole = [(foot, ball + across), (foot, ball - across), (foot, heel + across), (foot, heel - across)]
        sole.append((toes, tip(toes) * [0.7, 0.7, 0.0]))
        limbs.append([(name, centre, 0.012) for name, centre in sole])
    joint = np.zeros(3)
    for side in SIDES:
        hand, shin, forearm, thigh, arm = (
            sided(name, side) for name in ("hand", "shin", "forearm", "thigh", "upper_arm")
        )
        limbs.append([(hand, joint, 0.015), (hand, tip(hand), 0.012)])
        limbs.append([(shin, joint, 0.03)])
        limbs.append([(forearm, joint, 0.022)])
        limbs.append([("pelvis", to_segment(skeleton, 0, skeleton.joints[INDEX[thigh]]), 0.055)])
        limbs.append([("thorax", to_segment(skeleton, INDEX["thorax"], skeleton.joints[INDEX[arm]]), 0.05)])
    limbs.append([("head", tip("head") / 2, 0.05)])
    rows = [(1 + CHAIN.index(INDEX[n]), c, r * height, i) for i, limb in enumerate(limbs) for n, c, r in limb]
    return _Contacts(*(np.array(column) for column in zip(*rows, strict=True)))


def _contact_points(model: mujoco.MjModel, trajectory: Trajectory, contacts: _Contacts) -> FloatArray:
    """The lowest point (steps, contacts, 3) of each sphere."""
    data = mujoco.MjData(model)
    points = np.empty((len(trajectory.qpos), len(contacts.link), 3))
    for step, pose in enumerate(trajectory.qpos):
        data.qpos = pose
        mujoco.mj_kinematics(model, data)
        frames = data.xmat[contacts.link].reshape(-1, 3, 3)
        points[step] = data.xpos[contacts.link] + np.einsum("cij,cj->ci", frames, contacts.centre)
    points[..., 2] -= contacts.radius
    return points


def _touch(points: FloatArray, limb: IntArray) -> FloatArray:
    """How surely each point (steps, contacts) is on the ground, from 0 to 1.

    Heights are taken from the lowest point of the moment, so soles may hover or sink. The ground moves
    with that point, so a cycle in place stands on a treadmill.
    """
    height = points[..., 2]
    velocity = np.gradient(points, STEP, axis=0)
    steps, lowest = np.arange(len(points)), height.argmin(axis=1)
    bottom = height[steps, lowest]
    belt = median_filter(velocity[steps, lowest] * [1.0, 1.0, 0.0], size=(61, 1), mode="reflect")
    slip = np.linalg.norm(velocity - belt[:, None], axis=-1)

    starts = np.flatnonzero(np.diff(limb, prepend=-1))
    limb_height = np.minimum.reduceat(height, starts, axis=1)[:, limb]
    limb_slip = np.minimum.reduceat(slip, starts, axis=1)[:, limb]
    lift = limb_height - bottom[:, None]
    doubt = 1.5 * np.log1p((lift / LIFT_TOLERANCE) ** 2) + (lift / LIFT_LIMIT) ** 4
    doubt += 2.0 * np.log1p((limb_slip / SLIP_TOLERANCE) ** 2)
    doubt -= doubt.min(axis=1, keepdims=True)
    doubt += ((height - limb_height) / TILT_TOLERANCE) ** 2

    above_floor = np.maximum(bottom - np.percentile(bottom, 25), 0.0) / FLOOR_TOLERANCE
    moving = np.linalg.norm(velocity[steps, lowest], axis=-1) / SLIP_TOLERANCE  # a still foot is on a step
    return np.exp(-doubt - np.minimum(above_floor, moving)[:, None] ** 4)


def _tolerances(height: float) -> FloatArray:
    """The generalised force (dofs,) left to each degree of freedom that costs 1, over body weight."""
    tolerance = np.full(DOFS, np.inf)
    tolerance[:3] = FORCE_RESIDUAL
    tolerance[3:ROOT_DOFS] = MOMENT_RESIDUAL * height
    tolerance[DRIVEN] = JOINT_TORQUE * height
    for side in SIDES:
        tolerance[dof(INDEX[sided("toes", side)], "x")] = TOE_TORQUE * height
        tolerance[dof(INDEX[sided("foot", side)], "y")] = 4.0 * TOE_TORQUE * height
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


def _share_out(jacobian: FloatArray, needed: FloatArray, reach: FloatArray) -> FloatArray:
    """Forces (points, 3) inside their friction pyramids that minimise |needed - J'f|^2 + |f / reach|^2."""
    effect = (reach[:, None, None] * (_PYRAMID @ jacobian)).reshape(-1, len(needed))
    system = np.vstack([effect.T, np.eye(len(effect))])
    amounts, _ = nnls(system, np.pad(needed, (0, len(effect))), maxiter=50 * len(effect))
    return reach[:, None] * (amounts.reshape(len(reach), -1) @ _PYRAMID)
