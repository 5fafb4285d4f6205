"""The line muscles of one body: paths from its anatomy, and strengths and fibres from `muscles.csv`.

The table's measured rows come from the OpenSim models of Lai and Uhlrich (legs), Seth (shoulder),
Mortensen (neck) and Holzbaur (elbow); rows marked `estimate` are model-labelled. Only the calf's tendon
stretches (see `elastic`).
"""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from rlmuscle import hill, spline
from rlmuscle.anatomy import measure_height, reference_figure
from rlmuscle.anatomy.atlas import load_atlas
from rlmuscle.arrays import FloatArray
from rlmuscle.body import Body, Muscle
from rlmuscle.control.axes import JOINTS, part
from rlmuscle.control.elastic import CALF
from rlmuscle.control.paths import Paths
from rlmuscle.control.pivots import with_anatomical_pivots
from rlmuscle.control.rigid import MODEL_HEIGHT, MODEL_MASS, STEP, rest_quaternions
from rlmuscle.control.tracing import Tracer, centre_line
from rlmuscle.skeleton import INDEX, SEGMENTS

TABLE = Path(__file__).with_name("muscles.csv")
PEAK_STRESS = 6e5  # Pa, for a muscle that the table lacks
CALF_STRENGTH = 0.7  # of the model's, whose calves would walk on a quarter of their activation
VOLUME_COST = 0.5  # the power of a muscle's volume by which its squared activation counts
NEUTRAL_FIBRE = (0.6, 0.97)  # optimal lengths allowed in the neutral pose
WORKING_FIBRE = (0.45, 1.3)  # and over everyday movement
FIBRE_LIMITS = (0.4, 1.5)  # a pose that no person could take gives the force of the nearest length here
FASTEST_FIBRE = 6.0  # optimal lengths a second; faster motion gets the force of this speed
PASSIVE_LIMIT = 1.15  # beyond this a relaxed muscle's force grows no more: a real tendon would give

# Each deep muscle runs along the atlas muscle that covers it, as far as the given segment.
_DEEP_SPINE = {
    "longissimus_thoracis": ("multifidus_lumborum", "lumbar"),
    "iliocostalis_lumborum": ("quadratus_lumborum", "lumbar"),
    "semispinalis_cervicis": ("multifidus_cervicis", "neck"),
    "semispinalis_capitis": ("suboccipitals", "head"),
}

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
    "foot": ((-35, 30), (-12, 12), (0, 0)),
    "toes": ((-35, 10), (0, 0), (0, 0)),
}


@dataclass(frozen=True)
class LineMuscles:
    """The atlas's muscles in their order, then the deep ones that it does not draw."""

    body: Body  # with the pivots that the paths turn about
    names: tuple[str, ...]
    paths: Paths
    max_force: FloatArray  # (muscles,), N
    optimal_length: FloatArray  # (muscles,), m
    tendon_slack: FloatArray  # (muscles,), m
    rest_fibre_length: FloatArray  # (muscles,), optimal lengths

    @property
    def freedom(self) -> FloatArray:
        """How cheap each muscle's activation is: effort grows with the volume that is active."""
        volume = self.max_force * self.optimal_length
        return ((np.median(volume) / volume) ** VOLUME_COST).astype(np.float32)

    def fibres(self, lengthening: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Length and velocity in `hill`'s units, of fibres (steps, muscles) metres longer than at rest."""
        strain = (lengthening / self.optimal_length.astype(np.float32)).astype(np.float32, copy=False)
        length = np.clip(self.rest_fibre_length.astype(np.float32) + strain, *FIBRE_LIMITS)
        return length, np.clip(np.gradient(strain, STEP, axis=0), -FASTEST_FIBRE, FASTEST_FIBRE)


def passive_force(length: FloatArray) -> FloatArray:
    return hill.passive_force_length(np.minimum(length, np.float32(PASSIVE_LIMIT)))


def line_muscles(body: Body) -> LineMuscles:
    """Derive every muscle's line: lengths scale by height, and forces by strength and mass over height."""
    body = replace(with_anatomical_pivots(body), muscles=_with_deep_spine(body.muscles))
    length_scale = body.height / MODEL_HEIGHT
    force_scale = body.strength * body.mass / MODEL_MASS / length_scale
    scale = np.array([force_scale, length_scale, length_scale, 1.0, length_scale])
    rows = [
        scale * _table()[part(muscle.name)] if part(muscle.name) in _table() else row_from_volume(muscle)
        for muscle in body.muscles
    ]
    force, optimal, slack, neutral_fibre, pronation_arm = np.array(rows).T
    force[[muscle.name.startswith(CALF) for muscle in body.muscles]] *= CALF_STRENGTH
    paths = _paths(body, pronation_arm)

    # One line on a rigid tendon stretches its fibres more than a whole muscle does, so fibres are made
    # long enough to work through everyday movement.
    lengthening = paths.lengthening(_everyday_poses())
    neutral = lengthening[0]
    reach = np.percentile(lengthening - neutral, (5, 95), axis=0)
    optimal = np.maximum(optimal, (reach[1] - reach[0]) / (WORKING_FIBRE[1] - WORKING_FIBRE[0]))
    neutral_fibre = np.clip(neutral_fibre, *(np.array(WORKING_FIBRE)[:, None] - reach / optimal))
    neutral_fibre = np.clip(neutral_fibre, *NEUTRAL_FIBRE)
    names = tuple(muscle.name for muscle in body.muscles)
    return LineMuscles(body, names, paths, force, optimal, slack, neutral_fibre - neutral / optimal)


def _paths(body: Body, pronation_arms: FloatArray) -> Paths:
    """A muscle of the atlas is traced there: squeezed into a skin, it may lose a third of its leverage."""
    atlas, skeleton = load_atlas(), body.figure.skeleton
    originals = {muscle.name: muscle for muscle in _with_deep_spine(atlas.muscles)}
    on_atlas = Tracer(atlas.skeleton, _atlas_height(), body.height)
    on_body = Tracer(skeleton, body.height, body.height)
    rows = [
        row | {"muscle": index}
        for index, (muscle, arm) in enumerate(zip(body.muscles, pronation_arms, strict=True))
        for row in (on_atlas if muscle.name in originals else on_body).crossings(
            originals.get(muscle.name, muscle), arm
        )
    ]
    columns = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    return Paths(len(body.muscles), rest=rest_quaternions(skeleton), **columns)


@cache
def _atlas_height() -> float:
    return measure_height(reference_figure())


def _with_deep_spine(muscles: Sequence[Muscle]) -> tuple[Muscle, ...]:
    """Add the short, unseen muscles without which the spine could not hold its curve."""
    deep = [
        replace(
            muscle,
            name=muscle.name.replace(cover, name),
            insertion=replace(muscle.insertion, segment=INDEX[segment]),
        )
        for muscle in muscles
        for cover, (name, segment) in _DEEP_SPINE.items()
        if part(muscle.name) == cover
    ]
    return (*muscles, *deep)


@cache
def _table() -> dict[str, FloatArray]:
    with TABLE.open(newline="") as file:
        return {row[0]: np.array(row[1:-1], float) for row in list(csv.reader(file))[1:]}


def row_from_volume(muscle: Muscle) -> FloatArray:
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
        name: np.radians(random.uniform(np.min(limits, 1), np.max(limits, 1), (128, 3)))
        for name, limits in _RANGES.items()
    }
    mirror = np.array([1.0, -1.0, -1.0])
    joints = []
    for name in names:
        turns = angles[part(name)] * (mirror if name.endswith(".R") else 1.0)
        turns = np.vstack([np.zeros(3), turns, turns * (mirror if name == part(name) else 1.0)])
        swing, twist = Rotation.from_rotvec(turns * [1, 1, 0]), Rotation.from_rotvec(turns * [0, 0, 1])
        joints.append((twist * swing if part(name) == "hand" else swing * twist).as_quat())
    return np.roll(np.stack(joints, axis=1), 1, axis=-1)
