"""Everything that is known about a motion before the body moves: what the controller is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import mujoco
import numpy as np

from rlmuscle import hill
from rlmuscle.arrays import FloatArray
from rlmuscle.control.allocation import Problem, allocate, turn
from rlmuscle.control.axes import AXES, AXIS_KINDS, DRIVEN, link
from rlmuscle.control.burdens import averaged, carrying_force
from rlmuscle.control.contacts import Contacts, find_contacts
from rlmuscle.control.elastic import ligament_torque, tendon_stretch
from rlmuscle.control.fingers import finger_excitation
from rlmuscle.control.gait import Gait, find_gait
from rlmuscle.control.muscles import LineMuscles, passive_force
from rlmuscle.control.prior import emg_prior
from rlmuscle.control.rigid import (
    GRAVITY,
    MODEL_HEIGHT,
    MODEL_MASS,
    joint_quaternions,
    poses,
    rigid_model,
)
from rlmuscle.control.support import Support, find_support
from rlmuscle.control.trajectory import eased, inverse_dynamics, smooth_trajectory
from rlmuscle.skeleton import INDEX, SIDES, Burden, Conditions, Motion, Skeleton, sided

# A reserve costs what a muscle with this share of the axis's strength would. It is cheaper where the lines
# fall short: the atlas has no muscles inside the foot, and an extended hip has few inward rotators.
_EASIER = {"toes:x": 0.3, "foot:y": 0.15, "thigh:z": 0.25}
RESERVE_EASE = np.array([_EASIER.get(kind, 0.05) for kind in AXIS_KINDS], np.float32)
PLANNING_STRIDE = 2  # steps between the instants at which least effort is solved
BLOCK = 64  # instants solved at once


@dataclass(frozen=True)
class Reference:
    """The animator's pose and what it asks of the muscles. The first axis of each array is the step."""

    qpos: FloatArray  # (steps, nq)
    qvel: FloatArray  # (steps, dofs)
    support: FloatArray  # (steps, dofs), force of ground, water, ligaments, and loads beyond their mean
    torque: FloatArray  # (steps, axes), N m, left to the active fibres
    arms: FloatArray  # (steps, entries), m, see `Paths.entries`
    fibre_length: FloatArray  # (steps, muscles), optimal lengths
    fibre_velocity: FloatArray  # (steps, muscles), optimal lengths a second
    prior_target: FloatArray  # (steps, muscles)
    prior_trust: FloatArray  # (steps, muscles)
    least_excitation: FloatArray  # (steps, muscles), that the fingers need

    def __len__(self) -> int:
        return len(self.qpos)

    def __getitem__(self, steps: int | slice | tuple[slice, None]) -> "Reference":
        return Reference(*(getattr(self, field.name)[steps] for field in fields(self)))

    @classmethod
    def side_by_side(cls, references: Sequence["Reference"]) -> "Reference":
        """References of one length as a batch: each array gains a second axis."""
        if len(references) == 1:  # it may be long, so it is not copied
            return references[0][:, None]
        return cls(*(np.stack([getattr(one, field.name) for one in references], 1) for field in fields(cls)))


@dataclass(frozen=True)
class Task:
    model: mujoco.MjModel
    muscles: LineMuscles
    reference: Reference
    support: Support
    gaits: tuple[Gait, ...]  # by side
    net_torque: FloatArray  # (steps, axes), N m, from inverse dynamics
    size: float  # mass times height, over the model person's: how joint torques scale


def prepare_task(muscles: LineMuscles, motion: Motion, conditions: Conditions) -> Task:
    body = muscles.body
    burdens = [burden for burden in conditions.burdens if burden.mass.any()]
    means = [averaged(burden) for burden in burdens]
    bare = rigid_model(body)
    model = rigid_model(body, means) if burdens else bare
    trajectory = smooth_trajectory(model, poses(body.figure.skeleton, motion), motion.fps)
    needed = modelled = inverse_dynamics(model, trajectory)
    if burdens:
        actual, mean = (
            carrying_force(body, bare, trajectory.qpos, some, motion.fps) for some in (burdens, means)
        )
        needed = modelled + (actual - mean)
    contacts = find_contacts(body, model, trajectory.qpos, conditions, motion.fps)
    support = find_support(
        bare, trajectory, needed, contacts, body.height, model.body_mass.sum(), conditions.support
    )
    net_torque = (needed - support.force)[:, DRIVEN]
    gaits = _gaits(body.figure.skeleton, contacts, support)
    held = _held(contacts, support, burdens, motion.fps) / (GRAVITY * body.mass * body.strength)

    size = body.mass * body.height / (MODEL_MASS * MODEL_HEIGHT)
    quaternions = joint_quaternions(trajectory.qpos)
    ligaments = ligament_torque(quaternions, net_torque, size)
    outside = support.force + (modelled - needed)
    outside[:, DRIVEN] += ligaments
    length, velocity = muscles.fibres(
        muscles.paths.lengthening(quaternions)
        - body.height / MODEL_HEIGHT * tendon_stretch(muscles.names, net_torque / size)
    )
    arms = muscles.paths.moment_arms(quaternions)
    torque, least_effort = _least_effort(muscles, net_torque - ligaments, arms, length, velocity)
    prior = emg_prior(muscles.names, least_effort, gaits)
    curl = np.zeros((1, len(SIDES), 2)) if conditions.curl is None else conditions.curl
    reference = Reference(
        trajectory.qpos,
        trajectory.qvel,
        outside,
        torque,
        arms,
        length,
        velocity,
        prior.target,
        prior.trust,
        finger_excitation(muscles.names, eased(curl, len(length), motion.fps), held),
    )
    return Task(model, muscles, reference, support, gaits, net_torque, size)


class ArmLayout:
    """Spreads the few moment arms that are not zero into dense matrices."""

    def __init__(self, muscles: LineMuscles) -> None:
        crossing, _, axis = muscles.paths.entries
        self._shape = (len(AXES), len(muscles.names))
        self._places = np.ravel_multi_index((axis, muscles.paths.muscle[crossing]), self._shape)

    def matrices(self, arms: FloatArray) -> FloatArray:
        """(batch, entries) to (batch, axes, muscles)."""
        dense = np.zeros((len(arms), self._shape[0] * self._shape[1]), np.float32)
        dense[:, self._places] = arms
        return dense.reshape(len(arms), *self._shape)


def sharing_problem(
    strength: FloatArray, length: FloatArray, velocity: FloatArray, preferred: FloatArray, freedom: FloatArray
) -> Problem:
    """For muscles whose peak isometric torques are `strength` (batch, axes, muscles)."""
    capacity = hill.active_force_length(length) * hill.force_velocity(velocity)
    slack = RESERVE_EASE**2 * turn(strength * strength, freedom)
    slack = slack + 1e-5 * slack.max(axis=1, keepdims=True) + np.float32(1e-6)
    return Problem(strength * capacity[:, None], preferred, freedom, slack)


def _least_effort(
    muscles: LineMuscles, net_torque: FloatArray, arms: FloatArray, length: FloatArray, velocity: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The torque that passive forces leave to the active fibres, and the least activation that gives it."""
    layout, max_force = ArmLayout(muscles), muscles.max_force.astype(np.float32)
    torque = np.empty(net_torque.shape, np.float32)
    least_effort = np.empty_like(length)
    for first in range(0, len(length), BLOCK):
        block = slice(first, first + BLOCK)
        strength = layout.matrices(arms[block]) * max_force
        torque[block] = net_torque[block] - turn(strength, passive_force(length[block]))
        some = np.s_[::PLANNING_STRIDE]
        nothing = np.zeros_like(length[block][some])
        problem = sharing_problem(
            strength[some], length[block][some], velocity[block][some], nothing, nothing + muscles.freedom
        )
        solved, _ = allocate(problem, torque[block][some], np.zeros_like(torque[block][some]))
        least_effort[block] = np.repeat(solved, PLANNING_STRIDE, axis=0)[: len(strength)]
    least_effort[1:] = (least_effort[1:] + least_effort[:-1]) / 2
    return torque, least_effort


def _held(contacts: Contacts, support: Support, burdens: Sequence[Burden], fps: float) -> FloatArray:
    """Newtons (steps, sides) on each hand's grip: its burdens, and the body while the feet bear none."""
    off_feet = np.maximum(1.0 - support.foot_load.sum(axis=1, keepdims=True), 0.0)
    pulls = np.linalg.norm(support.contact_force, axis=-1) * contacts.gripping * off_feet
    hands = [sided("hand", side) for side in SIDES]
    held = np.stack([pulls[:, contacts.link == link(hand)].sum(axis=1) for hand in hands], axis=1)
    for burden in burdens:
        if burden.segment in hands:
            held[:, hands.index(burden.segment)] += GRAVITY * eased(burden.mass, len(held), fps)
    return held


def _gaits(skeleton: Skeleton, contacts: Contacts, support: Support) -> tuple[Gait, ...]:
    lead = contacts.stride / np.linalg.norm(
        skeleton.joints[INDEX["thigh.L"]] - skeleton.joints[INDEX["foot.L"]]
    )
    left, right = support.foot_load.T
    return find_gait(left, right, lead), find_gait(right, left, -lead)
