"""Reads a crowd from a small TOML file. This module needs only NumPy."""

from dataclasses import fields
from pathlib import Path

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.crowd.scene.description import (
    CrowdScene,
    CrowdSettings,
    Manner,
    Shape,
    Stop,
    Stream,
    Vehicle,
    disc,
    flat,
    prism,
    rectangle,
)
from rlmuscle.errors import InputError
from rlmuscle.tables import Table

_OUTLINE = ("name", "at", "size", "angle", "radius")
_WALL_HEIGHT = 2.5  # m
_SLAB = 0.1  # m, of ground under its lowest point


def read_scene(path: Path) -> tuple[CrowdScene, list[Path]]:
    """The scene, without actors, and the files of the characters that its streams refer to."""
    top = Table.read(path)
    top.allow(
        "seconds",
        "fps",
        "ground",
        "obstacle",
        "vehicle",
        "people",
        (each.name for each in fields(CrowdSettings)),
    )
    characters: list[Path] = []
    parts = {
        "ground": tuple(_ground(table, number) for number, table in enumerate(top.tables("ground"), 1)),
        "streams": tuple(
            _stream(table, number, characters) for number, table in enumerate(top.tables("people"), 1)
        ),
        "obstacles": tuple(
            _obstacle(table, number) for number, table in enumerate(top.tables("obstacle"), 1)
        ),
        "vehicles": tuple(_vehicle(table, number) for number, table in enumerate(top.tables("vehicle"), 1)),
        "seconds": top.number("seconds", 10.0, 0.2, 3600.0),
        "fps": top.number("fps", 30.0, 1.0, 240.0),
        "settings": top.declared(CrowdSettings),
    }
    for key in ("ground", "people"):
        if not top.tables(key):
            top.refuse(None, f"it has no [[{key}]] table. Add one.")
    names = [stream.name for stream in parts["streams"]]
    for place, table in enumerate(top.tables("people")):
        if names[place] in names[:place]:
            table.refuse("name", f"the name '{names[place]}' is taken. Choose another.")
    try:
        return CrowdScene(**parts), characters
    except InputError as error:
        top.refuse(None, str(error))


def _name(table: Table, default: str) -> str:
    return table.get("name", str, '"Gate"', default)


def _size(table: Table) -> complex:
    size = table.numbers("size", "[4, 2]", 2)
    if size.min() <= 0:
        table.refuse("size", "a size must be above 0.")
    return complex(*size)


def _outline(table: Table, point: bool = False) -> np.ndarray:
    """A rectangle, a disc or, if that is allowed, a point."""
    at = complex(*table.numbers("at", "[0, 0]", 2)) if point or "at" in table.values else 0j
    if "radius" in table.values:
        if "size" in table.values:
            table.refuse("radius", "give a size or a radius, not both.")
        return disc(at, table.number("radius", low=0.0))
    if point and "size" not in table.values:
        return np.array([at])
    return rectangle(at, _size(table), np.radians(table.number("angle", 0.0)))


def _ground(table: Table, number: int) -> Shape:
    """A slab, a ramp or a flight of stairs that rises along its length."""
    table.allow(_OUTLINE, "height", "rise", "steps")
    corners, height, rise = _outline(table), table.number("height", 0.0), table.number("rise", 0.0)
    steps = table.get("steps", int, "6", 0) and table.number("steps", low=1, high=1000)
    bottom = min(height, height + rise, 0.0) - _SLAB
    if (rise or steps) and "size" not in table.values:
        table.refuse("rise", "a ramp or stairs need a size, not a radius.")
    if not steps:
        tops: FloatArray | float = height + rise * np.array([1.0, 0.0, 0.0, 1.0]) if rise else height
        return Shape(_name(table, f"Ground {number}"), prism(corners, bottom, tops))
    tread = (corners[0] - corners[1]) / steps
    first = np.array([corners[1] + tread, corners[1], corners[2], corners[2] + tread])
    flight = [
        prism(first + step * tread, bottom, height + rise * (step + 1) / steps) for step in range(steps)
    ]
    return Shape(_name(table, f"Stairs {number}"), np.concatenate(flight))


def _obstacle(table: Table, number: int) -> Shape:
    table.allow(_OUTLINE, "base", "height")
    base, height = table.number("base", 0.0), table.number("height", _WALL_HEIGHT, low=0.0)
    return Shape(_name(table, f"Obstacle {number}"), prism(_outline(table), base, base + height))


def _vehicle(table: Table, number: int) -> Vehicle:
    table.allow("name", "size", "path")
    times, x, y = table.numbers("path", "[[0, -20, 0], [8, 20, 0]], with rows of time, x and y", None, 3).T
    if len(times) < 2 or (np.diff(times) <= 0).any():
        table.refuse("path", "a path needs two rows or more, whose times rise.")
    fine = np.union1d(times, np.clip(np.append(times - 0.3, times + 0.3), times[0], times[-1]))
    centres = np.interp(fine, times, x + 1j * y)
    moves = np.gradient(centres, fine)
    moving = np.flatnonzero(np.abs(moves) > 1e-6)
    headings = np.interp(fine, fine[moving], np.unwrap(np.angle(moves[moving]))) if len(moving) else 0 * fine
    return Vehicle(
        _name(table, f"Vehicle {number}"), fine, centres, headings, np.full(len(fine), _size(table))
    )


def _area(table: Table, name: str, *more: str) -> Shape:
    table.allow(_OUTLINE, more)
    return Shape(_name(table, name), flat(_outline(table, point=True)))


def _stream(table: Table, number: int, characters: list[Path]) -> Stream:
    table.allow("name", "start", "waypoints", "goal", "characters", (each.name for each in fields(Manner)))
    name, example = _name(table, f"People {number}"), "{ at = [0, 0], size = [4, 2] }"
    places = {f"{name} waypoint {count}": each for count, each in enumerate(table.tables("waypoints"), 1)}
    places[f"{name} goal"] = table.table("goal", example)
    stops = [
        Stop(_area(each, label, "time"), each.number("time", None, low=0.0)) for label, each in places.items()
    ]
    files = [table.path.parent / file for file in table.texts("characters", '["hero.glb"]', [])]
    for file in files:
        if not file.is_file():
            table.refuse("characters", f"there is no file {file}. Paths start at the scene file's folder.")
        if file not in characters:
            characters.append(file)
    start = _area(table.table("start", example), f"{name} start")
    return Stream(name, start, tuple(stops), table.declared(Manner), tuple(map(characters.index, files)))
