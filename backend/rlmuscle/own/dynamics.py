"""The joint torques that a motion needs on any skeleton: Newton and Euler's laws, with the ground's help."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_filter1d

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.control import holds
from rlmuscle.control.contacts import ground_touch
from rlmuscle.control.rigid import GRAVITY, STEP
from rlmuscle.control.support import force_edges, share_out
from rlmuscle.control.trajectory import LEAD_IN, at_steps, eased, smooth_and_extend
from rlmuscle.own.bulk import Bulk
from rlmuscle.rig.rotations import Z, apply, inverse, nearest_rotation, rotation_vector
from rlmuscle.rig.tree import descent
from rlmuscle.skeleton import Conditions, Figure, Motion

CUTOFF = 5.0  # Hz, above which movement is noise
SMOOTHING = 0.025  # s, of the ground's forces
LEAST_TOUCH = 0.01
MOST_TOUCHING = 24  # points at once
# The sharing of the ground's forces minds these as much as a joint at its full strength.
UNBALANCED = 0.02  # body weights, and those times its size
CONTACT_FORCE = 2.0  # body weights
_CORNERS = np.vstack([np.eye(3), -np.eye(3), np.indices((2, 2, 2)).reshape(3, -1).T - 0.5])


def smoothed(motion: Motion) -> Motion:
    """The motion at the control rate, with its first frame on step `LEAD_IN`."""
    poses = np.concatenate([motion.rotation, motion.position[:, :, None]], axis=2).reshape(motion.frames, -1)
    steps = int((motion.frames - 1) / motion.fps / STEP + 1e-6) + 1
    poses = smooth_and_extend(at_steps(poses, LEAD_IN + steps, motion.fps)[LEAD_IN:], np.array(CUTOFF))
    poses = poses[1:].reshape(len(poses) - 1, -1, 4, 3)
    return Motion(1 / STEP, poses[:, :, 3], nearest_rotation(poses[:, :, :3]))


def joint_torques(
    figure: Figure,
    bulk: Bulk,
    mass: float,
    strength: FloatArray,
    steps: Motion,
    fps: float,
    given: Conditions,
) -> FloatArray:
    """(steps, segments, 3), N m, that must act on each segment at its joint.

    `steps` is the `smoothed` motion, and `fps` the rate of the conditions. Where the ground could bear the
    body in several ways, it spares the joints of least `strength` (segments,), N m.
    """
    skeleton, origin = figure.skeleton, steps.position[:, :1]
    joints, under = steps.position - origin, descent(np.array(skeleton.parents)).astype(float)

    def posed(segments: IntArray | int, points: FloatArray) -> FloatArray:
        offsets = apply(steps.rotation[:, segments], points - skeleton.joints[segments])
        return steps.position[:, segments] + offsets

    masses = mass * bulk.volume / bulk.volume.sum()
    centres = posed(np.arange(len(masses)), bulk.centre)
    force = masses[:, None] * (_rate(_rate(centres)) + (given.support != "water") * GRAVITY * Z)
    inertia = np.trace(bulk.spread, axis1=1, axis2=2)[:, None, None] * np.eye(3) - bulk.spread
    turning = rotation_vector(inverse(steps.rotation[:-2]) @ steps.rotation[2:]) / (2 * STEP)
    spin = apply(steps.rotation, apply(inertia, np.pad(turning, ((1, 1), (0, 0), (0, 0)), "edge")))
    moment = np.cross(centres - origin, force) + masses[:, None] * _rate(spin)
    for burden in given.burdens:
        segment = skeleton.names.index(burden.segment)
        place = bulk.centre[segment] if burden.place is None else eased(burden.place, steps.frames, fps)
        path = posed(segment, place)
        pull = eased(burden.mass, steps.frames, fps)[:, None] * (_rate(_rate(path)) + GRAVITY * Z)
        force[:, segment] += pull
        moment[:, segment] += np.cross(path - origin[:, 0], pull)

    force = under @ force
    torque = under @ moment - np.cross(joints, force)
    if given.support in ("water", "hanging") and not given.supports:
        return torque
    segments, rest = _outermost(figure)
    points = posed(segments, rest)
    touch, normal = _touch(points / bulk.size, segments, bulk.size, fps, given)
    weight = GRAVITY * mass
    tolerance = np.repeat([UNBALANCED * weight, UNBALANCED * weight * bulk.size, *strength[1:]], 3)
    needed = np.concatenate([force[:, :1], torque], axis=1).reshape(steps.frames, -1)
    help_given = np.zeros_like(needed)
    for step, near in _touching(touch):
        levers = under[:, segments[near]].T[..., None] * (points[step, near, None] - steps.position[step])
        effect = np.cross(levers[:, None], np.eye(3)[:, None]).reshape(len(near), 3, -1)
        effect = np.concatenate([np.tile(np.eye(3), (len(near), 1, 1)), effect], axis=2)
        felt = effect.any(axis=(0, 1))
        forces = share_out(
            (effect / tolerance)[..., felt],
            (needed[step] / tolerance)[felt],
            force_edges(normal[step, near], np.zeros(len(near), bool)),
            touch[step, near] * CONTACT_FORCE * weight,
            np.zeros((0, len(near))),
        )
        help_given[step] = np.tensordot(forces, effect)
    help_given = gaussian_filter1d(help_given, SMOOTHING / STEP, axis=0, mode="nearest")
    return torque - help_given[:, 3:].reshape(torque.shape)


def _rate(values: FloatArray) -> FloatArray:
    return np.gradient(values, STEP, axis=0)


def _outermost(figure: Figure) -> tuple[IntArray, FloatArray]:
    """The segment (points,), in rising order, and place (points, 3) of the skin that can touch things."""
    skin = np.intersect1d(figure.triangles, np.flatnonzero(figure.weights.any(axis=1)))
    owner = figure.weights[skin].argmax(axis=1)
    parts = [skin[owner == segment] for segment in np.unique(owner)]
    points = np.concatenate(
        [np.unique(part[(figure.vertices[part] @ _CORNERS.T).argmax(0)]) for part in parts]
    )
    return figure.weights[points].argmax(axis=1), figure.vertices[points]


def _touch(
    points: FloatArray, segments: IntArray, size: float, fps: float, given: Conditions
) -> tuple[FloatArray, FloatArray]:
    """How surely each point (steps, points) rests on the floor or on an object, and the normal of that."""
    on_floor = ground_touch(points, np.unique(segments, return_inverse=True)[1])[0]
    on_object, normal = holds.on_objects(points, np.zeros(len(segments)), given.supports, size, fps)
    on_floor *= 1.0 - on_object.max(axis=1, keepdims=True) * holds.off_floor(points[..., 2])
    on_floor *= given.support not in ("water", "hanging")
    normal[on_floor >= on_object] = Z
    return np.maximum(on_floor, on_object), normal


def _touching(touch: FloatArray) -> Iterator[tuple[int, IntArray]]:
    for step, surely in enumerate(touch):
        near = np.argsort(-surely)[:MOST_TOUCHING]
        if len(near := near[surely[near] > LEAST_TOUCH]):
            yield step, near
