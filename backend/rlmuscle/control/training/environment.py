"""Tracking as a learning problem in which each joint axis is an agent with a reward of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rlmuscle.control.dynamics import MuscleBodies
from rlmuscle.control.policy import observe, torque_request
from rlmuscle.control.task import Task


@dataclass(frozen=True)
class Costs:
    """What a step costs an axis. Muscles count by their strength about it."""

    error: float = 0.1  # per degree
    reserve: float = 4.5  # per unit of the axis's strength
    effort: float = 3.0  # per unit of squared activation
    flicker: float = 5.0  # per unit of the second difference of activation
    shared: float = 0.3  # the part of each axis's cost that is the mean of all


class TrackingEnvironment:
    def __init__(self, tasks: Sequence[Task], bodies: int, steps: int, costs: Costs) -> None:
        self._tasks = [task for task in tasks if len(task.reference) > steps + 2]
        self._count, self._steps, self._costs = bodies, steps, costs

    def reset(self) -> Tensor:
        random = np.random.default_rng(int(torch.randint(2**62, ())))  # so that checkpoints hold the state
        tasks = [self._tasks[index] for index in random.integers(len(self._tasks), size=self._count)]
        starts = [random.integers(len(task.reference) - self._steps - 2) for task in tasks]
        windows = [slice(start, start + self._steps + 3) for start in starts]
        self.bodies = MuscleBodies(tasks, windows, random.uniform(size=self._count))
        self._activation, self._change = self.bodies.activation, np.zeros_like(self.bodies.activation)
        observations, self.unit = observe(self.bodies.senses)
        return observations

    def step(self, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        bodies, costs = self.bodies, self._costs
        outcome = bodies.step(torque_request(bodies.senses, actions, self.unit))
        change = outcome.activation - self._activation
        of_muscles = costs.effort * outcome.activation**2 + costs.flicker * np.abs(change - self._change)
        self._activation, self._change = outcome.activation, change
        cost = (
            costs.error * np.degrees(np.abs(bodies.senses.error))
            + costs.reserve * np.minimum(np.abs(outcome.reserve) / bodies.senses.strength, 1.0)
            + bodies.share_by_axis(of_muscles)
        )
        cost += costs.shared * (cost.mean(axis=1, keepdims=True) - cost)
        observations, self.unit = observe(bodies.senses)
        rewards = torch.from_numpy(-cost.ravel().astype(np.float32))
        return observations, rewards, torch.zeros(len(rewards), dtype=torch.bool)
