"""What an animator asks for besides the settings: edits, curves, painted maps and muscles of their own."""

from dataclasses import dataclass, field

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Edit:
    """A change to some muscles. Each array has a value for every frame, or one for all.

    An activation becomes `gain * activation + offset`, then moves the share `override` of the way to `level`.
    """

    muscles: str  # as `rlmuscle.groups.chosen` reads it
    gain: FloatArray = field(default_factory=lambda: np.ones(1))
    offset: FloatArray = field(default_factory=lambda: np.zeros(1))
    override: FloatArray = field(default_factory=lambda: np.zeros(1))
    level: FloatArray = field(default_factory=lambda: np.ones(1))
    mute: FloatArray = field(default_factory=lambda: np.zeros(1))  # 1 leaves the muscles slack
    size: float = 1.0  # of their thickness


@dataclass(frozen=True)
class Curves:
    """Activations to use as they are, in place of the policy's and the optimiser's."""

    names: tuple[str, ...]
    values: FloatArray  # (frames, muscles), 0 to 1


@dataclass(frozen=True)
class OwnMuscle:
    """A closed mesh between two bones, in the space and rest pose of the character's skin."""

    name: str
    origin: str  # a bone of the armature
    insertion: str
    vertices: FloatArray  # (vertices, 3), m
    triangles: IntArray  # (triangles, 3)
    ends: FloatArray | None = None  # (vertices, 2), over 0.5 where it attaches; found if there is none
    spindle: bool = False  # whether the vertices are those of `rlmuscle.own.spindle`, wherever they now lie


@dataclass(frozen=True)
class Direction:
    edits: tuple[Edit, ...] = ()  # applied in this order
    curves: Curves | None = None  # needed if `Settings.source` is "curves", and else ignored
    muscles: tuple[OwnMuscle, ...] = ()
    influence: FloatArray | None = None  # (skin vertices,); these three are as in `rlmuscle.look.Look`
    fat: FloatArray | None = None
    sliding: FloatArray | None = None
