"""A crowd as a host or a scene file describes it: metres, seconds, Z up. This module needs only NumPy.

Places on the ground are complex x + iy. Settings are declared as in `rlmuscle.settings`.
"""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.character import Character
from rlmuscle.errors import InputError
from rlmuscle.settings import check

MAX_PEOPLE = 5000
MAX_PERSON_SECONDS = 60_000


def _setting(default: Any, label: str, help: str, *limits: float, **more: Any) -> Any:
    about = {"range": limits, "typical": default} if limits else {}
    return field(default=default, metadata={"label": label, "help": help, **about, **more})


@dataclass(frozen=True)
class CrowdSettings:
    seed: int = _setting(0, "Seed", "Another seed gives another crowd", 0, 2**31 - 1)
    attention: float = _setting(
        0.0,
        "Attention",
        "How much more (above 0) or less the planner itself heeds people and walls",
        -1.0,
        2.0,
    )
    caution: float = _setting(
        1.0, "Caution", "How strongly people avoid ground that their bodies find hard to walk", 0.0, 5.0
    )


@dataclass(frozen=True)
class Manner:
    """How the people of one `Stream` are and walk."""

    count: int = _setting(10, "People", "How many start here", 1, MAX_PEOPLE)
    speed: float = _setting(1.3, "Speed (m/s)", "Their usual speed: 1.3 walks, 2.5 jogs", 0.3, 3.0)
    speed_spread: float = _setting(0.12, "Speed Spread", "How much speeds differ, as a share", 0.0, 0.5)
    size_spread: float = _setting(
        0.05, "Size Spread", "How much heights and builds differ, as a share", 0.0, 0.15
    )
    delay: float = _setting(0.0, "Delay (s)", "When the first set off", 0.0, 3600.0)
    stagger: float = _setting(1.5, "Stagger (s)", "How long after the first the last set off", 0.0, 3600.0)
    group_size: int = _setting(1, "Group Size", "How many walk together", 1, 8)
    grouped: float = _setting(1.0, "In Groups", "The share of the people who are in such groups", 0.0, 1.0)
    formation: str = _setting(
        "social",
        "Formation",
        "How a group keeps together",
        choices={"social": "Social", "abreast": "Side by Side"},
    )
    avoid_people: float = _setting(1.0, "Avoid People", "How hard they try; at 0, bodies bump", 0.0, 5.0)
    avoid_obstacles: float = _setting(
        1.0, "Avoid Obstacles", "How hard they try, for fixed and moving ones", 0.0, 5.0
    )


@dataclass(frozen=True)
class Shape:
    """Ground or a fixed obstacle; or an area, of which only the outline from above counts."""

    name: str
    triangles: FloatArray  # (triangles, 3, 3), m; they may be mere lines or points


@dataclass(frozen=True)
class Vehicle:
    """An obstacle that moves: a level box. Before the first time and after the last, it stands."""

    name: str
    times: FloatArray  # (keys,), s
    centres: np.ndarray  # (keys,)
    headings: FloatArray  # (keys,), rad, of its length from +X, without jumps of a full turn
    sizes: np.ndarray  # (keys,), length + i width


@dataclass(frozen=True)
class Stop:
    area: Shape
    time: float | None = None  # s, at which to be there


@dataclass(frozen=True)
class Actor:
    """A character that people are copies of."""

    name: str
    character: Character
    mapping: dict[str, str] = field(default_factory=dict)  # corrections, as for `rig.map_rig`
    height: float | None = None  # m; by default, as it stands
    mass: float | None = None  # kg; by default, from its volume


@dataclass(frozen=True)
class Stream:
    """People who start in one area, pass any waypoints, and stay at the last stop."""

    name: str
    start: Shape
    stops: tuple[Stop, ...]
    manner: Manner = field(default_factory=Manner)
    actors: tuple[int, ...] = ()  # places in `CrowdScene.actors`; by default a body of usual proportions


@dataclass(frozen=True)
class CrowdScene:
    ground: tuple[Shape, ...]
    streams: tuple[Stream, ...]
    obstacles: tuple[Shape, ...] = ()
    vehicles: tuple[Vehicle, ...] = ()
    actors: tuple[Actor, ...] = ()
    seconds: float = 10.0
    fps: float = 30.0
    settings: CrowdSettings = field(default_factory=CrowdSettings)

    def __post_init__(self) -> None:
        owned: list[tuple[str, Any]] = [(each.name, each.manner) for each in self.streams]
        for owner, values in [("", self.settings), *owned]:
            for setting in fields(values):
                check(setting, getattr(values, setting.name), owner)
        if not self.ground:
            raise InputError("The crowd has no ground. Give it some to walk on.")
        if not self.streams:
            raise InputError("The crowd has no people. Give it a start area and a goal.")
        if self.frames < 2:
            raise InputError("The crowd would last less than two frames. Lengthen the shot.")
        people = sum(stream.manner.count for stream in self.streams)
        if people > MAX_PEOPLE or people * self.seconds > MAX_PERSON_SECONDS:
            raise InputError(
                f"The crowd is {people} people for {self.seconds:g} s. The limits are {MAX_PEOPLE} people, "
                f"and {MAX_PERSON_SECONDS} for people times seconds. Use fewer, or split the shot."
            )
        for stream in self.streams:
            if not stream.stops:
                raise InputError(f"'{stream.name}' has no goal. Give it one.")
        areas = [area for each in self.streams for area in (each.start, *(stop.area for stop in each.stops))]
        for shape in (*self.ground, *self.obstacles, *areas):
            if not (len(shape.triangles) and np.isfinite(shape.triangles).all()):
                raise InputError(f"'{shape.name}' has no faces, or a vertex that is not a number. Mend it.")

    @property
    def frames(self) -> int:
        return round(self.seconds * self.fps) + 1


def person_name(stream: str, index: int) -> str:
    return f"{stream} {index + 1:03}"


def flat(corners: np.ndarray, height: float = 0.0) -> FloatArray:
    """The triangles of a level convex polygon, of a line, or of a point."""
    corners = np.pad(np.atleast_1d(corners), (0, max(3 - np.size(corners), 0)), mode="edge")
    fan = np.column_stack([np.full(len(corners) - 2, corners[0]), corners[1:-1], corners[2:]])
    return np.stack([fan.real, fan.imag, np.full(fan.shape, height)], axis=-1)


def rectangle(centre: complex, size: complex, heading: float = 0.0) -> np.ndarray:
    """Its corners, anticlockwise."""
    half = np.array([size, -size.conjugate(), -size, size.conjugate()]) / 2
    return centre + half * np.exp(1j * heading)


def disc(centre: complex, radius: float) -> np.ndarray:
    return centre + radius * np.exp(2j * np.pi * np.arange(24) / 24)


def prism(corners: np.ndarray, bottom: float, top: float | FloatArray) -> FloatArray:
    """The triangles of an upright solid on a convex polygon. `top` may give a height for each corner."""
    low, high = (
        np.column_stack([corners.real, corners.imag, np.broadcast_to(z, corners.shape)])
        for z in (bottom, top)
    )
    count = len(corners)
    this, following = np.arange(count), np.roll(np.arange(count), -1)
    fan = np.column_stack([0 * this, this, following])[1:-1]
    sides = [[low[this], low[following], high[following]], [low[this], high[following], high[this]]]
    return np.concatenate([low[fan[:, ::-1]], high[fan], *(np.stack(side, axis=1) for side in sides)])
