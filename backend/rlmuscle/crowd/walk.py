"""Walk Path: one character along one curve."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.character import Animation
from rlmuscle.crowd.characters import Stroller
from rlmuscle.crowd.party import Party
from rlmuscle.crowd.paths import MAX_SPEED, Path
from rlmuscle.crowd.physics import FPS
from rlmuscle.crowd.route import SPACING, Route, Unwalkable
from rlmuscle.crowd.terrain import Terrain
from rlmuscle.errors import InputError

MAX_FRAMES = 10_000
LATE = 0.8  # m behind its path, at which a walker stops chasing it and goes on from where it is
MOST_SETBACKS = 3  # within two metres, after which it gives up
MOST_DOWN = 20.0  # s
_PAUSE = 9  # frames of standing before it sets off, in which it shifts its weight
_COMING_TO_REST = 90  # frames, at most


@dataclass(frozen=True)
class Walk:
    animation: Animation
    falls: tuple[int, ...]  # the frames, from 0, on which it fell
    path_error: float  # m, the mean distance from where it should have been
    arrived: bool
    warnings: tuple[str, ...]


def walk_path(
    stroller: Stroller,
    curve: FloatArray,
    terrain: Terrain | None = None,
    speed: float | FloatArray = 1.3,
    fps: float = 30.0,
    *,
    ease: bool = True,
    first_frame: int = 0,
    progress: Callable[[float], None] = lambda share: None,
) -> Walk:
    """Walk from rest along a curve (points, 3), and stop at its end. Lengths are the character's.

    Without a terrain the ground is level, at the curve's lowest point. `speed` is in m/s; an array gives one
    for each frame, and its last from then on. With `ease` it slows for stairs and steep ground. Messages
    count frames from `first_frame`. A path that cannot be walked raises `Unwalkable`, which has its place.
    """
    scale, rate = stroller.scale, fps / stroller.tempo / FPS  # the host's frames in one of the walker's
    speeds = _speeds(np.atleast_1d(speed), rate, first_frame) * stroller.tempo
    curve = scale * np.asarray(curve, float).reshape(-1, 3)
    if len(curve) < 2:
        raise InputError("The path has fewer than two points. Draw a curve along the ground.")
    ground = (
        Terrain(scale * terrain.vertices, terrain.triangles)
        if terrain
        else Terrain.level(curve, curve[:, 2].min())
    )
    try:
        route = Route.along(curve, ground, stroller.build.height)
    except Unwalkable as error:
        raise Unwalkable(error.cause, error.remedy, error.place / scale) from None
    most = int((MAX_FRAMES - 1) / rate)
    path, distances = route.timed(speeds, ease, most_frames=most)
    if len(distances) >= most - _COMING_TO_REST:
        raise InputError(
            f"The walk would take over {MAX_FRAMES:,} frames. Shorten the path, or raise the speed."
        )

    party = Party([stroller.build], ground, [path], route.levels[:1])
    errors, setbacks, begun, late = [], [], 0, []
    while party.frame < most:
        clock = party.frame - begun
        if clock >= len(distances) + (_COMING_TO_REST if party.walkers.strides["stepping"][0] else _PAUSE):
            break
        party.step()
        reached = distances[min(clock, len(distances) - 1)]
        if party.frame % 100 == 0:
            progress(reached / route.length)
        if not party.down[0] and party.errors[0] < LATE:
            errors.append(party.errors[0])
            continue
        late += [] if party.down[0] else [party.frame]
        deadline = min(party.frame + MOST_DOWN * FPS, most)
        while party.down[0] and party.frame < deadline:
            party.step()
        setbacks.append(reached)
        if party.down[0] or sum(abs(other - reached) < 2.0 for other in setbacks) >= MOST_SETBACKS:
            distances = np.array([reached])
            break
        path, distances = _rejoin(
            route, party.places[0], reached, speeds[min(party.frame, len(speeds) - 1) :], ease, most
        )
        party.follow(0, path)
        begun = party.frame

    def numbered(frame: int) -> int:
        return first_frame + round(frame * rate)

    arrived = bool(distances[-1] > route.length - 0.1 and party.frame < most)
    warnings = [f"The character fell at frame {numbered(frame)}." for _, frame in party.falls]
    warnings += [f"The character could not keep to the path at frame {numbered(frame)}." for frame in late]
    if warnings:
        warnings.append("Lower the speed there, or lead the path over easier ground.")
    if not arrived:
        warnings.append(f"The walk ends {(route.length - distances[-1]) / scale:.1f} m before the path does.")
    if speeds.max() > MAX_SPEED * 1.001:
        warnings.append(f"This character goes no faster than {MAX_SPEED / stroller.tempo:.1f} m/s.")
    falls = tuple(round(frame * rate) for _, frame in party.falls)
    return Walk(
        stroller.animation(party, 0, fps), falls, float(np.mean(errors)) / scale, arrived, tuple(warnings)
    )


def _speeds(speeds: FloatArray, rate: float, first_frame: int) -> FloatArray:
    """From one for each of the host's frames to one for each of the walker's."""
    wrong = np.flatnonzero(~((speeds >= 0.0) & (speeds < np.inf)))
    if len(wrong):
        raise InputError(
            f"The speed is {speeds[wrong[0]]:g} at frame {first_frame + wrong[0]}. Give 0 to 3 m/s."
        )
    if not speeds.any():
        raise InputError("The speed is 0 throughout, so the character would never set off. Give up to 3 m/s.")
    frames = np.arange(int(len(speeds) / rate) + _PAUSE + 2)
    return np.interp(frames * rate, np.arange(len(speeds)), speeds) * (frames >= _PAUSE)


def _rejoin(
    route: Route, place: complex, reached: float, speeds: FloatArray, ease: bool, most_frames: int
) -> tuple[Path, FloatArray]:
    """A path from where a walker is, which merges with the route near where it left it."""
    first, last = (max(round((reached + reach) / SPACING), 0) for reach in (-3.0, 2.0))
    nearest = first + int(np.abs(route.places[first:last] - place).argmin())
    path, distances = route.timed(speeds, ease, nearest * SPACING, most_frames)
    frames = np.arange(max(len(distances), round(3 * FPS)))
    held = np.minimum(frames, len(distances) - 1)
    fading = 0.5 + 0.5 * np.cos(np.pi * np.minimum(frames / (3 * FPS), 1.0))
    return Path(path.places[held] + fading * (place - path.places[0]), path.facing[held]), distances[held]
