"""Tunes the get-up clip in physics with an evolution strategy, so that it works for every build."""

from collections.abc import Callable

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.crowd.ground import CELL
from rlmuscle.crowd.joints import ANGLE, ANGLES, mirrored
from rlmuscle.crowd.physics import FPS, Bodies
from rlmuscle.crowd.rising import AUTHORED, MOVE_OF, RISE, ROLL, SLACK, WALKING, Risers
from rlmuscle.crowd.training.worlds import random_build, random_tile
from rlmuscle.skeleton import INDEX

CANDIDATES, TRIALS = 30, 5
GENERATIONS = {ROLL: 30, RISE: 100}
_FRAMES = {ROLL: 44, RISE: 130}
_FIXED = ("head", "hand", "clavicle", "toes", "neck")
_KEEP = 0.03  # the cost of leaving the authored clip, for each squared radian of a key


def tune(seed: int, log: Callable[[str], None]) -> FloatArray:
    """Keys like `AUTHORED`."""
    random, keys = np.random.default_rng(seed), AUTHORED.copy()
    tiles = np.array(
        [random_tile(random, *ground) for ground in (("flat", 0), ("bumps", 0.05), ("slopes", 0.1))]
    )
    ranks = np.log(CANDIDATES / 3 + 1) - np.log(np.arange(1, CANDIDATES // 3 + 1))
    ranks /= ranks.sum()
    for move, generations in GENERATIONS.items():
        spread = _spread(move)
        for generation in range(generations):
            steps = (
                spread
                * random.normal(size=(CANDIDATES // 2, *keys.shape))
                * (1.0 - 0.7 * generation / generations)
            )
            if move == RISE:
                steps[..., :ANGLES] = (steps[..., :ANGLES] + mirrored(steps[..., :ANGLES])) / np.sqrt(2)
            candidates = keys + np.concatenate([steps, -steps])
            scores, done = _try(candidates, move, tiles, random)
            scores -= _KEEP * np.square(candidates - AUTHORED)[:, move == MOVE_OF, :ANGLES].sum(axis=2).mean(
                axis=1
            )
            keys = np.tensordot(ranks, candidates[np.argsort(-scores)[: len(ranks)]], 1)
            if generation % 5 == 4:
                log(f"move {move}, generation {generation + 1}: score {scores.mean():.2f}, done {done:.2f}")
    return keys


def _spread(move: int) -> FloatArray:
    spread = np.zeros(AUTHORED.shape)
    for name, index in ANGLE.items():
        if not name.startswith(_FIXED):
            spread[move == MOVE_OF, index] = 0.2 if move == ROLL else 0.13 if name.endswith("X") else 0.04
    if move == RISE:
        spread[-5:, ANGLES:] = 0.3
        spread[-2:, :ANGLES] *= 0.2
    return spread


def _try(
    candidates: FloatArray, move: int, tiles: FloatArray, random: np.random.Generator
) -> tuple[FloatArray, float]:
    """Each candidate's mean score over the same few falls, and the share of all tries that succeed."""
    few = Bodies([random_build(random) for _ in range(TRIALS)], tiles)
    _drop(few, candidates.mean(axis=0), move, random)
    bodies = Bodies(few.builds * len(candidates), tiles)
    bodies.state[:] = np.tile(few.state, len(candidates))
    risers, state = Risers(bodies, candidates.repeat(TRIALS, axis=0)), bodies.state
    risers.begin(np.arange(len(state)), move)
    heights = np.array([build.height for build in bodies.builds])
    scores, ended, done = np.zeros(len(state)), np.zeros(len(state), bool), np.zeros(len(state), bool)
    for _ in range(_FRAMES[move] + 8):
        before = risers.seconds.copy()
        risers.aim()
        ending = ~ended & ((risers.seconds < before) | (risers.move == WALKING))
        if move == ROLL:
            final = state["turns"][:, [0, INDEX["thorax"]], 2, 1].mean(axis=1)
        else:
            head = (state["joints"][:, INDEX["head"], 2] - state["places"][:, 0, 2]) / heights
            balanced = np.exp(-np.square(risers.lean() / 0.12))
            final = head + risers.upright() * (
                0.3 + 0.5 * balanced * np.exp(-2 * np.hypot(*state["velocity"].T[:2]))
            )
            scores += (
                ~ended * (before > 1.9) * (np.exp(-3 * np.abs(risers.lean())) * (head > 0.25)) / (2 * FPS)
            )
        scores += ending * final - ~ended * 2e-4 * np.square(state["qvel"][:, :6]).sum(axis=1)
        done |= ending & (risers.move == (RISE if move == ROLL else WALKING))
        ended |= ending | (
            (move == RISE) & (before > 1.0) & (np.abs(state["turns"][:, 0, 2, 0]) > 0.8)
        )  # on its side
        if ended.all():
            break
        bodies.step(np.flatnonzero(~ended))
    return scores.reshape(-1, TRIALS).mean(axis=1), float(done.mean())


def _drop(bodies: Bodies, keys: FloatArray, move: int, random: np.random.Generator) -> None:
    """Topple bodies, and play the clip until `move` is due. Before a roll, none falls forwards."""
    state, everyone = bodies.state, np.arange(len(bodies.state))
    state["tile"] = random.choice(len(bodies.tiles), len(state), p=(0.6, 0.2, 0.2))
    for body, build in zip(state, bodies.builds, strict=True):
        cell = random.integers(100, 400, 2)
        way = np.pi + random.uniform(-1.0, 1.0) * (np.pi if move == RISE else 1.8)
        axis, tilt = np.array([np.cos(way), np.sin(way), 0.0]), 0.5
        lift = bodies.tiles[body["tile"], *cell] + 0.04
        body["qpos"][:7] = (*(cell * CELL), lift + 0.62 * build.leg, np.cos(tilt), *(np.sin(tilt) * axis))
        body["qpos"][7:] = AUTHORED[0, :ANGLES] * random.uniform(0.0, 1.0, ANGLES)
        body["qvel"][3:6] = 2.0 * axis + random.normal(0.0, 0.5, 3)
    bodies.locate(everyone)
    risers, waiting = Risers(bodies, keys), np.ones(len(state), bool)
    risers.begin(everyone, SLACK)
    for _ in range(round(4 * FPS)):
        risers.aim()
        waiting &= risers.move < move
        if not waiting.any():
            break
        bodies.step(np.flatnonzero(waiting))
