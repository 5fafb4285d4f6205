"""Random bodies, terrains and paths, for training and for the benchmark."""

from dataclasses import replace

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.crowd.build import BMI, Build
from rlmuscle.crowd.ground import CELL
from rlmuscle.crowd.paths import Path
from rlmuscle.crowd.physics import FPS
from rlmuscle.skeleton import INDEX, SIDES

CELLS = 512
SIDE = CELL * CELLS  # m, of a tile
KINDS = ("flat", "slopes", "stairs", "bumps")
HARDEST = {"flat": 0.0, "slopes": np.radians(20.0), "stairs": 0.18, "bumps": 0.08}  # rad, or m
ACCELERATION = 2.0  # m/s², at most, along a path and across it
TURN_RATE = 2.0  # rad/s, at most


def random_build(
    random: np.random.Generator,
    heights: tuple[float, float] = (1.3, 2.0),
    masses: tuple[float, float] = (35, 120),
) -> Build:
    """Of any height and mass that make a body mass index from 16 to 42, and of varied proportions."""
    height = random.uniform(*heights)
    mass = np.clip(height**2 * np.clip(1.08 * BMI * random.lognormal(0.0, 0.25), 16, 42), *masses)
    usual = Build.average(height, float(mass))
    offsets, spans = usual.offsets.copy(), usual.spans.copy()
    legs, thighs, hips, feet, arms, shoulders, depth = random.lognormal(
        0.0, (0.07, 0.05, 0.14, 0.14, 0.07, 0.1, 0.22)
    )
    for side in SIDES:
        chain = {"thigh": legs * thighs, "shin": legs / thighs, "upper_arm": arms, "forearm": arms}
        chain |= {"clavicle": shoulders, "foot": np.array([1.0, feet, depth])}
        for name, scale in chain.items():
            spans[INDEX[f"{name}.{side}"]] *= scale
            offsets[INDEX[f"{name}.{side}"] + 1] *= scale
        offsets[INDEX[f"thigh.{side}"]] *= hips
        spans[INDEX[f"toes.{side}"]] *= feet
    build = Build(offsets, spans, usual.depth * depth, usual.mass)
    return replace(build.scaled(height / build.height), mass=usual.mass)


def random_tile(random: np.random.Generator, kind: str, size: float) -> FloatArray:
    """Slopes of `size` radians, stairs that rise `size` metres, or bumps that high from trough to crest.

    Slopes and stairs go up and down along X, or along a diagonal, with landings between.
    """
    x = np.arange(CELLS) * CELL
    if kind in ("flat", "bumps"):
        frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(CELLS, CELL), np.fft.fftfreq(CELLS, CELL)))
        blur = np.exp(-0.5 * (np.pi * 2 * random.uniform(0.08, 0.2) * frequency) ** 2)
        noise = np.fft.irfft2(np.fft.rfft2(random.normal(size=(CELLS, CELLS))) * blur)
        return (size / 2 * np.tanh(0.8 * noise / noise.std())).astype(np.float32)
    diagonal = random.random() < 0.4
    period = SIDE / (np.sqrt(2) if diagonal else 1)
    along = ((x[:, None] + diagonal * x) / SIDE % 1.0 - 0.5) * period
    run = np.clip(np.abs(along) - random.uniform(0.3, 0.8), 0.0, period / 2 - random.uniform(1.2, 2.0))
    heights = np.tan(size) * run if kind == "slopes" else size * np.ceil(run / random.uniform(0.28, 0.38))
    return heights.astype(np.float32)


def random_path(random: np.random.Generator, seconds: float, top_speed: float) -> Path:
    """From rest, with a new speed and rate of turn every few seconds, and some stops and corners."""
    frames = round(seconds * FPS) + 1
    speed, turning, frame = np.zeros(frames), np.zeros(frames), random.integers(round(0.7 * FPS))
    now, corners = 0.0, np.zeros(frames)
    while frame < frames:
        span = slice(frame, min(frame + round(random.uniform(1.5, 4.0) * FPS), frames))
        times = np.arange(1, span.stop - frame + 1) / FPS
        aim = 0.0 if random.random() < 0.1 else random.uniform(0.1, 1.0) * top_speed
        change = random.uniform(0.4, 1.0) * ACCELERATION * times
        speed[span] = now + np.clip(aim - now, -change, change)
        turn = np.clip(random.normal(0.0, 0.7), -TURN_RATE, TURN_RATE) * (random.random() < 0.6)
        turning[span] = turn * (times < random.uniform(0.5, 2.5))
        corners[frame] = random.uniform(-1.5, 1.5) * (0.0 < now < 1.2 and random.random() < 0.15)
        now, frame = speed[span.stop - 1], span.stop
    limit = ACCELERATION / np.maximum(speed, 0.1)
    heading = (
        random.uniform(-np.pi, np.pi)
        if random.random() < 0.5
        else random.normal(np.pi * random.integers(2), 0.4)
    )
    facing = heading + np.cumsum(np.clip(turning, -limit, limit) / FPS + corners)
    return Path(complex(*random.uniform(0.0, SIDE, 2)) + np.cumsum(speed * np.exp(1j * facing)) / FPS, facing)
