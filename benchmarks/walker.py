"""The walker, on bodies, terrains and paths that it was not trained on. docs/walking.md has the methods."""

import time
from dataclasses import replace
from pathlib import Path as FilePath

import numpy as np
import torch

from rlmuscle.arrays import FloatArray
from rlmuscle.crowd.build import Build
from rlmuscle.crowd.joints import ANGLE, LEGS
from rlmuscle.crowd.networks import Policy, shipped_policy
from rlmuscle.crowd.party import Party
from rlmuscle.crowd.paths import MAX_SPEED, Path
from rlmuscle.crowd.physics import FPS
from rlmuscle.crowd.terrain import Terrain
from rlmuscle.crowd.training import capture, value
from rlmuscle.crowd.training.trials import Trials, run_trials
from rlmuscle.crowd.training.worlds import HARDEST, KINDS, random_build, random_path, random_tile
from rlmuscle.crowd.value import shipped_walkability
from rlmuscle.crowd.walkers import Walkers

from .walked import baked_figures

PATHS, SECONDS = 500, 10.0
FRAMES = round(SECONDS * FPS)
WALKING = 1.5  # m/s, the top speed of the rows that do not jog
MOTIONS = FilePath(__file__).parents[2] / "shared" / "data" / "motions"
_UNSEEN = 2**31  # training's seeds are (seed, round), and no run has this many rounds


def run(seed: int, paths: int = PATHS) -> dict[str, float]:
    torch.set_num_threads(1)
    random, policy = np.random.default_rng([seed, _UNSEEN]), shipped_policy()
    builds = [random_build(random) for _ in range(paths)]
    figures = following(policy, builds, random)
    figures["push_survival"] = push_survival(policy, builds, random)
    figures["getup_rate"] = getup_rate(builds, np.random.default_rng([seed, _UNSEEN, 1]))
    figures |= gait(policy, builds[:20], MOTIONS)
    figures |= {
        "value_auc": value_auc(policy, np.random.default_rng([seed, _UNSEEN, 2])),
        "step_us": step_cost(builds[:100], random),
    }
    return {name: round(float(figure), 4) for name, figure in (figures | baked_figures()).items()}


def following(policy: Policy, builds: list[Build], random: np.random.Generator) -> dict[str, float]:
    """Each terrain is from nothing up to its hardest. The `hardest_` rows are all at that, and walk."""

    def row(kind: str, least: float, top_speed: float, count: int) -> Trials:
        sizes = np.linspace(least, 1.0, 51)[1:] * HARDEST[kind]
        tiles = np.array([random_tile(random, kind, size) for size in sizes])
        paths = [random_path(random, SECONDS + 2, top_speed) for _ in range(count)]
        return run_trials(policy, builds[:count], tiles, paths, FRAMES)

    rows = {kind: [row(kind, 0.0, MAX_SPEED, len(builds))] for kind in KINDS}
    rows["terrain"] = [rows[kind][0] for kind in KINDS[1:]]
    rows |= {f"hardest_{kind}": [row(kind, 1.0, WALKING, len(builds) // 2)] for kind in KINDS[1:]}
    figures = {}
    for name, trials in rows.items():
        lasted, errors = np.hstack([(part.lasted, part.errors) for part in trials])
        figures[f"{name}_fail_rate"] = np.mean(lasted < FRAMES)
        figures[f"{name}_path_error_m"] = np.average(errors, weights=lasted)
    return figures


def push_survival(policy: Policy, builds: list[Build], random: np.random.Generator) -> float:
    """200 N on the chest for 0.2 s, from any side, at any moment from 2 to 6 s of a path."""
    when = random.integers(2 * FPS, 6 * FPS, len(builds))
    forces = 200.0 * np.exp(2j * np.pi * random.random(len(builds)))

    def push(walkers: Walkers, frame: int) -> None:
        walkers.state["push"] = forces * ((when <= frame) & (frame < when + 0.2 * FPS))

    paths = [random_path(random, SECONDS + 2, MAX_SPEED) for _ in builds]
    return np.mean(run_trials(policy, builds, _level(), paths, FRAMES, push).lasted == FRAMES)


def getup_rate(builds: list[Build], random: np.random.Generator) -> float:
    """Walkers are knocked over from any side. Each must be upright 6 s after its fall, and stay so."""
    paths = [random_path(random, SECONDS, WALKING) for _ in builds]
    paths = [replace(path, places=path.places + 25 * complex(*divmod(i, 25))) for i, path in enumerate(paths)]
    party = Party(builds, Terrain.level(np.array([(0.0, 0.0), (700.0, 700.0)]), 0.0), paths)
    blows = np.array([11.0 * build.mass for build in builds]) * np.exp(
        2j * np.pi * random.random(len(builds))
    )
    states = []
    for frame in range(round(12 * FPS)):
        party.push[:] = blows * (1.5 * FPS <= frame < 1.8 * FPS)
        party.step()
        states.append((party.down, party.risers.upright()))
    falls = np.bincount([index for index, _ in party.falls], minlength=len(builds))
    got_up = []
    for (down, upright), count in zip(np.transpose(states, (2, 1, 0)), falls, strict=True):
        if down[: round(4 * FPS)].any():
            since = round(down.argmax() + 6 * FPS)
            got_up.append(count == 1 and upright[since:].all() and not down[-1])
    return np.mean(got_up)


def gait(policy: Policy, builds: list[Build], motions: FilePath) -> dict[str, float]:
    """Straight walks at 1.2 m/s, against the mean stride of captured walks that were not trained on."""
    times, states = np.arange(FRAMES + 60) / FPS, []
    path = Path(np.minimum(times, 1.2).cumsum() / FPS + 0j, 0.0 * times)
    run_trials(
        policy,
        builds,
        _level(),
        [path] * len(builds),
        FRAMES,
        lambda w, _: states.append(w.bodies.state.copy()),
    )
    states = np.array(states[round(3 * FPS) :])
    takes = [capture.read_take(motions / f"{name}.bvh") for name in capture.HELD_OUT]
    real = np.mean([_mean_stride(take.poses) for take in takes], axis=0)
    ours = [_mean_stride(angles) for angles in states["qpos"][..., 7:].swapaxes(0, 1)]

    def correlation(pairs: list[tuple[FloatArray, FloatArray]]) -> float:
        return np.mean([np.corrcoef(*pair)[0, 1] for pair in pairs])

    figures = {
        f"{name}_correlation": correlation(
            [(own[:, LEGS[0] + joint], real[:, LEGS[0] + joint]) for own in ours]
        )
        for name, joint in (("hip", 0), ("knee", 3), ("ankle", 4))
    }
    figures["arm_against_leg"] = correlation(
        [(own[:, ANGLE["upper_arm.L X"]], own[:, LEGS[0]]) for own in ours]
    )
    gaps = states["gaps"][..., :8].reshape(len(states), -1, 2, 4)
    clear = gaps.min(axis=-1) > 0.002
    landing = clear[:-3] & clear[1:-2] & clear[2:-1] & ~clear[3:]
    figures["heel_strike_share"] = np.mean(gaps[3:][landing].argmin(axis=-1) == 0)
    stance = (~clear).mean(axis=0)
    figures["stance_asymmetry"] = np.mean(np.abs(stance[:, 0] - stance[:, 1]))
    spectrum = np.abs(np.fft.rfft(states["qpos"][..., 7:] * np.hanning(len(states))[:, None, None], axis=0))
    quick = spectrum[np.fft.rfftfreq(len(states), 1 / FPS) > 8.0]
    figures["tremble_deg"] = np.degrees(
        np.sqrt(2 * np.square(quick).sum(axis=0) / 0.375).mean(0).max() / len(states)
    )
    return figures


def _mean_stride(angles: FloatArray) -> FloatArray:
    """(50, angles), from each time that the left thigh swings past the right to the next."""
    apart = angles[:, LEGS[0]] - angles[:, LEGS[1]]
    before = np.flatnonzero((apart[:-1] > 0) & (apart[1:] <= 0))
    starts = before + apart[before] / (apart[before] - apart[before + 1])
    times = np.linspace(starts[:-1], starts[1:], 50, endpoint=False)[
        :, np.abs(np.diff(starts) / FPS - 1.1) < 0.5
    ]
    return np.column_stack(
        [np.interp(times, np.arange(len(angles)), column).mean(axis=1) for column in angles.T]
    )


def value_auc(policy: Policy, random: np.random.Generator) -> float:
    """The chance that a path that was walked is rated above one that was not."""
    *inputs, failed = value.walks(policy, random, PATHS)
    rating, walked = shipped_walkability()(*inputs), failed == inputs[0].shape[1]
    return float((rating[walked, None] > rating[~walked]).float().mean())


def step_cost(builds: list[Build], random: np.random.Generator) -> float:
    """CPU microseconds for each walker and frame of a party."""
    paths = [random_path(random, SECONDS, WALKING) for _ in builds]
    paths = [replace(path, places=path.places + 5 * index) for index, path in enumerate(paths)]
    party = Party(builds, Terrain.level(np.array([(0.0, 0.0), (600.0, 20.0)]), 0.0), paths)
    started = time.process_time()
    for _ in range(100):
        party.step()
    return 1e6 * (time.process_time() - started) / (100 * len(builds))


def _level() -> FloatArray:
    return np.zeros((1, 2, 2), np.float32)
