"""A training run: imitation of the fixed feedback law, then PPO. It resumes from its last checkpoint.

PPO minimises the tracking error within budgets of reserve, effort and flicker, given as shares of the fixed
law's. At each checkpoint the price of reserve or flicker rises if the policy is over that budget, and falls
if it is under. Effort answers poorly to its price, so the optimiser's leeway is moved instead.
"""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor

from rlmuscle.control.feedback import fixed_feedback
from rlmuscle.control.policy import FEATURES, TERMS, WIDTH, Policy
from rlmuscle.control.training.corpus import CorpusConfig, build_corpus
from rlmuscle.control.training.environment import Costs, TrackingEnvironment
from rlmuscle.errors import InputError
from rlmuscle.learning.checkpoint import load_checkpoint, save_checkpoint, write_curve
from rlmuscle.learning.ppo import PPO, Config, Rollout, perceptron

CHECKPOINT_INTERVAL = 15  # iterations
PRICED = ("reserve", "flicker")
ANSWER = {"reserve": 2.0, "flicker": 2.0, "effort": 12.0}  # how strongly an excess is answered


@dataclass(frozen=True)
class TrainingConfig:
    seed: int = 0
    bodies: int = 32  # simulated at once
    imitation_episodes: int = 4
    imitation_epochs: int = 12
    critic_iterations: int = 4  # the first of the iterations, in which the policy stays as it is
    iterations: int = 330
    noise: tuple[float, float] = (0.4, 0.4)  # of each action, at the start
    corpus: CorpusConfig = field(default_factory=CorpusConfig)
    prices: Costs = field(default_factory=Costs)  # at the start
    budgets: dict[str, float] = field(
        default_factory=lambda: {"reserve": 0.85, "effort": 0.99, "flicker": 1.15}
    )
    ppo: Config = field(
        default_factory=lambda: Config(
            epochs=2, least_noise=0.2, learning_rate=1.5e-3, discount=0.93, trace_decay=0.85
        )
    )


def train(motions: Path, out: Path, config: TrainingConfig, log: Callable[[str], None] = print) -> None:
    """Write `supervised`, `policy` and `checkpoint` weights, `config.json` and `curve.csv` into `out`."""
    checkpoint, settings = out / "checkpoint.safetensors", json.dumps(asdict(config), indent=2) + "\n"
    if checkpoint.exists() and (out / "config.json").read_text() != settings:
        raise InputError(f"{out} holds a run with other settings. Give its settings, or an empty folder.")
    out.mkdir(parents=True, exist_ok=True)
    (out / "config.json").write_text(settings)

    started = time.process_time()
    torch.manual_seed(config.seed)
    tasks = build_corpus(motions, config.corpus, config.seed)
    environment = TrackingEnvironment(tasks, config.bodies, config.ppo.steps, config.prices)
    policy = Policy()
    ppo = PPO(policy, perceptron(TERMS + FEATURES, WIDTH, WIDTH, 1), torch.tensor(config.noise), config.ppo)
    curve: list[dict[str, Any]] = []
    if checkpoint.exists():
        curve = load_checkpoint(checkpoint, ppo)["curve"]
        started -= curve[-1]["cpu_seconds"]
        environment.prices = replace(config.prices, **{name: curve[-1][f"{name}_price"] for name in PRICED})
    else:
        log(f"imitation: mean squared action error {_imitate(policy, environment, config):.2g}")
        save_file(policy.state_dict(), out / "supervised.safetensors")

    law = asdict(environment.examine(fixed_feedback))
    rewards = []
    for iteration in range(curve[-1]["iteration"] if curve else 0, config.iterations):
        environment.leeway = policy.leeway.item()
        rollout = _against_twins(ppo.collect(environment), config.ppo.steps)
        rate = 1.0 - iteration / config.iterations
        ppo.update(rollout, rate=rate, critic_only=iteration < config.critic_iterations)
        rewards.append(rollout.rewards.mean().item())
        done = iteration + 1
        if done % CHECKPOINT_INTERVAL == 0 or done == config.iterations:
            faults = asdict(environment.examine(policy.control))
            shares = {name: round(amount / law[name], 3) for name, amount in faults.items()}
            factors = _answers(shares, config.budgets)
            prices = {name: round(getattr(environment.prices, name) * factors[name], 3) for name in PRICED}
            if done < config.iterations:
                policy.leeway *= factors["effort"]
            environment.prices = replace(environment.prices, **prices)
            curve.append(
                {
                    "iteration": done,
                    "body_steps": done * config.bodies * config.ppo.steps,
                    "cpu_seconds": round(time.process_time() - started),
                    "reward": round(float(np.mean(rewards)), 4),
                    "noise": round(ppo.log_noise.exp()[0].item(), 3),
                    "leeway": round(environment.leeway, 2),
                }
                | shares
                | {f"{name}_price": price for name, price in prices.items()}
            )
            rewards.clear()
            save_file(policy.state_dict(), out / "policy.safetensors")
            write_curve(out / "curve.csv", curve)
            save_checkpoint(checkpoint, ppo, {"curve": curve})
            log(", ".join(f"{name} {value}" for name, value in curve[-1].items()))


def _against_twins(rollout: Rollout, steps: int) -> Rollout:
    """An agent's advantage over its twin. How hard the stretch is, which the critic cannot see, cancels."""
    advantages = rollout.advantages.view(steps, 2, -1)
    return replace(rollout, advantages=(advantages - advantages.flip(1)).flatten())


def _answers(shares: dict[str, float], budgets: dict[str, float]) -> dict[str, float]:
    """A factor for each fault: above 1 if it is over its budget."""
    excess = {name: gain * (shares[name] - budgets[name]) for name, gain in ANSWER.items()}
    return {name: float(np.clip(np.exp(amount), 0.7, 1.4)) for name, amount in excess.items()}


def _imitate(policy: Policy, environment: TrackingEnvironment, config: TrainingConfig) -> float:
    """Fit the policy to the fixed law's actions, in the states that the law reaches under noise."""
    seen: list[tuple[Tensor, Tensor]] = []
    for _ in range(config.imitation_episodes):
        observation = environment.reset()
        for _ in range(config.ppo.steps):
            senses = environment.episode.bodies.senses
            correction = (fixed_feedback(senses).torque - senses.wanted[0]) / environment.unit
            action = torch.nn.functional.pad(torch.from_numpy(correction).view(-1, 1), (0, 1))
            seen.append((observation, action))
            observation, _, _ = environment.step(
                action + torch.tensor(config.noise) * torch.randn_like(action)
            )
    observations, actions = map(torch.cat, zip(*seen, strict=True))
    optimiser = torch.optim.Adam(policy.parameters(), 2e-3)
    for _ in range(config.imitation_epochs):
        for rows in torch.randperm(len(actions)).split(config.ppo.minibatch):
            loss = torch.nn.functional.mse_loss(policy(observations[rows]), actions[rows])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return loss.item()
