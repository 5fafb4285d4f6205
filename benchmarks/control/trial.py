"""Poses and motions made ready for one body, to be measured or run under any controller."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.characters import WEIGHT
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body
from rlmuscle.control.axes import AXIS_NAMES, JOINTS
from rlmuscle.control.feedback import Controller
from rlmuscle.control.muscles import LineMuscles, line_muscles
from rlmuscle.control.policy import shipped_policy
from rlmuscle.control.rigid import poses
from rlmuscle.control.task import ArmLayout, Task, prepare_task
from rlmuscle.control.tracking import Tracking, track
from rlmuscle.skeleton import INDEX, PARENTS, SEGMENTS, SIDES, Conditions, Motion, Skeleton

Figures = dict[str, float]


@dataclass(frozen=True)
class Trial:
    """A motion prepared for one body."""

    body: Body
    motion: Motion
    task: Task

    @classmethod
    def of(cls, body: Body, motion: Motion, conditions: Conditions | None = None) -> "Trial":
        return cls(body, motion, prepare_task(line_muscles(body), motion, conditions or Conditions()))

    def run(self, weight: float = WEIGHT, controller: Controller | None = None) -> Tracking:
        animated = poses(self.body.figure.skeleton, self.motion)
        return track(self.task, controller or shipped_policy().control, weight, animated, self.motion.fps)

    def mean_of(self, tracking: Tracking, muscles: Iterable[str], sides: Iterable[str] = SIDES) -> FloatArray:
        """Mean activation (frames,) of the muscles whose names start so."""
        names = self.task.muscles.names
        chosen = [i for i, name in enumerate(names) if name.startswith(tuple(muscles)) and name[-1] in sides]
        return tracking.activation[:, chosen].mean(axis=1)


def posed(skeleton: Skeleton, fps: float, pelvis: FloatArray, turns: dict[str, Rotation]) -> Motion:
    """A motion from the pelvis's path (frames, 3) and each named joint's turn from the neutral pose."""
    position = np.empty((len(pelvis), len(SEGMENTS), 3))
    world = np.empty((len(pelvis), len(SEGMENTS), 3, 3))
    for segment, (name, parent) in enumerate(zip(SEGMENTS, PARENTS, strict=True)):
        turn = turns.get(name, Rotation.identity()).as_matrix()
        if parent < 0:
            position[:, segment], world[:, segment] = pelvis, turn
        else:
            offset = (skeleton.joints[segment] - skeleton.joints[parent]) @ skeleton.orientation[parent]
            position[:, segment] = position[:, parent] + world[:, parent] @ offset
            world[:, segment] = world[:, parent] @ turn
    return Motion(fps, position, world @ skeleton.orientation.swapaxes(1, 2))


def turned(axis: str, degrees: FloatArray) -> FloatArray:
    """Joint quaternions (angles, joints, 4) of the neutral pose with one axis turned."""
    segment, letter = axis.split(":")
    turns = np.zeros((len(degrees), len(JOINTS), 3))
    turns[:, JOINTS.index(INDEX[segment]), "xyz".index(letter)] = np.radians(degrees)
    quaternions = np.roll(Rotation.from_rotvec(turns.reshape(-1, 3)).as_quat(), 1, axis=1)
    return quaternions.reshape(len(degrees), -1, 4)


def arms_of(muscles: LineMuscles, name: str, axis: str, degrees: FloatArray) -> FloatArray:
    """One muscle's moment arm (angles,), m, about the axis that is turned."""
    arms = ArmLayout(muscles).matrices(muscles.paths.moment_arms(turned(axis, degrees)))
    return arms[:, AXIS_NAMES.index(axis), muscles.names.index(name)]
