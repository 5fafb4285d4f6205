"""Where the body touches the floor, a seat or an object, or hangs by its hands.

Lengths in this module's constants are in body heights, and speeds in body heights a second.
"""

from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from rlmuscle.arrays import BoolArray, FloatArray, IntArray
from rlmuscle.body import Body
from rlmuscle.control import holds
from rlmuscle.control.axes import link
from rlmuscle.control.rigid import STEP, to_segment
from rlmuscle.skeleton import INDEX, SIDES, Conditions, sided

LIFT_TOLERANCE = 0.016  # a limb this far above the lowest one is much less likely to bear weight,
SLIP_TOLERANCE = 0.22  # and so is a limb that moves over the ground this fast,
TILT_TOLERANCE = 0.03  # and a point this far above the lowest of its own limb
LIFT_LIMIT = 0.075  # a limb this far above the lowest one bears none
FLOOR_TOLERANCE = 0.06  # a moving body this far above the floor is in the air
SEAT_OVERHANG = (0.04, 0.08)  # a still body whose mass is this far behind its feet must be sitting
SEAT_SPEED = 0.15
HEEL = 0.022  # behind the ankle
SHORTEST_FOOT = 0.088  # from the ankle to the ball; some rigs bend the toes from mid-foot
ROLL_MIDDLE = 0.54  # of the way from heel to ball, where the pressure is as the pelvis passes over
ROLL_RADIUS = 0.35  # leg lengths
TRAVEL_SPEED = (0.15, 0.45)  # from standing to striding


@dataclass(frozen=True)
class Contacts:
    """The points on which the body may rest."""

    link: IntArray  # (points,), MuJoCo body
    limb: IntArray  # (points,); the feet come first, in the order of SIDES
    position: FloatArray  # (steps, points, 3), m
    touch: FloatArray  # (steps, points), how surely each is on the ground, from 0 to 1
    off_roll: FloatArray  # (steps, sides, points), body heights ahead of where a striding foot presses
    stride: FloatArray  # (steps,), m, by which the left foot is ahead of the right
    normal: FloatArray  # (steps, points, 3), of what each rests on
    gripping: BoolArray  # (steps, points), where a hand holds on, and so may also pull
    hung: FloatArray  # (steps,), how surely the body hangs by its hands from nothing that was chosen


def find_contacts(
    body: Body, model: mujoco.MjModel, qpos: FloatArray, conditions: Conditions, fps: float
) -> Contacts:
    links, centres, radii, limb = _spheres(body)
    data = mujoco.MjData(model)
    position = np.empty((len(qpos), len(links), 3))
    mass_centre, pelvis_frame = np.empty((len(qpos), 3)), np.empty((len(qpos), 3, 3))
    for step, pose in enumerate(qpos):
        data.qpos = pose
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        frames = data.xmat.reshape(-1, 3, 3)
        position[step] = data.xpos[links] + np.einsum("cij,cj->ci", frames[links], centres)
        mass_centre[step], pelvis_frame[step] = data.subtree_com[0], frames[link("pelvis")]
    middles = position / body.height
    position[..., 2] -= radii
    forward = np.cross(pelvis_frame[..., 0], (0.0, 0.0, 1.0))
    ahead = np.einsum("spi,si->sp", position - mass_centre[:, None], forward)

    points, pelvis = position / body.height, qpos[:, :3] / body.height
    touch, belt = ground_touch(points, limb)
    speed = np.linalg.norm(np.gradient(pelvis, STEP, axis=0) - belt, axis=1)
    seated = np.interp(ahead[:, limb < len(SIDES)].min(axis=1) / body.height, SEAT_OVERHANG, (0.0, 1.0))
    seated *= np.exp(-((speed / SEAT_SPEED) ** 4)) * np.interp(pelvis_frame[:, 2, 2], (0.3, 0.6), (0.0, 1.0))
    seat = links == link("pelvis")
    touch[:, seat] = np.maximum(touch[:, seat], seated[:, None] ** 2)

    travelling = np.interp(gaussian_filter1d(speed, 0.2 / STEP, mode="nearest"), TRAVEL_SPEED, (0.0, 1.0))
    off_roll = _off_roll(points, pelvis, limb) * travelling[:, None, None]
    stride = ahead[:, limb == 0].mean(axis=1) - ahead[:, limb == 1].mean(axis=1)

    hands = [np.flatnonzero(links == link(sided("hand", side))) for side in SIDES]
    knuckles = [hand[-1] for hand in hands]
    grip = np.zeros_like(touch)
    if conditions.support == "hanging":
        grip[:, knuckles] = holds.hanging(points[:, knuckles])
    elif conditions.support == "auto":
        feet = np.stack([points[:, limb == side].mean(axis=1) for side in range(len(SIDES))], axis=1)
        head, lowest = middles[:, links == link("head")][:, 0], points[..., 2].min(axis=1)
        grip[:, knuckles] = holds.evidently_hanging(points[:, knuckles], feet, head, lowest)
    on_object, normal = holds.on_objects(middles, radii / body.height, conditions.supports, body.height, fps)
    hung, propped = grip.max(axis=1, keepdims=True), on_object.max(axis=1, keepdims=True)
    # A body that something else may carry has no floor at its lowest point, unless that is at Z = 0.
    touch *= (1.0 - hung) * (1.0 - propped * holds.off_floor(points[..., 2]))
    chosen = on_object > touch
    normal[~chosen] = (0.0, 0.0, 1.0)
    position[chosen] = (body.height * middles - radii[:, None] * normal)[chosen]
    gripping = (grip > touch) | (chosen & np.isin(np.arange(len(links)), hands))
    touch = np.maximum.reduce([touch, on_object, grip])
    return Contacts(
        links, limb, position, touch, off_roll, stride, normal, gripping, (hung * (1.0 - propped))[:, 0]
    )


def _spheres(body: Body) -> tuple[np.ndarray, ...]:
    """Each contact sphere's MuJoCo body, centre in that body's frame (m), radius (m) and limb."""
    skeleton, height = body.figure.skeleton, body.height

    def tip(name: str) -> FloatArray:
        return to_segment(skeleton, INDEX[name], skeleton.tips[INDEX[name]])

    limbs: list[list[tuple[str, FloatArray, float]]] = []
    for side in SIDES:
        foot, toes = sided("foot", side), sided("toes", side)
        ball, across = tip(foot), np.array([0.018 * height, 0.0, 0.0])
        ball[:2] = 0.0, min(ball[1], -SHORTEST_FOOT * height)
        heel = np.array([0.0, HEEL * height, ball[2]])
        sole = [(foot, ball + across), (foot, ball - across), (foot, heel + across), (foot, heel - across)]
        sole.append((toes, tip(toes) * [0.7, 0.7, 0.0]))
        limbs.append([(name, centre, 0.012) for name, centre in sole])
    joint = np.zeros(3)
    for side in SIDES:
        hand = sided("hand", side)
        hip, shoulder = (skeleton.joints[INDEX[sided(name, side)]] for name in ("thigh", "upper_arm"))
        limbs.append([(hand, joint, 0.015), (hand, tip(hand), 0.012)])
        limbs.append([(sided("shin", side), joint, 0.03)])
        limbs.append([(sided("forearm", side), joint, 0.022)])
        limbs.append([("pelvis", to_segment(skeleton, INDEX["pelvis"], hip), 0.055)])
        limbs.append([("thorax", to_segment(skeleton, INDEX["thorax"], shoulder), 0.05)])
    limbs.append([("head", tip("head") / 2, 0.05)])
    rows = [
        (link(name), centre, radius * height, index)
        for index, spheres in enumerate(limbs)
        for name, centre, radius in spheres
    ]
    return tuple(np.array(column) for column in zip(*rows, strict=True))


def ground_touch(points: FloatArray, limb: IntArray) -> tuple[FloatArray, FloatArray]:
    """How surely each point (steps, contacts) is on the ground, from 0 to 1; and the ground's velocity.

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
    return np.exp(-doubt - np.minimum(above_floor, moving)[:, None] ** 4), belt


def _off_roll(points: FloatArray, pelvis: FloatArray, limb: IntArray) -> FloatArray:
    """A travelling body rolls over each foot like a wheel; how far each point is from where that presses."""
    distance = np.zeros((len(points), len(SIDES), len(limb)))
    for side in range(len(SIDES)):
        sole = points[:, limb == side, :2]
        ball, heel = sole[:, :2].mean(axis=1), sole[:, 2:4].mean(axis=1)
        forward = (ball - heel) / np.maximum(np.linalg.norm(ball - heel, axis=1, keepdims=True), 0.03)
        middle = heel + ROLL_MIDDLE * (ball - heel)
        centre = middle + ROLL_RADIUS * (pelvis[:, :2] - middle)
        distance[:, side, limb == side] = np.einsum("spi,si->sp", sole - centre[:, None], forward)
    return distance
