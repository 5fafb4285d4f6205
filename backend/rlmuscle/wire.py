"""The files that a host program and the worker exchange. This module needs only NumPy.

A job is a folder. The host writes `JOB`. The worker appends progress to `EVENTS`, one JSON object a line,
and writes its results, with `OUTCOME` last. Each file holds one record (see `rlmuscle.records`).
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Bones
from rlmuscle.character import Animation, Character, Scene
from rlmuscle.direction import Direction
from rlmuscle.records import read as read
from rlmuscle.records import write as write
from rlmuscle.results import MuscleSurface, TetMesh
from rlmuscle.settings import Settings

JOB = "job.zip"
EVENTS = "events.jsonl"
OUTCOME = "outcome.zip"

# Choices of `Settings.bake_to`. All that are not compact hold each frame as it was simulated.
COMPACT, ON_DISK = ("compact", "keys"), ("pc2", "alembic", "usd")

PLOT_AXES = {"time": "Time", "gait": "Gait Cycle"}


@dataclass(frozen=True)
class Job:
    character: Character
    animation: Animation
    settings: Settings
    mesh_sizes: tuple[int, ...]  # the skin's vertices, mesh by mesh
    mapping: dict[str, str] = field(default_factory=dict)  # corrections, as `map_rig` takes them
    scene: Scene = field(default_factory=Scene)
    direction: Direction = field(default_factory=Direction)
    cache: str | None = None  # the folder of a `rlmuscle.cache.Cache`


@dataclass(frozen=True)
class Basis:
    """One mesh's correction ahead of skinning, over a window of frames: `weights @ shapes`."""

    shapes: FloatArray  # (shapes, vertices, 3), m; none if the mesh does not move
    weights: FloatArray  # (frames, shapes), 0 to 1


@dataclass(frozen=True)
class Tiers:
    """One mesh's correction over a window, where each piece of the mesh has shapes of its own, in threes.

    Each vertex has some consecutive rows, and moves by the sum of what they give. A row of tier `t` gives
    `(scales[0, t] * weights[frame, t]) @ shapes[row]`, and the same again with `scales[1, t]` and only the
    signed fractions of the weights and shapes, which hold three more.
    """

    depth: IntArray  # (vertices,), how many rows each has
    tier: IntArray  # (rows,)
    shapes: FloatArray  # (rows, 3 shapes, 3)
    weights: FloatArray  # (frames, tiers, 3 shapes)
    scales: FloatArray  # (2, tiers, 3 shapes), m


@dataclass(frozen=True)
class Window:
    """The corrections over some consecutive frames. Each window has shapes of its own."""

    first: int  # index of the first frame within the animation
    skins: tuple[Basis, ...]  # in the order of `Job.mesh_sizes`
    muscles: Basis | Tiers
    bones: Basis | Tiers | None = None  # where some move otherwise than their carriers
    tets: FloatArray | None = None  # (frames, vertices of `Outcome.tets`, 3), m, posed

    def corrections(self) -> tuple[Basis | Tiers | None, ...]:
        return (*self.skins, self.muscles, self.bones)


@dataclass(frozen=True)
class Outcome:
    """All of a finished simulation but its windows."""

    carriers: IntArray  # (segments,), the armature bone that skins each segment's muscles and bones
    surface: MuscleSurface
    bones: Bones
    activations: FloatArray  # (frames, muscles), in the order of `surface.names`
    windows: int
    report: dict[str, Any]
    strides: FloatArray = field(default_factory=lambda: np.zeros((0, 4)))  # see `control.Effort`
    tets: TetMesh | None = None  # only for the forms that are `ON_DISK`


@dataclass(frozen=True)
class Plot:
    """What `rlmuscle.control.plot` draws."""

    names: tuple[str, ...]
    frames: IntArray  # (frames,), the host's numbers
    activations: FloatArray  # (frames, muscles)
    strides: FloatArray  # as in `Outcome`
    over: str  # a key of `PLOT_AXES`


def window_file(index: int) -> str:
    return f"window-{index}.zip"
