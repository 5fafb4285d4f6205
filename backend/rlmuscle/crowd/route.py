"""A drawn curve, laid on the terrain and checked, and the timed path along it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter, uniform_filter1d

from rlmuscle.arrays import FloatArray
from rlmuscle.crowd.paths import MAX_SPEED, Path
from rlmuscle.crowd.physics import FPS
from rlmuscle.crowd.terrain import STEP_UP, Terrain
from rlmuscle.errors import InputError

SPACING = 0.05  # m
MAX_LENGTH = 2000.0  # m
MAX_SLOPE = np.radians(26.0)
MAX_RISE = 0.24  # m, of one step up or down
MAX_STAIRS = np.radians(39.0)
ACCELERATION = 1.3  # m/s², along the path
_STOREYS = 64
_HALF_WIDTH = 0.12  # m, that must be free on each side


class Unwalkable(InputError):
    """`place` (3,) is where."""

    def __init__(self, cause: str, remedy: str, place: FloatArray) -> None:
        super().__init__(f"{cause} at ({', '.join(f'{value:.2f}' for value in place)}). {remedy}.")
        self.cause, self.remedy, self.place = cause, remedy, place


@dataclass(frozen=True)
class Route:
    """Samples `SPACING` apart, seen from above."""

    places: np.ndarray  # complex x + iy, m
    levels: FloatArray  # m, of the ground
    comfortable: FloatArray  # m/s, the most at which a person would take each place's ground

    @classmethod
    def along(cls, curve: FloatArray, terrain: Terrain, height: float) -> "Route":
        """Lay a curve (points, 3) on the ground, for a body of some height, or raise `Unwalkable`.

        It starts on the storey that is nearest to the curve's first point, and keeps to it.
        """
        places = _resampled(curve)
        levels = _follow_ground(places, curve[0, 2], terrain, height)
        ahead = np.gradient(places) / np.maximum(np.abs(np.gradient(places)), 1e-9)
        _check(places, ahead, levels, terrain, height)
        grade = np.abs(uniform_filter1d(np.gradient(levels, SPACING), 16))
        rough = maximum_filter1d(np.abs(np.diff(levels, 2, prepend=levels[0], append=levels[-1])), 15)
        comfortable = comfortable_speed(maximum_filter1d(grade, 11), rough)
        return cls(places, levels, comfortable)

    def rejoined(self, place: complex, reached: float) -> "Route":
        """The rest of the route, from a place beside the distance `reached`."""
        first, last = (max(round((reached + reach) / SPACING), 0) for reach in (-3.0, 2.0))
        away = np.abs(self.places[first:last] - place)
        join = min(first + away.argmin() + round(max(away.min(), 0.5) / SPACING), len(self.places) - 1)
        places = np.append(place, self.places[join:])
        if np.abs(np.diff(places)).sum() < 3 * SPACING:
            places = self.places[-4:]
        places = _resampled(np.column_stack([places.real, places.imag]))
        samples = np.maximum(np.arange(len(places)) + len(self.places) - len(places), 0)
        return Route(places, self.levels[samples], self.comfortable[samples])

    @property
    def length(self) -> float:
        return SPACING * (len(self.places) - 1)

    def timed(self, speeds: FloatArray, ease: bool, most_frames: int = 10**6) -> tuple[Path, FloatArray]:
        """The path from rest to rest, and the distance on each frame.

        `speeds` are wanted on each frame, and the last from then on. With `ease`, hard ground slows it.
        """
        facing = np.unwrap(np.angle(np.gradient(self.places)))
        bend = np.abs(np.gradient(facing, SPACING)) + 1e-9
        cornering = np.maximum(np.minimum(np.sqrt(1.8 / bend), 2.0 / bend), 0.15)
        limit = np.minimum(cornering, self.comfortable if ease else MAX_SPEED) ** 2
        limit[-1] = 0.0
        braking = 2 * ACCELERATION * SPACING * np.arange(len(limit))
        limit = np.minimum.accumulate((limit + braking)[::-1])[::-1] - braking
        speed, distances = 0.0, [0.0]
        while distances[-1] < self.length - 0.005 and len(distances) < most_frames:
            if len(distances) >= len(speeds) and speeds[-1] <= 0.0 and speed <= 0.0:
                break
            sample, share = divmod(distances[-1] / SPACING, 1.0)
            allowed = max((1 - share) * limit[int(sample)] + share * limit[int(sample) + 1], 0.0) ** 0.5
            wanted = min(speeds[min(len(distances), len(speeds)) - 1], MAX_SPEED)
            speed = min(max(wanted, speed - ACCELERATION / FPS), speed + ACCELERATION / FPS, allowed)
            distances.append(min(distances[-1] + speed / FPS, self.length))
        samples, at = np.arange(len(self.places)), np.array(distances) / SPACING
        return Path(np.interp(at, samples, self.places), np.interp(at, samples, facing)), np.array(distances)


def comfortable_speed(grade: FloatArray, rough: FloatArray) -> FloatArray:
    """m/s, on ground with this rise over run, and with steps or kinks `rough` metres high."""
    return np.minimum(
        np.interp(grade, (0.08, 0.2, 0.36, 0.55), (MAX_SPEED, 2.0, 1.2, 0.7)),
        np.interp(rough, (0.03, 0.08, 0.15), (MAX_SPEED, 1.3, 0.75)),
    )


def _resampled(curve: FloatArray) -> np.ndarray:
    """Even samples, with the corners a little rounded."""
    if not np.isfinite(curve).all():
        raise InputError("The path has points that are not numbers. Repair the curve.")
    places = curve[:, :2] @ (1, 1j)
    for rounding in (2.0, 0.0):
        along = np.append(0.0, np.abs(np.diff(places)).cumsum())
        if not 2 * SPACING <= along[-1] <= MAX_LENGTH:
            raise InputError(
                f"Seen from above, the path is {along[-1]:.4g} m long. "
                f"Draw one of {2 * SPACING:g} to {MAX_LENGTH:g} m along the ground."
            )
        places = np.interp(np.linspace(0.0, along[-1], round(along[-1] / SPACING) + 1), along, places)
        if rounding:
            places = gaussian_filter1d(np.pad(places, 8, "reflect", reflect_type="odd"), rounding)[8:-8]
    return places


def _storeys(places: np.ndarray, terrain: Terrain) -> FloatArray:
    """(places, faces): the heights of all that is over or under each, from the top down; then NaN."""
    found = [terrain.heights(places)]
    while len(found) < _STOREYS and (more := np.isfinite(found[-1])).any():
        found.append(np.full(len(places), np.nan))
        found[-1][more] = terrain.heights(places[more], found[-2][more] - 1e-3)
    return np.column_stack(found)


def _follow_ground(places: np.ndarray, near: float, terrain: Terrain, height: float) -> FloatArray:
    """The height of the ground at each place. From where the ground ends, it is NaN."""
    storeys, levels = _storeys(places, terrain), np.full(len(places), np.nan)
    first = storeys[0, np.isfinite(storeys[0])]
    first = first[-np.diff(first, prepend=np.inf) > 0.9 * height]
    if not len(first):
        raise Unwalkable("The path starts off the ground", "Move it over the ground", _point(places[0], near))
    level, missed = first[np.abs(first - near).argmin()], 0
    for sample, faces in enumerate(storeys.tolist()):
        under = next((face for face in faces if face <= level + STEP_UP), np.nan)
        missed = 0 if under > level - MAX_RISE else missed + 1
        if missed > 1 and np.isnan(under):
            break
        levels[sample] = level = level if missed == 1 else under  # one sample may have met a crack
    return levels


def _point(place: complex, level: float) -> FloatArray:
    return np.array([place.real, place.imag, level])


def _check(
    places: np.ndarray, ahead: np.ndarray, levels: FloatArray, terrain: Terrain, height: float
) -> None:
    """Raise for the first place that cannot be walked."""
    lost = np.isnan(levels)
    levels = np.where(lost, levels[~lost][-1], levels)
    rises = np.diff(levels, append=levels[-1])
    moves = np.diff(places, append=places[-1] + 1e-3 * ahead[-1])
    wall = np.zeros(len(places), bool)
    for aside in (-_HALF_WIDTH, 0.0, _HALF_WIDTH):
        for share in (0.25, 0.5, 0.75):
            starts = places + 1j * aside * ahead
            steps = np.diff(starts, append=starts[-1] + moves[-1])
            origins = np.column_stack([starts.real, starts.imag, levels + share * height])
            wall |= terrain.distances(origins, np.column_stack([steps.real, steps.imag, 0 * levels])) <= 1.0
    knees = np.column_stack([places.real, places.imag, levels + STEP_UP])
    low = terrain.distances(knees, np.array([0.0, 0.0, 1.0])) + STEP_UP < 0.95 * height
    left, right = (
        terrain.heights(places + side * 0.04j * ahead, levels + STEP_UP) - levels for side in (1, -1)
    )
    across = np.nan_to_num(np.minimum(np.abs(left), np.abs(right))) / 0.04
    slope = np.arctan(median_filter(np.hypot(rises / SPACING, across), 13, mode="nearest"))
    flight = np.arctan(np.abs(uniform_filter1d(rises / SPACING, 30, mode="constant")))
    degrees = np.degrees
    faults = (
        (wall, "The path goes through a wall", "Lead it around"),
        (lost, "The path leaves the ground", "Keep it over the ground, or add ground there"),
        (rises > MAX_RISE, "The path meets a step that is too high", "Lead it around, or add a stair"),
        (rises < -MAX_RISE, "The path goes over a drop", "Lead it around, or add a stair"),
        (low, "The path has no headroom", "Lead it around, or raise the ceiling"),
        (slope > MAX_SLOPE, "The path is too steep", f"Keep to slopes under {degrees(MAX_SLOPE):.0f}°"),
        (flight > MAX_STAIRS, "The path is too steep", f"Keep to stairs under {degrees(MAX_STAIRS):.0f}°"),
    )
    found = [(int(where.argmax()), order) for order, (where, *_) in enumerate(faults) if where.any()]
    if found:
        sample, order = min(found)
        raise Unwalkable(*faults[order][1:], _point(places[sample], levels[sample]))
