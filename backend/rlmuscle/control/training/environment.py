"""Tracking as a learning problem in which each joint axis is an agent with a reward of its own."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
import torch
from torch import Tensor

from rlmuscle.arrays import FloatArray
from rlmuscle.control.dynamics import AHEAD, MuscleBodies, Request
from rlmuscle.control.feedback import Controller
from rlmuscle.control.policy import observe, torque_request
from rlmuscle.control.task import Task

SHARED = 0.3  # the part of each axis's cost that is the mean of all
LEAST_TORQUE = 2.0  # N m an axis, against which the model person's reserves count even at rest


@dataclass(frozen=True)
class Costs:
    """Four faults of a step: their amounts, or the price of a unit of each."""

    error: float = 0.1  # degrees
    reserve: float = 1.0  # share of the torque
    effort: float = 4.0  # squared activation
    flicker: float = 12.0  # second difference of activation


class Episode:
    """Random stretches of the tasks at random EMG weights. The bodies are `copies` runs of the stretches."""

    def __init__(
        self, tasks: Sequence[Task], stretches: int, copies: int, steps: int, random: np.random.Generator
    ) -> None:
        span = steps + 1 + AHEAD[-1]
        tasks = [task for task in tasks if len(task.reference) >= span]
        tasks = [tasks[index] for index in np.resize(random.permutation(len(tasks)), stretches)]
        starts = [random.integers(len(task.reference) - span + 1) for task in tasks]
        tasks, windows = copies * tasks, copies * [slice(start, start + span) for start in starts]
        self.bodies = MuscleBodies(tasks, windows, np.tile(random.uniform(size=stretches), copies))
        self._torque = np.array(
            [
                [max(np.abs(task.reference.torque[window]).mean(), LEAST_TORQUE * task.size)]
                for task, window in zip(tasks, windows, strict=True)
            ]
        )
        self._activation, self._change = self.bodies.activation, np.zeros_like(self.bodies.activation)

    def step(self, request: Request) -> FloatArray:
        """The faults (bodies, axes, 4) of one step, in the order of `Costs`."""
        bodies = self.bodies
        outcome = bodies.step(request)
        change = outcome.activation - self._activation
        faults = (
            np.degrees(np.abs(bodies.senses.error)),
            np.minimum(np.abs(outcome.reserve) / self._torque, 5.0),
            bodies.charge_to_axes(outcome.activation**2),
            bodies.charge_to_axes(np.abs(change - self._change)),
        )
        self._activation, self._change = outcome.activation, change
        return np.stack(faults, axis=-1)


class TrackingEnvironment:
    """The second half of the agents are twins of the first: only their exploration differs."""

    def __init__(self, tasks: Sequence[Task], bodies: int, steps: int, prices: Costs) -> None:
        self._tasks, self._count, self._steps, self.prices = tasks, bodies, steps, prices

    def reset(self) -> Tensor:
        random = np.random.default_rng(int(torch.randint(2**62, ())))  # so that checkpoints hold the state
        self.episode = Episode(self._tasks, self._count // 2, 2, self._steps, random)
        observations, self.unit = observe(self.episode.bodies.senses)
        return observations

    def step(self, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        request = torque_request(self.episode.bodies.senses, actions, self.unit)
        cost = self.episode.step(request) @ np.array(astuple(self.prices))
        cost += SHARED * (cost.mean(axis=1, keepdims=True) - cost)
        observations, self.unit = observe(self.episode.bodies.senses)
        rewards = torch.from_numpy(-cost.ravel().astype(np.float32))
        return observations, rewards, torch.zeros(len(rewards), dtype=torch.bool)

    def examine(self, controller: Controller) -> Costs:
        """A controller's mean faults without noise, always on the same stretches of twice as many bodies."""
        episode = Episode(self._tasks, 2 * self._count, 1, self._steps, np.random.default_rng(0))
        faults = [episode.step(controller(episode.bodies.senses)) for _ in range(self._steps)]
        return Costs(*np.mean(faults, axis=(0, 1, 2)).tolist())
