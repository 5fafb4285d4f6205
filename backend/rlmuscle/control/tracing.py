"""Finds where a line muscle crosses each joint: the rows of `Paths`.

The way is the centre line of the muscle's volume, unless `routes.csv` has a measured one across that joint.
"""

import csv
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from rlmuscle import spline
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Muscle
from rlmuscle.control.axes import JOINTS, lineage, part
from rlmuscle.control.paths import NUDGE, joint_coordinates, rotations_of
from rlmuscle.control.rigid import MODEL_HEIGHT, rest_quaternions, to_segment
from rlmuscle.skeleton import INDEX, PARENTS, SEGMENTS, Skeleton, sided

ROUTES = Path(__file__).with_name("routes.csv")
LINE_POINTS = 80
PULLEY = 0.9  # radius, over the moment arm at rest
FLATTENING = {"thigh": 0.7, "shin": 0.5}  # share of the radius that is lost as a muscle wraps these joints
KNEE_SLING = 1.2  # moment arms below the knee, where fascia keeps a tendon from standing off like a bowstring

_BALL_JOINTS = ("thigh", "upper_arm", "clavicle")
_SHEATHED_JOINTS = ("lumbar", "thorax", "neck", "head", "hand", "foot", "toes")
Crossing = dict[str, Any]


class Tracer:
    """Traces muscles that lie on one skeleton, of some height, for a body of `wanted_height`."""

    def __init__(self, skeleton: Skeleton, height: float, wanted_height: float) -> None:
        self._skeleton, self._height, self._wanted_height = skeleton, height, wanted_height
        self._rest = _Pose(rotations_of(rest_quaternions(skeleton)))
        self._neutral = _Pose(Rotation.identity(len(JOINTS)))

    def crossings(self, muscle: Muscle, pronation_arm: float) -> list[Crossing]:
        """`pronation_arm`, m, stands in for the radius bone."""
        line = centre_line(muscle)
        upward, downward = set(lineage(muscle.origin.segment)), set(lineage(muscle.insertion.segment))
        crossings = {
            segment: self._crossing(muscle, segment, line if segment in downward else line[::-1])
            for segment in sorted(upward ^ downward)
        }
        if pronation_arm:
            side = muscle.name.rpartition(".")[2]
            crossings[INDEX[sided("hand", side)]] = _round_the_radius(side, pronation_arm)
        return list(crossings.values())

    def _crossing(self, muscle: Muscle, segment: int, outward: FloatArray) -> Crossing:
        joint, name = JOINTS.index(segment), part(SEGMENTS[segment])
        route = _routes().get((part(muscle.name), name))
        if route is None:
            pose, scale = self._rest, self._wanted_height / self._height
            start, end = scale * _line_of_action(self._skeleton, segment, outward, self._height)
            pulley = 0.0
        else:
            pose, scale = self._neutral, self._wanted_height / MODEL_HEIGHT
            mirror = (-1.0 if muscle.name.endswith(".R") else 1.0, 1.0, 1.0)
            start, end = scale * route[:6].reshape(2, 3) * mirror
            pulley = min(scale * route[6], PULLEY * np.linalg.norm([start, end], axis=1).min())
        normal = np.cross(end, start)
        arm = np.linalg.norm(normal) / np.linalg.norm(end - start)
        axis = pose.to_coordinates[joint] @ normal / np.linalg.norm(normal)
        from_scapula = name == "upper_arm" and muscle.origin.segment == PARENTS[segment]
        sheathed = name in _SHEATHED_JOINTS or from_scapula
        return {
            "joint": joint,
            "start": pose.matrices[joint] @ start,
            "end": end,
            "axis": axis,
            "angle": np.arctan2(np.linalg.norm(normal), start @ end) + axis @ pose.coordinates[joint],
            "radius": max(arm if sheathed else PULLEY * arm, pulley),
            "flattening": FLATTENING.get(name, 0.0),
            "sheathed": sheathed,
            "free": name in _BALL_JOINTS and not sheathed,
        }


class _Pose:
    """The joints' coordinates in one pose, and the maps to them from small turns."""

    def __init__(self, turns: Rotation) -> None:
        self.matrices, self.coordinates = turns.as_matrix(), joint_coordinates(turns)[0]
        nudged = [joint_coordinates(turns * Rotation.from_rotvec(turn))[0] for turn in NUDGE * np.eye(3)]
        self.to_coordinates = np.linalg.inv((np.stack(nudged, axis=1) - self.coordinates[:, None]) / NUDGE)


def centre_line(muscle: Muscle) -> FloatArray:
    """Evenly spaced points (LINE_POINTS, 3) from origin to insertion, through the cords and the volume."""
    across = np.linspace(0.1, 0.9, 5)
    middle = spline.lattice(muscle.control, np.linspace(0.0, 1.0, 24), across, across).mean(axis=(1, 2))
    points = np.vstack([muscle.origin.cord[:0:-1], middle, muscle.insertion.cord[1:]])
    distance = np.append(0.0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    even = np.linspace(0.0, distance[-1], LINE_POINTS)
    return np.stack([np.interp(even, distance, column) for column in points.T], axis=1)


@cache
def _routes() -> dict[tuple[str, str], FloatArray]:
    """By muscle and joint: A, B and a pulley's radius (7,), m, at the model person's neutral left joint."""
    with ROUTES.open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    return {(muscle, joint): np.array(numbers, float) for muscle, joint, *numbers in rows}


def _round_the_radius(side: str, pronation_arm: float) -> Crossing:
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


def _line_of_action(skeleton: Skeleton, segment: int, line: FloatArray, height: float) -> FloatArray:
    """A and B (2, 3), in the segment's frame, of a line that runs from its parent's side to its."""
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
    if part(SEGMENTS[segment]) == "shin":
        after = min(after, KNEE_SLING * float(np.linalg.norm(closest)))
    after = max(after, before + 0.02 * scale)
    return closest + np.outer((before, after), tangent)
