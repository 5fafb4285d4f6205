"""Physical walkers as the closed loop's movers. Walls and vehicles press on their chests, as they do."""

from collections.abc import Sequence

import numpy as np

from rlmuscle.arrays import BoolArray, FloatArray
from rlmuscle.crowd.build import Build
from rlmuscle.crowd.party import Others, Party
from rlmuscle.crowd.paths import Path
from rlmuscle.crowd.physics import FPS
from rlmuscle.crowd.planner.loop import Markers
from rlmuscle.crowd.planner.maps import box_clearance
from rlmuscle.crowd.scene.site import Site

STRUGGLE = 0.3  # m off its path, at which a body asks for another
_SWAY = 0.5  # s, over which a body's own velocity is averaged
_USUAL_LAG = 0.1  # m/s; this much of a difference from the plan is only gait
_USUAL_ERROR = 0.12  # m
_WALL = (5000.0, 1500.0)  # N/m, and N at most
_PROBES = 0.05 * np.array([1, 1j, -1, -1j])  # m


class Bodies:
    def __init__(self, builds: Sequence[Build], site: Site, places: np.ndarray, headings: FloatArray) -> None:
        starts = [Path(place[None], heading[None]) for place, heading in zip(places, headings, strict=True)]
        self.party = Party(builds, site.terrain, starts)
        self._site, self._wished = site, Markers(places, headings)
        self._lag, self._was_down = np.zeros(len(places), complex), np.zeros(len(places), bool)
        self.worst_errors = np.zeros(len(places))  # m, from their paths

    @property
    def places(self) -> np.ndarray:
        return self.party.places

    @property
    def velocities(self) -> np.ndarray:
        lag = self._lag * np.maximum(1.0 - _USUAL_LAG / np.maximum(np.abs(self._lag), 1e-9), 0.0)
        return np.where(self._was_down, 0.0, self._wished.velocities + lag)

    @property
    def headings(self) -> FloatArray:
        return self.party.headings

    @property
    def down(self) -> BoolArray:
        return self.party.down

    @property
    def struggling(self) -> BoolArray:
        return (self.party.errors > STRUGGLE) | self._was_down

    def follow(self, index: int, path: Path) -> None:
        """A body keeps its usual small lead or lag on its path. Dropping that would change its speed."""
        error = self.party.walkers.state["error"][index] * (not self._was_down[index])
        path = Path(path.places + error / max(abs(error) / _USUAL_ERROR, 1.0), path.facing)
        self.party.follow(index, path)
        self._wished.follow(index, path)
        self._lag[index], self._was_down[index] = 0.0, False

    def step(self, others: Others) -> None:
        party = self.party
        party.push[:] = self._pressure()
        party.step(others)
        self._wished.step(others)
        self._lag += (party.velocities - self._wished.velocities - self._lag) / (_SWAY * FPS)
        self._was_down |= party.down
        self.worst_errors = np.maximum(self.worst_errors, party.errors * ~self._was_down)

    def _pressure(self) -> np.ndarray:
        probes = self.places[:, None] + _PROBES
        vehicles = self._site.boxes(np.array([self.party.frame / FPS]))[:, 0]
        room = np.minimum(self._site.walls.clearance(probes), box_clearance(vehicles, probes))
        depth = self.party.walkers.state["radius"] - room.mean(axis=1)
        return np.clip(_WALL[0] * depth, 0.0, _WALL[1]) * np.exp(1j * np.angle(room @ _PROBES))
