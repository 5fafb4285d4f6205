"""The path of each line muscle, and its length in any pose.

A path is described once for each joint that it crosses. There it runs from a point A on the parent to a
point B on the child, which the joint sees an angle apart:

    straight while it clears the joint:      length^2 = a^2 + b^2 - 2 a b cos(angle)
    round a pulley when it would not:        length grows by radius * angle

A straight line would slip round the far side of a joint that bends past 180 degrees, as the gluteus
maximus does in a squat. So the angle is never less than its rest value plus the turn about the muscle's
own axis, and a moment arm keeps its sign through any range.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation
from scipy.special import erf

from rlmuscle.arrays import BoolArray, FloatArray, IntArray
from rlmuscle.control.axes import AXES, JOINTS, part
from rlmuscle.skeleton import SEGMENTS

FLATTENING_ANGLE = 1.2  # rad of wrap over which a pulley flattens
BLEND = 0.1  # rad, over which a straight path takes over from a held one
NUDGE = 1e-4  # rad, for moment arms by finite differences
BLOCK = 256  # poses evaluated at once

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
    flattening: FloatArray  # (crossings,), share of the radius that is lost as the path wraps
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
        rest = self._lengths(rotations_of(self.rest))
        return np.vstack(
            [(self._lengths(block) - rest) @ total for block in _blocks(quaternions)], dtype="f4"
        )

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
        angle = self.angle - np.einsum("pci,ci->pc", joint_coordinates(rotations)[:, self.joint], self.axis)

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


def rotations_of(quaternions: FloatArray) -> Rotation:
    return Rotation.from_quat(np.roll(quaternions.reshape(-1, 4), -1, axis=1))


def _blocks(quaternions: FloatArray) -> list[Rotation]:
    return [rotations_of(quaternions[first : first + BLOCK]) for first in range(0, len(quaternions), BLOCK)]


def joint_coordinates(rotations: Rotation) -> FloatArray:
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
