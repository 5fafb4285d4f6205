"""The activations with which own muscles do their part of a motion.

They are seldom all the muscles that a joint has. The optimiser's reserves stand for the rest, with the
strength that the joint's girth suggests, so a lone muscle works as hard as it would among its fellows.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from rlmuscle import hill
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body, Muscle
from rlmuscle.control import Effort
from rlmuscle.control.allocation import Problem, allocate
from rlmuscle.control.muscles import FIBRE_LIMITS, row_from_volume
from rlmuscle.control.stage import with_repeats
from rlmuscle.control.trajectory import at_frames
from rlmuscle.own.attaching import moment_arms
from rlmuscle.own.bulk import measure_bulk
from rlmuscle.own.dynamics import joint_torques, smoothed
from rlmuscle.rig.rotations import TINY, apply, inverse
from rlmuscle.skeleton import Conditions, Motion, Skeleton

JOINT_STRESS = 2.2e5  # Pa; times a joint's section and radius, it gives a person's knee about 200 N m
USUAL_ARM = 0.55  # of a joint's radius
LEAST_RESERVE = 0.1  # of a joint's strength, however many muscles it has been given
REST_FIBRE = 0.95  # optimal lengths
FIBRE_OVER_ARM = 3.0  # at the least, so that a turn of one radian leaves a fibre most of its force
LEAST_ABLE = 0.4  # of its peak force, however short or fast a muscle is
_STEPS_AT_ONCE = 64


def own_activations(
    body: Body,
    muscles: Sequence[Muscle],
    motion: Motion,
    conditions: Conditions,
    values: FloatArray | None = None,
) -> Effort:
    """For muscles on the body's skeleton. Given `values` (frames, muscles), only their lengths are found."""
    skeleton = body.figure.skeleton
    arms = np.zeros((len(skeleton.names), 3, len(muscles)))
    for index, muscle in enumerate(muscles):
        for segment, arm in moment_arms(muscle, skeleton).items():
            arms[segment, :, index] = arm
    crossed = np.flatnonzero(arms.any(axis=(1, 2)))
    arms = arms[crossed]
    force, optimal, slack = np.array([row_from_volume(muscle)[:3] for muscle in muscles]).T
    optimal = np.maximum(optimal, FIBRE_OVER_ARM * np.linalg.norm(arms, axis=1).max(axis=0, initial=0.0))

    repeated, conditions, shown = with_repeats(motion, conditions)
    steps = smoothed(repeated)
    turns = _turns(skeleton, steps)[:, crossed]
    fibre = REST_FIBRE - np.einsum("sji,jim->sm", turns, arms) / optimal
    velocity = np.gradient(fibre, 1 / steps.fps, axis=0)

    def at_shown(per_step: FloatArray) -> FloatArray:
        return at_frames(per_step, repeated.frames, motion.fps)[shown].astype(np.float32)

    warnings = () if values is not None else _idle(muscles)
    if values is None and len(crossed):
        bulk = measure_bulk(body.figure)
        radius = np.sqrt(bulk.section / np.pi)
        vigour = body.strength * body.mass / (1000 * bulk.volume.sum()) if body.muscles else body.muscularity
        strength = vigour * JOINT_STRESS * bulk.section * radius
        torque = joint_torques(body.figure, bulk, body.mass, strength, steps, motion.fps, conditions)[
            :, crossed
        ]
        # A pulley's arm turns half as far as its joint.
        halfway = Rotation.from_rotvec(turns.reshape(-1, 3) / 2).as_matrix().reshape(*turns.shape, 3)
        torque = apply(halfway @ inverse(steps.rotation[:, crossed]), torque)
        able = hill.active_force_length(fibre.clip(*FIBRE_LIMITS)) * hill.force_velocity(velocity)
        shares = _shared(torque, arms, vigour * force, strength[crossed], radius[crossed])
        values = at_shown(np.minimum(shares / np.maximum(able, LEAST_ABLE), 1.0))
        warnings += _overworked(muscles, values)
    return Effort(
        values=np.zeros((motion.frames, len(muscles)), np.float32) if values is None else values,
        lengthening=-np.einsum("fji,jim->fm", _turns(skeleton, motion)[:, crossed], arms).astype(np.float32),
        velocity=at_shown(velocity),
        rest_fibre_length=np.full(len(muscles), REST_FIBRE),
        tendon_slack=slack,
        optimal_length=optimal,
        warnings=warnings,
        strides=np.zeros((0, 4)),
    )


def _idle(muscles: Sequence[Muscle]) -> tuple[str, ...]:
    return tuple(
        f"The muscle {muscle.name!r} crosses no joint, so it rests. Choose other bones, or key its override."
        for muscle in muscles
        if muscle.origin.segment == muscle.insertion.segment
    )


def _overworked(muscles: Sequence[Muscle], values: FloatArray) -> tuple[str, ...]:
    strained = (values > 0.95).mean(axis=0)
    warning = (
        f"The muscle {muscles[strained.argmax()].name!r} is at full effort on {strained.max():.0%} of the "
        "frames. Set the character's real Height or Mass, or raise its Muscularity."
    )
    return (warning,) if strained.max() > 0.1 else ()


def _turns(skeleton: Skeleton, motion: Motion) -> FloatArray:
    """(frames, segments, 3): the rotation vector of each joint from rest."""
    local = inverse(motion.rotation[:, np.maximum(skeleton.parents, 0)]) @ motion.rotation
    return Rotation.from_matrix(local.reshape(-1, 3, 3)).as_rotvec().reshape(motion.frames, -1, 3)


def _shared(
    torque: FloatArray, arms: FloatArray, force: FloatArray, strength: FloatArray, radius: FloatArray
) -> FloatArray:
    """The share (steps, muscles) of its peak force that each gives, for torques (steps, joints, 3)."""
    lengths = np.linalg.norm(arms, axis=1)
    own = lengths**2 @ force
    spans = (lengths**2 * force) @ (lengths > 0).sum(axis=0) / (own + TINY)  # reserves cross one joint only
    whole = strength * np.maximum(own / (lengths @ force + TINY), USUAL_ARM * radius)
    slack = np.maximum(spans, 1.0) * np.maximum(whole - own / 2, LEAST_RESERVE * whole) * force.mean()
    gain = (arms * force / strength[:, None, None]).reshape(-1, len(force))
    wanted = (torque / strength[:, None]).reshape(len(torque), -1)
    parts = []
    for first in range(0, len(wanted), _STEPS_AT_ONCE):
        batch = wanted[first : first + _STEPS_AT_ONCE]
        count = len(batch)
        problem = Problem(
            np.tile(gain, (count, 1, 1)).astype(np.float32),
            np.zeros((count, len(force)), np.float32),
            np.tile(force.mean() / force, (count, 1)).astype(np.float32),
            np.tile((slack / strength**2).repeat(3), (count, 1)).astype(np.float32),
        )
        parts.append(allocate(problem, batch, np.zeros_like(batch))[0])
    return np.vstack(parts)
