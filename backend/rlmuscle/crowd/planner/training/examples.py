"""Windows of past and future, cut from recordings and from ORCA scenes, and random batches of them."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.crowd.planner.context import Context, nearest_pasts
from rlmuscle.crowd.planner.maps import Map
from rlmuscle.crowd.planner.model import complex_noise
from rlmuscle.crowd.planner.plans import BEAT, KNOTS, PAST
from rlmuscle.crowd.planner.training.orca import SIDE, STEPS_PER_BEAT, random_scene

UCY = ("students001", "students003", "uni_examples", "zara01", "zara02", "zara03")
FUTURE = KNOTS + 1  # samples; the last knot's velocity needs the one after it
CELL = 0.2  # m, of the training maps
_SECONDS = 16.0  # of an ORCA scene
_ORIGIN = -SIDE / 2 * (1 + 1j)
_PLACINGS = 4  # tries to lay a map under a recorded walk


@dataclass(frozen=True)
class Examples:
    tracks: np.ndarray  # (examples, PAST + FUTURE)
    neighbours: np.ndarray  # as in `Context`
    maps: IntArray  # map 0 is empty
    people: IntArray

    @classmethod
    def join(cls, parts: list["Examples"]) -> "Examples":
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def __getitem__(self, rows: np.ndarray | slice) -> "Examples":
        return Examples(*(getattr(self, each.name)[rows] for each in fields(self)))

    def __len__(self) -> int:
        return len(self.tracks)


def read_recording(path: Path) -> np.ndarray:
    """Tracks (people, beats) from a CSV of t, id, x, y. They are NaN while a person is out of view."""
    time, name, x, y = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
    people, beats = np.unique(name, return_inverse=True)[1], np.floor(time / BEAT + 0.01).astype(int)
    tracks = np.full((people.max() + 1, beats.max() + 1), np.nan, complex)
    tracks[people, beats] = x + 1j * y
    return tracks


def pasts_at(tracks: np.ndarray, beat: int) -> tuple[IntArray, np.ndarray]:
    """Who is in view at this beat and the one before, and their pasts, carried straight back where unseen."""
    people = np.flatnonzero(np.isfinite(tracks[:, beat - 1 : beat + 1]).all(axis=1))
    past = np.full((len(people), PAST), np.nan, complex)
    past[:, max(PAST - 1 - beat, 0) :] = tracks[people, max(beat + 1 - PAST, 0) : beat + 1]
    for index in range(PAST - 3, -1, -1):
        past[:, index] = np.where(
            np.isnan(past[:, index]), 2 * past[:, index + 1] - past[:, index + 2], past[:, index]
        )
    return people, past


def cut(tracks: np.ndarray, map_index: int = 0, stride: int = 1) -> Examples:
    parts = []
    for beat in range(1, tracks.shape[1] - FUTURE, stride):
        people, past = pasts_at(tracks, beat)
        future = tracks[people, beat + 1 : beat + 1 + FUTURE]
        if len(who := np.flatnonzero(np.isfinite(future).all(axis=1))):
            whole = np.hstack([past, future])[who]
            parts.append(Examples(whole, nearest_pasts(past, who), np.full(len(who), map_index), people[who]))
    return Examples.join(parts)


def recorded(folder: Path) -> Examples:
    """UCY, forwards and backwards in time."""
    recordings = [read_recording(folder / f"{name}.csv") for name in UCY]
    return Examples.join([cut(tracks[:, ::way]) for tracks in recordings for way in (1, -1)])


def synthetic(random: np.random.Generator, scenes: int) -> tuple[Examples, FloatArray]:
    """Examples, and their maps (maps, x, y). Two scenes in three have obstacles."""
    made = [random_scene(random, _SECONDS, index % 3 > 0) for index in range(scenes)]
    parts, maps = [], [Map.of_boxes(made[0].boxes, SIDE, CELL).distances]
    for scene in made:
        if len(scene.boxes):
            maps.append(Map.of_boxes(scene.boxes, SIDE, CELL).distances)
        tracks = np.pad(scene.tracks[:, ::STEPS_PER_BEAT], ((0, 0), (2, 0)), mode="edge")
        parts.append(cut(tracks, len(maps) - 1 if len(scene.boxes) else 0, stride=2))
    return Examples.join(parts), np.array(maps)


def batch(
    random: np.random.Generator, real: Examples, orca: Examples, maps: FloatArray
) -> tuple[Context, np.ndarray]:
    """What the model sees of these examples, the real ones first, and the plans (examples, 1, KNOTS).

    Real walks are mirrored and scaled at random, and laid on a random map whose obstacles they miss. Half of
    them are seen as a tracker would: with noise, and with a velocity from the last two samples.
    """
    count = len(real)
    scale = np.where(
        random.random(count) < 0.1, random.uniform(1.4, 2.2, count), random.uniform(0.85, 1.4, count)
    )
    mirrored, tracked = random.random((2, count)) < 0.5

    def varied(places: np.ndarray) -> np.ndarray:
        places = scale * (places.T - real.tracks[:, PAST - 1])
        return np.where(mirrored, places.conj(), places).T

    walks, others = varied(real.tracks), varied(real.neighbours)
    others[random.random(others.shape[:2]) < random.uniform(-0.3, 0.6, (count, 1))] = np.nan
    spots = random.uniform(-8.0, 8.0, (_PLACINGS, count, 2)).view(complex)
    laid = (
        np.rint((walks + spots - _ORIGIN)[..., None].view(float) / CELL)
        .astype(int)
        .clip(0, maps.shape[1] - 1)
    )
    which = random.integers(len(maps), size=(_PLACINGS, count))
    clear = maps[which[..., None], laid[..., 0], laid[..., 1]].min(axis=-1) > 0.35
    first = clear.argmax(axis=0), np.arange(count)
    which = np.append(which[first] * clear[first] * (random.random(count) < 0.6), orca.maps)

    tracks = np.vstack([walks + spots[first], orca.tracks])
    neighbours = np.vstack([others + spots[first][..., None], orca.neighbours])
    velocities = (tracks[:, PAST:] - tracks[:, PAST - 2 : -2]) / (2 * BEAT)
    past, velocity = tracks[:, :PAST].copy(), velocities[:, 0].copy()
    shake = (tracked * 0.06 * random.random(count) ** 1.5)[:, None]
    past[:count] += shake * complex_noise(random, count, PAST)
    neighbours[:count] += shake[..., None] * complex_noise(random, *others.shape)
    velocity[:count] = np.where(tracked, (past[:count, -1] - past[:count, -2]) / BEAT, velocity[:count])
    ahead = np.exp(1j * np.angle(velocity + 0.02 * complex_noise(random, len(past))))
    seen = Context(
        past, velocity, ahead, neighbours, maps, which, (past[:, -1] - _ORIGIN) / CELL, ahead / CELL
    )
    return seen, seen.encode(velocities[:, None, 1:]).astype(np.complex64)
