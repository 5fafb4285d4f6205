"""A training run: imitation of the fixed feedback law, then PPO. It resumes from its last checkpoint."""

import csv
import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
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
from rlmuscle.learning.checkpoint import load_checkpoint, save_checkpoint
from rlmuscle.learning.ppo import PPO, Config, perceptron

CHECKPOINT_INTERVAL = 10  # iterations


@dataclass(frozen=True)
class TrainingConfig:
    seed: int = 0
    bodies: int = 32  # simulated at once
    imitation_episodes: int = 6
    imitation_epochs: int = 12
    critic_iterations: int = 8  # the first of the iterations, in which the policy stays as it is
    iterations: int = 1100
    noise: float = 0.4
    corpus: CorpusConfig = field(default_factory=CorpusConfig)
    costs: Costs = field(default_factory=Costs)
    ppo: Config = field(default_factory=lambda: Config(learning_rate=1e-3, discount=0.93, trace_decay=0.85))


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
    environment = TrackingEnvironment(tasks, config.bodies, config.ppo.steps, config.costs)
    policy = Policy()
    ppo = PPO(policy, perceptron(TERMS + FEATURES, WIDTH, WIDTH, 1), torch.tensor([config.noise]), config.ppo)
    curve: list[dict[str, Any]] = []
    if checkpoint.exists():
        curve = load_checkpoint(checkpoint, ppo)["curve"]
        started -= curve[-1]["cpu_seconds"]
    else:
        log(f"imitation: mean squared action error {_imitate(policy, environment, config):.2g}")
        save_file(policy.state_dict(), out / "supervised.safetensors")

    rewards = []
    for iteration in range(curve[-1]["iteration"] if curve else 0, config.iterations):
        rollout = ppo.collect(environment)
        rate = 1.0 - iteration / config.iterations
        ppo.update(rollout, rate=rate, critic_only=iteration < config.critic_iterations)
        rewards.append(rollout.rewards.mean().item())
        done = iteration + 1
        if done % CHECKPOINT_INTERVAL == 0 or done == config.iterations:
            curve.append(
                {
                    "iteration": done,
                    "body_steps": done * config.bodies * config.ppo.steps,
                    "cpu_seconds": round(time.process_time() - started),
                    "reward": round(float(np.mean(rewards)), 4),
                    "noise": round(ppo.log_noise.exp().item(), 3),
                }
            )
            rewards.clear()
            save_file(policy.state_dict(), out / "policy.safetensors")
            _write_curve(out / "curve.csv", curve)
            save_checkpoint(checkpoint, ppo, {"curve": curve})
            log(", ".join(f"{name} {value}" for name, value in curve[-1].items()))


def _imitate(policy: Policy, environment: TrackingEnvironment, config: TrainingConfig) -> float:
    """Fit the policy to the fixed law's actions, in the states that the law reaches under noise."""
    seen: list[tuple[Tensor, Tensor]] = []
    for _ in range(config.imitation_episodes):
        observation = environment.reset()
        for _ in range(config.ppo.steps):
            senses = environment.bodies.senses
            action = torch.from_numpy((fixed_feedback(senses) - senses.wanted[0]) / environment.unit).view(
                -1, 1
            )
            seen.append((observation, action))
            observation, _, _ = environment.step(action + config.noise * torch.randn_like(action))
    observations, actions = map(torch.cat, zip(*seen, strict=True))
    optimiser = torch.optim.Adam(policy.parameters(), 2e-3)
    for _ in range(config.imitation_epochs):
        for rows in torch.randperm(len(actions)).split(config.ppo.minibatch):
            loss = torch.nn.functional.mse_loss(policy(observations[rows]), actions[rows])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return loss.item()


def _write_curve(path: Path, curve: list[dict[str, Any]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(curve[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(curve)
