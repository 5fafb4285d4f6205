"""What the model is told about each person: their past, their neighbours and the map, in their own frame."""

from dataclasses import dataclass

import numpy as np
import torch
from numba import njit
from scipy.spatial import KDTree
from torch import Tensor

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.crowd.planner.maps import sample
from rlmuscle.crowd.planner.plans import BEAT, KNOTS, PAST, place_basis

NEIGHBOURS = 8
SIGHT = 10.0  # m
GLIMPSES = [PAST - 5, PAST - 2, PAST - 1]  # the samples of a neighbour's past that are seen
SPEED_UNIT = 0.5  # m/s, of the model's plans
_RINGS = np.append(0.0, np.outer([0.7, 1.5, 2.7, 4.2, 6.0], np.exp(2j * np.pi * np.arange(12) / 12)))
_UNDER = place_basis(BEAT * np.arange(1, KNOTS + 1, 2)).T.astype(complex)
_NOTICE = 2.0  # m; farther obstacles are not felt

OWN_FEATURES, NEIGHBOUR_FEATURES = 2 * PAST, 10
MAP_FEATURES, UNDER_FEATURES = len(_RINGS), 3 * _UNDER.shape[1]


@dataclass(frozen=True)
class Context:
    """One row for each person, in the world's frame."""

    past: np.ndarray  # (people, PAST)
    velocity: np.ndarray  # (people,)
    ahead: np.ndarray  # (people,), unit vectors: the X axes of their frames
    neighbours: np.ndarray  # (people, NEIGHBOURS, GLIMPSES), NaN where there is none
    maps: FloatArray  # (maps, x, y), distances
    which: IntArray  # (people,), their maps
    cells: np.ndarray  # (people,), where they are on their maps, in cells
    scale: np.ndarray  # (people,), from a vector in their frame to one in cells

    def own(self) -> Tensor:
        velocity = self.velocity[:, None]
        changes = 3.0 * (np.diff(self.past) / BEAT - velocity)
        return _pairs(np.concatenate([velocity, changes], axis=1) / self.ahead[:, None])

    def others(self) -> tuple[Tensor, Tensor]:
        """Features (people, NEIGHBOURS, NEIGHBOUR_FEATURES), and which neighbours exist."""
        seen = (self.neighbours - self.past[:, -1, None, None]) * self.ahead.conj()[:, None, None]
        exists = np.isfinite(seen).all(axis=-1)
        long_ago, before, offset = np.moveaxis(np.where(exists[..., None], seen, 1.0), -1, 0)
        own = (self.velocity / self.ahead)[:, None]
        closing, usual = (offset - before) / BEAT - own, (offset - long_ago) / (4 * BEAT) - own
        when = np.clip(-(offset * closing.conj()).real / (np.abs(closing) ** 2 + 0.01), 0.0, 4.0)
        miss = offset + when * closing
        near = [2.0 * gap / (0.3 + np.abs(gap) ** 2) for gap in (offset, miss)]
        return _pairs(np.stack([offset / 4, closing, usual, *near], axis=-1)), torch.from_numpy(exists)

    def surroundings(self) -> Tensor:
        """How near obstacles are, on rings about each person."""
        return self._feel(np.broadcast_to(_RINGS, (len(self.past), len(_RINGS))))[..., 0]

    def under(self, plans: np.ndarray) -> Tensor:
        """The map under plans (people, samples, KNOTS) in the model's units."""
        drift = (self.velocity / self.ahead)[:, None, None] * _UNDER.sum(axis=0)
        offsets = drift + (SPEED_UNIT * plans.reshape(-1, KNOTS) @ _UNDER[1:]).reshape(*plans.shape[:2], -1)
        return self._feel(offsets.reshape(len(plans), -1)).view(*plans.shape[:2], -1)

    def encode(self, velocities: np.ndarray) -> np.ndarray:
        """From the later knots (people, samples, KNOTS) in the world, to the model's frame and units."""
        return (velocities - self.velocity[:, None, None]) * (self.ahead.conj() / SPEED_UNIT)[:, None, None]

    def decode(self, plans: np.ndarray) -> np.ndarray:
        """Whole plans (people, samples, KNOTS + 1) in the world."""
        changes = np.pad(plans, ((0, 0), (0, 0), (1, 0))) * (SPEED_UNIT * self.ahead)[:, None, None]
        return self.velocity[:, None, None] + changes

    def _feel(self, offsets: np.ndarray) -> Tensor:
        return torch.from_numpy(_feel(self.maps, self.which, self.cells, self.scale, offsets.copy()))


def nearest_pasts(past: np.ndarray, who: IntArray) -> np.ndarray:
    """`Context.neighbours` for some of the people whose pasts (people, PAST) are given."""
    points = np.column_stack([past[:, -1].real, past[:, -1].imag])
    nearest = KDTree(points).query(points[who], np.arange(2, NEIGHBOURS + 2), distance_upper_bound=SIGHT)[1]
    return np.vstack([past[:, GLIMPSES], np.full(len(GLIMPSES), np.nan)])[nearest]


def _pairs(vectors: np.ndarray) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(vectors, np.complex64).view(np.float32))


@njit(cache=True)
def _feel(
    maps: FloatArray, which: IntArray, cells: np.ndarray, scale: np.ndarray, offsets: np.ndarray
) -> FloatArray:
    """(people, offsets, 3): the nearness of obstacles, and the way out."""
    felt = np.zeros((*offsets.shape, 3), np.float32)
    for person in range(len(offsets)):
        for point, offset in enumerate(offsets[person]):
            distance, slope = sample(maps[which[person]], cells[person] + scale[person] * offset)
            nearness = min(max(1.0 - distance / _NOTICE, 0.0), 1.5)
            out = nearness * slope * scale[person].conjugate()
            felt[person, point, 0], felt[person, point, 1], felt[person, point, 2] = (
                nearness,
                out.real,
                out.imag,
            )
    return felt
