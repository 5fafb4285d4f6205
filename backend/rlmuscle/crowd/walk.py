"""Walk Path: one character along one curve."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.character import Animation
from rlmuscle.crowd.build import Build
from rlmuscle.crowd.characters import Stroller
from rlmuscle.crowd.party import Party
from rlmuscle.crowd.paths import MAX_SPEED, Path
from rlmuscle.crowd.physics import FPS
from rlmuscle.crowd.route import Route, Unwalkable
from rlmuscle.crowd.terrain import Terrain
from rlmuscle.errors import InputError

MAX_FRAMES = 10_000
LATE = 0.8  # m behind its path, at which a walker stops chasing it and goes on from where it is
MOST_SETBACKS = 3  # within two metres, after which it gives up
MOST_DOWN = 20.0  # s
# A take that stumbles is simulated again, from a little further back so that the feet fall elsewhere.
_TAKES = (1.0, 0.85, 1.0, 0.75, 1.15, 0.9, 0.8, 1.05)  # the factor on the speed over hard ground, in each
_SET_BACK = 0.02  # m, more in each
_CLEAN = 0.25  # m, the furthest from its path that a take may stray and be the last
_PAUSE = 9  # frames of standing before it sets off, in which it shifts its weight
_TURN_RATE = 1.2  # rad/s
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
    if len(route.timed(speeds, ease, most)[1]) >= most - _COMING_TO_REST:
        raise InputError(
            f"The walk would take over {MAX_FRAMES:,} frames. Shorten the path, or raise the speed."
        )
    takes = []
    for number, caution in enumerate(_TAKES):
        varied = replace(
            route, comfortable=np.where(route.comfortable < 2.0, caution, 1.0) * route.comfortable
        )
        takes.append(_take(stroller.build, ground, varied, speeds, ease, most, _SET_BACK * number, progress))
        if takes[-1].flaw < _CLEAN:
            break
    take = min(takes, key=lambda take: take.flaw)

    falls = tuple(round(frame * rate) for _, frame in take.party.falls)
    warnings = [f"The character fell at frame {first_frame + frame}." for frame in falls]
    warnings += [
        f"The character lost the path at frame {first_frame + round(frame * rate)}." for frame in take.late
    ]
    if warnings:
        warnings.append("Lower the speed there, or lead the path over easier ground.")
    if take.short:
        warnings.append(f"The walk ends {take.short / scale:.1f} m before the path does.")
    if speeds.max() > MAX_SPEED * 1.001:
        warnings.append(f"This character goes no faster than {MAX_SPEED / stroller.tempo:.1f} m/s.")
    animation = stroller.animation(take.party, 0, fps)
    return Walk(animation, falls, float(np.mean(take.errors)) / scale, not take.short, tuple(warnings))


@dataclass(frozen=True)
class _Take:
    party: Party
    errors: list[float]  # m, on each frame that it was up
    late: list[int]  # the frames on which it lost the path
    short: float  # m, before the end of the path

    @property
    def flaw(self) -> float:
        return max(self.errors) + 3 * len(self.party.falls) + len(self.late) + 0.1 * self.short


def _take(
    build: Build,
    ground: Terrain,
    route: Route,
    speeds: FloatArray,
    ease: bool,
    most: int,
    set_back: float,
    progress: Callable[[float], None],
) -> _Take:
    """One simulation of at most `most` frames, from `set_back` metres behind the route's start."""
    path, distances = route.timed(speeds, ease, most)
    behind = (
        set_back * np.exp(1j * path.facing[0]) * np.maximum(1.0 - distances / min(2.0, route.length), 0.0)
    )
    party = Party([build], ground, [replace(path, places=path.places - behind)], route.levels[:1])
    errors, setbacks, late, begun, length, left = [0.0], [], [], 0, route.length, route.length
    while party.frame < most:
        clock = party.frame - begun
        if clock >= len(distances) + (_COMING_TO_REST if party.walkers.strides["stepping"][0] else _PAUSE):
            break
        party.step()
        reached = distances[min(clock, len(distances) - 1)]
        left = route.length - reached
        if party.frame % 100 == 0:
            progress(1.0 - left / length)
        if not party.down[0] and party.errors[0] < LATE:
            errors.append(party.errors[0])
            continue
        late += [] if party.down[0] else [party.frame]
        deadline = min(party.frame + MOST_DOWN * FPS, most)
        while party.down[0] and party.frame < deadline:
            party.step()
        setbacks.append(left)
        if party.down[0] or sum(abs(other - left) < 2.0 for other in setbacks) >= MOST_SETBACKS:
            break
        route = route.rejoined(party.places[0], reached)
        timed = route.timed(speeds[min(party.frame, len(speeds) - 1) :], ease, most)
        path, distances = _turning_first(*timed, party.headings[0])
        party.follow(0, path)
        begun = party.frame
    late = [frame for frame in late if not any(0 <= fall - frame < FPS for _, fall in party.falls)]
    return _Take(party, errors, late, left if left > 0.1 else 0.0)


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


def _turning_first(path: Path, distances: FloatArray, heading: float) -> tuple[Path, FloatArray]:
    """The same path, after standing a moment and turning to it on the spot."""
    turn = float(np.angle(np.exp(1j * (path.facing[0] - heading))))
    turning = heading + np.linspace(0.0, turn, round(abs(turn) / _TURN_RATE * FPS) + _PAUSE)
    facing = np.concatenate([np.full(3 * _PAUSE, heading), turning, path.facing])
    wait = (len(facing) - len(path.facing), 0)
    return Path(np.pad(path.places, wait, "edge"), facing), np.pad(distances, wait)
