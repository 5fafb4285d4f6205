"""The files that a host program and the worker exchange. This module needs only NumPy.

A job is a folder. The host writes `JOB`. The worker appends progress to `EVENTS`, one JSON object a line,
and writes each window of corrections and then `OUTCOME`. Records are `.npz` files: arrays as they are,
and the rest as one JSON tree. Nothing is pickled, so the two sides may run different Pythons.
"""

import json
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.body import Bones
from rlmuscle.character import Animation, Character, Scene
from rlmuscle.errors import InputError
from rlmuscle.results import MuscleSurface
from rlmuscle.settings import Settings

VERSION = 3
JOB = "job.npz"
EVENTS = "events.jsonl"
OUTCOME = "outcome.npz"
STAGES = {  # what the user reads, and roughly what share of the time it takes
    "start": ("Starting the engine", 0.05),
    "rig": ("Mapping the rig", 0.02),
    "anatomy": ("Fitting the anatomy", 0.13),
    "control": ("Finding activations", 0.20),
    "flesh": ("Simulating the flesh", 0.60),
}

PLOT_AXES = {"time": "Time", "gait": "Gait Cycle"}

Record = TypeVar("Record")


@dataclass(frozen=True)
class Job:
    character: Character
    animation: Animation
    settings: Settings
    mesh_sizes: tuple[int, ...]  # the skin's vertices, mesh by mesh
    mapping: dict[str, str] = field(default_factory=dict)  # corrections, as `map_rig` takes them
    scene: Scene = field(default_factory=Scene)


@dataclass(frozen=True)
class Basis:
    """One mesh's correction ahead of skinning, over a window of frames: `weights @ shapes`."""

    shapes: FloatArray  # (shapes, vertices, 3), m; none if the mesh does not move
    weights: FloatArray  # (frames, shapes), 0 to 1


@dataclass(frozen=True)
class Window:
    """The corrections over some consecutive frames. Each window has shapes of its own."""

    first: int  # index of the first frame within the animation
    skins: tuple[Basis, ...]  # in the order of `Job.mesh_sizes`
    muscles: Basis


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


@dataclass(frozen=True)
class Plot:
    """What `rlmuscle.control.plot` draws."""

    names: tuple[str, ...]
    frames: IntArray  # (frames,), the host's numbers
    activations: FloatArray  # (frames, muscles)
    strides: FloatArray  # as in `Outcome`
    over: str  # a key of `PLOT_AXES`


def window_file(index: int) -> str:
    return f"window-{index}.npz"


def write(path: Path, record: object) -> None:
    """Store a dataclass of arrays, tuples, JSON values and further such dataclasses."""
    arrays: dict[str, Any] = {}

    def flatten(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = f"array{len(arrays)}"
            arrays[name] = value
            return name
        if is_dataclass(value):
            return {part.name: flatten(getattr(value, part.name)) for part in fields(value)}
        return [flatten(item) for item in value] if isinstance(value, tuple) else value

    tree = json.dumps(flatten(record), default=lambda number: number.item())
    np.savez(path, version=VERSION, tree=np.frombuffer(tree.encode(), np.uint8), **arrays)


def read(path: Path, kind: type[Record]) -> Record:
    """The record that `write` stored."""
    with np.load(path, allow_pickle=False) as stored:
        if stored["version"] != VERSION:
            raise InputError("The add-on and the engine are of different versions. Install both again.")

        def build(hint: Any, value: Any) -> Any:
            if hint in (FloatArray, IntArray):
                return stored[value]
            if get_origin(hint) is UnionType:
                return None if value is None else build(get_args(hint)[0], value)
            if get_origin(hint) is tuple:
                return tuple(build(get_args(hint)[0], item) for item in value)
            if isinstance(hint, type) and is_dataclass(hint):
                return hint(**{name: build(part, value[name]) for name, part in get_type_hints(hint).items()})
            return value

        return build(kind, json.loads(stored["tree"].tobytes()))
