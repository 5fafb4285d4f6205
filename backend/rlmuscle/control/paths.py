"""The path of each line muscle, taken from the centre line of its volume, and its length in any pose.

A path is described once for each joint that it crosses. There it runs along the centre line's tangent,
from a point A on the parent to a point B on the child, which the joint sees an angle apart:

    straight while it clears the joint:      length^2 = a^2 + b^2 - 2 a b cos(angle)
    round a pulley when it would not:        length grows by radius * angle

A straight line would slip round the far side of a joint that bends past 180 degrees, as the gluteus
maximus does in a squat. So the angle is never less than its rest value plus the turn about the muscle's
own axis, and a moment arm keeps its sign through any range.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation
from scipy.special import erf

from rlmuscle import spline
from rlmuscle.arrays import BoolArray, FloatArray, IntArray
from rlmuscle.body import Body, Muscle
from rlmuscle.control.axes import AXES, JOINTS, lineage, part
from rlmuscle.control.rigid import MODEL_HEIGHT, joint_quaternions, poses, to_segment
from rlmuscle.skeleton import INDEX, PARENTS, SEGMENTS, Motion, Skeleton, sided

LINE_POINTS = 80
PULLEY = 0.9  # radius, over the moment arm at rest
FLATTENING = {"thigh": 0.7, "shin": 0.5}  # share of the radius that is lost as a muscle wraps these joints
FLATTENING_ANGLE = 1.2  # rad of wrap over which it is lost
BLEND = 0.1  # rad, over which a straight path takes over from a held one
NUDGE = 1e-4  # rad, for moment arms by finite differences
BLOCK = 256  # poses evaluated at once

_BALL_JOINTS = ("thigh", "upper_arm", "clavicle")
_SHEATHED_JOINTS = ("lumbar", "thorax", "neck", "head", "hand", "foot", "toes")
_BOUND_MUSCLES = ("gluteus_maximus",)  # sheets that fascia keeps from sliding sideways off their joint
# Turns are measured from the middle of a joint's range, far from where rotation vectors jump (left side).
_MID_RANGE = {"upper_arm": (-0.9, -0.6, -0.3), "hand": (0.0, 0.0, -np.pi / 2)}


@dataclass(frozen=True)
class Paths:
    """One row for each crossing of a joint by a muscle."""

    muscles: int
    muscle: IntArray  # (crossings,)
    joint: IntArray  # (crossings,), index into JOINTS
    start: FloatArray  # (crossings, 3), m, A in the parent's frame, from the joint
    end: FloatArray  # (crossings, 3), m, B in the child's frame
    axis: FloatArray  # (crossings, 3), how fast each joint coordinate closes the angle
    angle: FloatArray  # (crossings,), rad, where the joint's coordinates are zero
    radius: FloatArray  # (crossings,), m
    flattening: FloatArray  # (crossings,), see FLATTENING
    sheathed: BoolArray  # (crossings,), whether the path stays on its pulley in every pose
    free: BoolArray  # (crossings,), whether it may take the straight way in three dimensions
    rest: FloatArray  # (joints, 4), quaternions of the rest pose

    @property
    def entries(self) -> tuple[IntArray, IntArray, IntArray]:
        """For each moment arm about a driven axis: its crossing, joint axis (0 to 2) and index in AXES."""
        table = np.full((len(JOINTS), 3), -1)
        for index, (segment, axis) in enumerate(AXES):
            table[JOINTS.index(segment), "xyz".index(axis)] = index
        crossing, component = np.nonzero(table[self.joint] >= 0)
        return crossing, component, table[self.joint[crossing], component]

    def lengthening(self, quaternions: FloatArray) -> FloatArray:
        """Each muscle's length (poses, muscles) less its rest length, from (poses, joints, 4)."""
        rows = np.arange(len(self.muscle))
        total = sparse.csr_array((np.ones(len(rows)), (rows, self.muscle)), shape=(len(rows), self.muscles))
        rest = self._lengths(_rotations(self.rest))
        return np.vstack([(self._lengths(block) - rest) @ total for block in _blocks(quaternions)])

    def moment_arms(self, quaternions: FloatArray) -> FloatArray:
        """Torque per unit of tension (poses, entries), m."""
        crossing, component, _ = self.entries
        arms = []
        for block in _blocks(quaternions):
            nudged = [self._lengths(block * Rotation.from_rotvec(turn)) for turn in NUDGE * np.eye(3)]
            slopes = (self._lengths(block) - np.stack(nudged)) / NUDGE
            arms.append(slopes[component, :, crossing].T.astype(np.float32))
        return np.vstack(arms)

    def _lengths(self, rotations: Rotation) -> FloatArray:
        near, far = np.linalg.norm(self.start, axis=1), np.linalg.norm(self.end, axis=1)
        angle = self.angle - np.einsum("pci,ci->pc", _coordinates(rotations)[:, self.joint], self.axis)

        free = self.free
        matrices = rotations.as_matrix().reshape(-1, len(JOINTS), 9)[:, self.joint[free]]
        outer = (self.start[free, :, None] * self.end[free, None, :]).reshape(-1, 9)
        cosine = np.einsum("pci,ci->pc", matrices, outer) / (near * far)[free]
        straight = np.arccos(np.clip(cosine, -1.0, 1.0))
        angle[:, free] = BLEND * np.logaddexp(angle[:, free] / BLEND, straight / BLEND)

        near_arc, far_arc = np.arccos(self.radius / near), np.arccos(self.radius / far)
        tightest = np.where(free, 0.0, np.abs(near_arc - far_arc))
        chord_angle = np.clip(angle, tightest, near_arc + far_arc)
        chord = np.sqrt(np.maximum(near**2 + far**2 - 2.0 * near * far * np.cos(chord_angle), 0.0))
        wrap = (angle - chord_angle) / FLATTENING_ANGLE
        wrap -= self.flattening * np.maximum(wrap - np.sqrt(np.pi) / 2 * erf(wrap), 0.0)
        return np.where(self.sheathed, self.radius * angle, chord + self.radius * FLATTENING_ANGLE * wrap)


def _rotations(quaternions: FloatArray) -> Rotation:
    return Rotation.from_quat(np.roll(quaternions.reshape(-1, 4), -1, axis=1))


def _blocks(quaternions: FloatArray) -> list[Rotation]:
    return [_rotations(quaternions[first : first + BLOCK]) for first in range(0, len(quaternions), BLOCK)]


def _coordinates(rotations: Rotation) -> FloatArray:
    """Rotation vectors (poses, joints, 3) from mid-range; a wrist bends after its forearm has twisted."""
    names = [SEGMENTS[joint] for joint in JOINTS]
    middles = np.array([_MID_RANGE.get(part(name), (0.0, 0.0, 0.0)) for name in names])
    middles[[name.endswith(".R") for name in names]] *= (1.0, -1.0, -1.0)
    count = len(rotations) // len(JOINTS)
    turns = Rotation.from_rotvec(np.tile(-middles, (count, 1))) * rotations
    coordinates = turns.as_rotvec()
    wrists = np.tile([part(name) == "hand" for name in names], count)
    coordinates[wrists] = turns[wrists].as_euler("ZYX")[:, ::-1]
    return coordinates.reshape(count, len(JOINTS), 3)


def centre_line(muscle: Muscle) -> FloatArray:
    """Evenly spaced points (LINE_POINTS, 3) from origin to insertion, through the cords and the volume."""
    across = np.linspace(0.1, 0.9, 5)
    middle = spline.lattice(muscle.control, np.linspace(0.0, 1.0, 24), across, across).mean(axis=(1, 2))
    points = np.vstack([muscle.origin.cord[:0:-1], middle, muscle.insertion.cord[1:]])
    distance = np.append(0.0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    even = np.linspace(0.0, distance[-1], LINE_POINTS)
    return np.stack([np.interp(even, distance, column) for column in points.T], axis=1)


def trace_paths(body: Body, pronation_arms: FloatArray) -> Paths:
    """The body's paths. `pronation_arms` (muscles,), m, stand in for the radius bone."""
    skeleton = body.figure.skeleton
    rest = joint_quaternions(poses(skeleton, Motion.at_rest(skeleton, 1, 1.0)))[0]
    at_rest = _rotations(rest)
    zero = _coordinates(at_rest)[0]
    nudged = [_coordinates(at_rest * Rotation.from_rotvec(turn))[0] for turn in NUDGE * np.eye(3)]
    to_coordinates = np.linalg.inv((np.stack(nudged, axis=1) - zero[:, None]) / NUDGE)

    def crossing(muscle: Muscle, segment: int, outward: FloatArray) -> dict[str, Any]:
        joint, name = JOINTS.index(segment), part(SEGMENTS[segment])
        start, end, arm = _line_of_action(skeleton, segment, outward, body.height)
        normal = np.cross(end, start)
        axis = to_coordinates[joint] @ normal / np.linalg.norm(normal)
        from_scapula = name == "upper_arm" and muscle.origin.segment == PARENTS[segment]
        sheathed = name in _SHEATHED_JOINTS or from_scapula
        return {
            "joint": joint,
            "start": at_rest[joint].apply(start),
            "end": end,
            "axis": axis,
            "angle": np.arctan2(np.linalg.norm(normal), start @ end) + axis @ zero[joint],
            "radius": arm if sheathed else PULLEY * arm,
            "flattening": FLATTENING.get(name, 0.0),
            "sheathed": sheathed,
            "free": name in _BALL_JOINTS and not sheathed and part(muscle.name) not in _BOUND_MUSCLES,
        }

    rows = []
    for index, (muscle, pronation_arm) in enumerate(zip(body.muscles, pronation_arms, strict=True)):
        line = centre_line(muscle)
        upward, downward = set(lineage(muscle.origin.segment)), set(lineage(muscle.insertion.segment))
        crossings = {
            segment: crossing(muscle, segment, line if segment in downward else line[::-1])
            for segment in sorted(upward ^ downward)
        }
        if pronation_arm:
            side = muscle.name.rpartition(".")[2]
            crossings[INDEX[sided("hand", side)]] = _round_the_radius(side, pronation_arm)
        rows += [row | {"muscle": index} for row in crossings.values()]
    return Paths(
        len(body.muscles), rest=rest, **{key: np.array([row[key] for row in rows]) for key in rows[0]}
    )


def _round_the_radius(side: str, pronation_arm: float) -> dict[str, Any]:
    """A crossing that only twists the hand. It is sheathed, so its points play no part."""
    return {
        "joint": JOINTS.index(INDEX[sided("hand", side)]),
        "start": np.ones(3),
        "end": np.ones(3),
        "axis": np.array([0.0, 0.0, -1.0 if side == "L" else 1.0]) * np.sign(pronation_arm),
        "angle": 0.0,
        "radius": abs(pronation_arm),
        "flattening": 0.0,
        "sheathed": True,
        "free": False,
    }


def _line_of_action(
    skeleton: Skeleton, segment: int, line: FloatArray, height: float
) -> tuple[FloatArray, FloatArray, float]:
    """A, B and the moment arm, in the segment's frame, of a line that runs from its parent's side to its."""
    scale = height / MODEL_HEIGHT
    points = to_segment(skeleton, segment, line)
    middles, steps = (points[1:] + points[:-1]) / 2, np.diff(points, axis=0)
    distance = np.linalg.norm(middles, axis=1)
    weights = np.exp(-(((distance - distance.min()) / (0.012 * scale)) ** 2))
    tangent = weights @ steps
    moment = weights @ np.cross(middles, steps) / np.linalg.norm(tangent)
    tangent /= np.linalg.norm(tangent)
    closest = np.cross(tangent, moment) + 1e-6 * np.cross(tangent, (1.0, 0.0, 0.0))
    before, after = points[0] @ tangent, points[-1] @ tangent
    after = max(after, before + 0.02 * scale)
    return closest + before * tangent, closest + after * tangent, float(np.linalg.norm(closest))
