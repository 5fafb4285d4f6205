"""Where a walker should be at each moment."""

from dataclasses import dataclass

import numpy as np

from rlmuscle.arrays import FloatArray
from rlmuscle.crowd.physics import FPS

MAX_SPEED = 3.0  # m/s
_STILL = 1e-3  # m/s


@dataclass(frozen=True)
class Path:
    """One row for each frame of control. A walker that has reached the last stands there."""

    places: np.ndarray  # (frames,), complex x + iy, m
    facing: FloatArray  # (frames,), rad from +X

    @classmethod
    def through(cls, points: FloatArray, fps: float, facing: float = 0.0) -> "Path":
        """From points (frames, 2 or 3). It faces the way it goes, or `facing` if it never moves."""
        times = np.arange(int((len(points) - 1) / fps * FPS + 1e-6) + 1) * fps / FPS
        places = np.interp(times, np.arange(len(points)), points[:, 0] + 1j * points[:, 1])
        moves = np.diff(places)
        moving = np.flatnonzero(np.abs(moves) * FPS > _STILL)
        if not len(moving):
            return cls(places, np.full(len(places), facing))
        latest = np.maximum(np.searchsorted(moving, np.arange(len(places)), side="right") - 1, 0)
        return cls(places, np.angle(moves[moving[latest]]))
