"""What a host program and the worker exchange for Walk Path. This module needs only NumPy."""

from dataclasses import dataclass, field
from typing import Any

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.character import Animation, Character


@dataclass(frozen=True)
class WalkJob:
    """The arguments of `crowd.Stroller.of` and `crowd.walk_path`."""

    character: Character
    mapping: dict[str, str]
    height: float | None
    mass: float | None
    curve: FloatArray
    vertices: FloatArray  # of the terrain; none for level ground
    triangles: IntArray
    speeds: FloatArray
    fps: float
    ease: bool
    first_frame: int


@dataclass(frozen=True)
class Walked:
    animation: Animation
    carriers: dict[str, str]  # the bone that carries each canonical segment
    report: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Obstruction:
    """Why a path cannot be walked, and where."""

    cause: str
    remedy: str
    place: FloatArray  # (3,)


@dataclass(frozen=True)
class WalkOutcome:
    result: Walked | Obstruction
