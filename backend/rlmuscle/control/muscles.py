"""The line muscles of one body: paths from its anatomy, and strengths and fibres from `muscles.csv`.

The table's measured rows come from the OpenSim models of Lai and Uhlrich (legs), Seth (shoulder),
Mortensen (neck) and Holzbaur (elbow); rows marked `estimate` are model-labelled. Tendons are rigid.
"""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from rlmuscle import spline
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body, Muscle
from rlmuscle.control.axes import JOINTS, part
from rlmuscle.control.paths import Paths, centre_line, trace_paths
from rlmuscle.control.rigid import MODEL_HEIGHT, MODEL_MASS
from rlmuscle.skeleton import SEGMENTS

TABLE = Path(__file__).with_name("muscles.csv")
PEAK_STRESS = 6e5  # Pa, for a muscle that the table lacks
NEUTRAL_FIBRE = (0.7, 1.1)  # optimal lengths allowed in the neutral pose
WORKING_FIBRE = (0.55, 1.3)  # and over everyday movement
FIBRE_LIMITS = (0.4, 1.5)  # a pose that no person could take gives the force of the nearest length here

# Everyday movement of the left side, in degrees about X, Y and Z from the neutral pose.
_RANGES = {
    "lumbar": ((-10, 30), (-12, 12), (-8, 8)),
    "thorax": ((-10, 25), (-12, 12), (-20, 20)),
    "neck": ((-20, 25), (-15, 15), (-25, 25)),
    "head": ((-20, 20), (-10, 10), (-25, 25)),
    "clavicle": ((0, 0), (-25, 8), (-15, 15)),
    "upper_arm": ((-140, 40), (-110, 0), (-80, 0)),
    "forearm": ((-135, 0), (0, 0), (0, 0)),
    "hand": ((-40, 40), (-15, 15), (-150, 0)),
    "thigh": ((-110, 15), (-30, 10), (-20, 20)),
    "shin": ((0, 135), (0, 0), (0, 0)),
    "foot": ((-25, 30), (-12, 12), (0, 0)),
    "toes": ((-35, 10), (0, 0), (0, 0)),
}


@dataclass(frozen=True)
class LineMuscles:
    names: tuple[str, ...]
    paths: Paths
    max_force: FloatArray  # (muscles,), N
    optimal_length: FloatArray  # (muscles,), m
    tendon_slack: FloatArray  # (muscles,), m
    rest_fibre_length: FloatArray  # (muscles,), optimal lengths

    def fibre_length(self, lengthening: FloatArray) -> FloatArray:
        """In optimal lengths, when the paths are longer than at rest by (..., muscles) metres."""
        return np.clip(self.rest_fibre_length + lengthening / self.optimal_length, *FIBRE_LIMITS)


def line_muscles(body: Body) -> LineMuscles:
    """Derive every muscle's line, scaled to the body: lengths by height, forces by mass over height."""
    length_scale = body.height / MODEL_HEIGHT
    scale = np.array([body.mass / MODEL_MASS / length_scale, length_scale, length_scale, 1.0, length_scale])
    rows = [
        scale * _table()[part(muscle.name)] if part(muscle.name) in _table() else _from_volume(muscle)
        for muscle in body.muscles
    ]
    force, optimal, slack, neutral_fibre, pronation_arm = np.array(rows).T
    paths = trace_paths(body, pronation_arm)

    # One line on a rigid tendon stretches its fibres more than a whole muscle does, so fibres are made
    # long enough to work through everyday movement.
    neutral_fibre = np.clip(neutral_fibre, *NEUTRAL_FIBRE)
    lengthening = paths.lengthening(_everyday_poses())
    neutral = lengthening[0]
    reach = np.percentile(lengthening - neutral, (2, 98), axis=0)
    optimal = np.maximum(optimal, (reach[1] - reach[0]) / (WORKING_FIBRE[1] - WORKING_FIBRE[0]))
    neutral_fibre = np.clip(neutral_fibre, *(np.array(WORKING_FIBRE)[:, None] - reach / optimal))
    names = tuple(muscle.name for muscle in body.muscles)
    return LineMuscles(names, paths, force, optimal, slack, neutral_fibre - neutral / optimal)


@cache
def _table() -> dict[str, FloatArray]:
    with TABLE.open(newline="") as file:
        return {row[0]: np.array(row[1:-1], float) for row in list(csv.reader(file))[1:]}


def _from_volume(muscle: Muscle) -> FloatArray:
    """A row for the table, estimated from the muscle's own shape."""
    across = np.linspace(0.125, 0.875, 4)
    along = np.linspace(*muscle.belly, 8)
    slopes = [
        spline.lattice(muscle.control, along, across, across, tuple(row)) for row in np.eye(3, dtype=int)
    ]
    belly_share = muscle.belly[1] - muscle.belly[0]
    volume = np.linalg.det(np.stack(slopes, axis=-1)).mean() * belly_share
    optimal = 0.6 * np.linalg.norm(slopes[0], axis=-1).mean() * belly_share
    length = np.linalg.norm(np.diff(centre_line(muscle), axis=0), axis=1).sum()
    return np.array([PEAK_STRESS * volume / optimal, optimal, max(length - optimal, 0.0), 1.0, 0.0])


@cache
def _everyday_poses() -> FloatArray:
    """Joint quaternions (poses, joints, 4): the neutral pose, then samples, each with its mirror image."""
    names = [SEGMENTS[joint] for joint in JOINTS]
    random = np.random.default_rng(0)
    angles = {
        name: np.radians(random.uniform(*np.transpose(limits), (128, 3))) for name, limits in _RANGES.items()
    }
    mirror = np.array([1.0, -1.0, -1.0])
    joints = []
    for name in names:
        turns = angles[part(name)] * (mirror if name.endswith(".R") else 1.0)
        turns = np.vstack([np.zeros(3), turns, turns * (mirror if name == part(name) else 1.0)])
        swing, twist = Rotation.from_rotvec(turns * [1, 1, 0]), Rotation.from_rotvec(turns * [0, 0, 1])
        joints.append((twist * swing if part(name) == "hand" else swing * twist).as_quat())
    return np.roll(np.stack(joints, axis=1), 1, axis=-1)
