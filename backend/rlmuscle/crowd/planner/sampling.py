"""Draws plans from the model, guided or not."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from rlmuscle.arrays import FloatArray, IntArray
from rlmuscle.crowd.planner.context import SPEED_UNIT, Context, nearest_pasts
from rlmuscle.crowd.planner.guidance import Guide
from rlmuscle.crowd.planner.maps import Map
from rlmuscle.crowd.planner.model import Denoiser, complex_noise, shipped_denoiser
from rlmuscle.crowd.planner.plans import KNOTS

_AS_GOOD = 3.0  # costs this near count as equal, or else the dullest plan would always win
_FIRST_NOISE, _LAST_NOISE = 16.0, 0.06

Judge = Callable[[np.ndarray], FloatArray]  # further costs (people, samples) of plans


@dataclass(frozen=True)
class Sampler:
    samples: int = 8  # for each person
    steps: int = 10
    attention: float = (
        0.0  # w of classifier-free guidance: above 0 heeds map and neighbours more, below 0 less
    )
    denoiser: Denoiser | None = None  # default: the shipped one

    def draw(self, seen: Context, random: np.random.Generator, guide: Guide | None = None) -> np.ndarray:
        """Plans (people, samples, KNOTS + 1), by DPM-Solver++ (Lu et al. 2022), each step guided."""
        denoise = self._denoising(seen)
        levels = np.geomspace(_FIRST_NOISE, _LAST_NOISE, self.steps)
        noisy = _FIRST_NOISE * complex_noise(random, len(seen.past), self.samples, KNOTS)
        earlier = noisy
        for step, (level, lower) in enumerate(zip(levels, [*levels[1:], 0.0], strict=True)):
            clean = denoise(noisy, level)
            if guide:
                plans = seen.decode(clean)
                guide.steer(plans, SPEED_UNIT * level, firmness=0.003 ** (1.0 - step / (self.steps - 1)) / 3)
                clean = seen.encode(plans[..., 1:])
            aim = 1.5 * clean - 0.5 * earlier if step and lower else clean
            noisy, earlier = aim + lower / level * (noisy - aim), clean
        return seen.decode(noisy)

    def plan(
        self, seen: Context, random: np.random.Generator, guide: Guide, judge: Judge | None = None
    ) -> np.ndarray:
        """Each person's best plan (people, KNOTS + 1), made to fit the others' best."""
        plans = self.draw(seen, random, guide)
        costs = guide.steer(plans, np.inf, firmness=1.0, rounds=2)
        costs += judge(plans) if judge else 0.0
        best = np.argmax(costs <= costs.min(axis=1, keepdims=True) + _AS_GOOD, axis=1)
        plans = plans[np.arange(len(plans)), best][:, None]
        guide.steer(plans, np.inf, firmness=3.0, rounds=6)
        return plans[:, 0]

    def _denoising(self, seen: Context) -> Callable[[np.ndarray, float], np.ndarray]:
        denoiser, people = self.denoiser or shipped_denoiser(), len(seen.past)
        views = {(1.0, 1.0, 1.0): 1.0 + self.attention, (0.0, 0.0, 1.0): -self.attention}
        flags = [(torch.tensor(view).expand(people, 3), share) for view, share in views.items() if share]
        terms = [(view, denoiser.condition(seen, view), share) for view, share in flags]

        def denoise(noisy: np.ndarray, level: float) -> np.ndarray:
            inputs = torch.from_numpy(noisy.astype(np.complex64)), torch.full((*noisy.shape[:2], 1), level)
            parts = [
                share * denoiser(*inputs, seen, view, condition).numpy() for view, condition, share in terms
            ]
            return np.sum(parts, axis=0)

        return denoise


def observe(past: np.ndarray, velocity: np.ndarray, ahead: np.ndarray, who: IntArray, map: Map) -> Context:
    """What some of the people see. The first three arrays have a row for everyone."""
    cells = (past[who, -1] - map.origin) / map.cell
    own = past[who], velocity[who], ahead[who], nearest_pasts(past, who)
    return Context(*own, map.distances[None], np.zeros(len(who), int), cells, ahead[who] / map.cell)
