"""What a crowd did, and what a host asks of the worker. This module needs only NumPy."""

from dataclasses import dataclass, field
from typing import Any

from rlmuscle.arrays import FloatArray
from rlmuscle.crowd.scene.description import CrowdScene

TRACK_SUFFIXES = (".csv", ".parquet")


@dataclass(frozen=True)
class Redo:
    """These people are planned anew, around those who are kept. Anyone else is left out."""

    people: tuple[str, ...]
    kept: dict[str, FloatArray]  # `Pedestrian.places`, by name
    take: int  # another number gives other plans


@dataclass(frozen=True)
class Pedestrian:
    name: str
    stream: int
    group: int  # the same for those who walk together
    actor: int  # past the scene's actors for the default body
    scale: float  # of the actor, as the scene has it
    height: float  # m
    mass: float  # kg
    width: float  # m, across the arms
    places: FloatArray  # (frames, 3), m, of the ground under the pelvis
    headings: FloatArray  # (frames,), rad from +X
    joints: FloatArray | None  # (frames, segments, 3), m; none in a preview
    falls: tuple[int, ...]  # frames, from 0
    arrived: bool


@dataclass(frozen=True)
class CrowdOutcome:
    people: tuple[Pedestrian, ...]  # without those who were kept
    fps: float
    report: dict[str, Any]


@dataclass(frozen=True)
class CrowdJob:
    scene: CrowdScene
    preview: bool = False
    redo: Redo | None = None
    animate: bool = True  # also leave each person's `Animation`, in `animation_file`
    first_frame: int = 0  # the host's number for it
    tracks: list[str] = field(default_factory=list)  # files to write


def animation_file(person: int) -> str:
    return f"person{person}.npz"
