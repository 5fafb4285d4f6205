"""Proximal policy optimisation (Schulman et al. 2017) for continuous actions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import torch
from torch import Tensor, nn


class Environment(Protocol):
    """A batch of agents that step together. Their episodes are cut after a fixed number of steps."""

    def reset(self) -> Tensor:
        """Start new episodes, and return observations (agents, features)."""

    def step(self, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From actions (agents, size): the next observations, the rewards (agents,) and who has failed.

        A failed agent earns nothing more, and the environment restarts it.
        """


@dataclass(frozen=True)
class Config:
    steps: int = 64  # of each episode
    epochs: int = 3
    minibatch: int = 4096
    discount: float = 0.95
    trace_decay: float = 0.9
    clip: float = 0.2
    learning_rate: float = 5e-4
    max_gradient: float = 1.0
    least_noise: float = 0.15  # exploration costs reward, so unchecked it dies away before learning ends


@dataclass(frozen=True)
class Rollout:
    """Each tensor starts with (steps * agents,)."""

    observations: Tensor
    actions: Tensor
    log_probabilities: Tensor
    advantages: Tensor
    returns: Tensor
    rewards: Tensor


def perceptron(*sizes: int) -> nn.Sequential:
    """Linear layers of these widths, with SiLU between them."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), nn.SiLU()]
    return nn.Sequential(*layers[:-1])


def advantages(rewards: Tensor, values: Tensor, failed: Tensor, config: Config) -> Tensor:
    """Generalised advantages (steps, agents); `values` has one more step, which stands for the rest."""
    result, ahead = torch.empty_like(rewards), torch.zeros_like(rewards[0])
    for step in reversed(range(len(rewards))):
        discount = config.discount * ~failed[step]
        surprise = rewards[step] + discount * values[step + 1] - values[step]
        result[step] = ahead = surprise + discount * config.trace_decay * ahead
    return result


class PPO(nn.Module):
    """Trains `actor`, which maps observations to mean actions, with a critic and Gaussian exploration."""

    def __init__(self, actor: nn.Module, critic: nn.Module, noise: Tensor, config: Config) -> None:
        super().__init__()
        self.actor, self.critic, self.config = actor, critic, config
        self.log_noise = nn.Parameter(noise.log())
        self.optimiser = torch.optim.Adam(self.parameters(), config.learning_rate)

    @torch.no_grad()
    def collect(self, environment: Environment) -> Rollout:
        """Play one episode with every agent."""
        observation = environment.reset()
        rows = []
        for _ in range(self.config.steps):
            mean = self.actor(observation)
            action = mean + self.log_noise.exp() * torch.randn_like(mean)
            following, reward, failed = environment.step(action)
            value = self._value(observation)
            rows.append((observation, action, self._log_probability(mean, action), value, reward, failed))
            observation = following
        observations, actions, log_probabilities, values, rewards, failures = map(
            torch.stack, zip(*rows, strict=True)
        )
        gains = advantages(
            rewards, torch.cat([values, self._value(observation)[None]]), failures, self.config
        )
        columns = (observations, actions, log_probabilities, gains, gains + values, rewards)
        return Rollout(*(column.flatten(0, 1) for column in columns))

    def update(
        self,
        rollout: Rollout,
        *,
        rate: float = 1.0,
        critic_only: bool = False,
        penalty: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        """Learn from a rollout, at `rate` times the configured learning rate.

        `penalty` adds to the actor's loss, from a minibatch of observations.
        """
        config = self.config
        self.optimiser.param_groups[0]["lr"] = rate * config.learning_rate
        gains = (rollout.advantages - rollout.advantages.mean()) / (rollout.advantages.std() + 1e-8)
        for _ in range(config.epochs):
            for rows in torch.randperm(len(gains)).split(config.minibatch):
                observations = rollout.observations[rows]
                loss = nn.functional.huber_loss(self._value(observations), rollout.returns[rows])
                if not critic_only:
                    log_probability = self._log_probability(self.actor(observations), rollout.actions[rows])
                    ratio = (log_probability - rollout.log_probabilities[rows]).clamp(max=5.0).exp()
                    clipped = ratio.clamp(1.0 - config.clip, 1.0 + config.clip)
                    loss = loss - torch.minimum(ratio * gains[rows], clipped * gains[rows]).mean()
                    if penalty:
                        loss = loss + penalty(observations)
                self.optimiser.zero_grad()
                loss.backward()
                for network in (self.actor, self.critic):
                    nn.utils.clip_grad_norm_(network.parameters(), config.max_gradient)
                self.optimiser.step()
                self.log_noise.data.clamp_(min=math.log(config.least_noise))

    def _value(self, observations: Tensor) -> Tensor:
        """The critic predicts the mean reward to come, which keeps its output near the rewards' scale."""
        return self.critic(observations)[:, 0] / (1.0 - self.config.discount)

    def _log_probability(self, mean: Tensor, action: Tensor) -> Tensor:
        deviation = (action - mean) / self.log_noise.exp()
        return (-0.5 * deviation**2 - self.log_noise - 0.5 * math.log(math.tau)).sum(dim=1)
