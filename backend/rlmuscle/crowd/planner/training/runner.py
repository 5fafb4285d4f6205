"""A training run. It resumes from its last checkpoint, to the same weights."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from rlmuscle.arrays import FloatArray
from rlmuscle.crowd.planner.model import LEAST_NOISE, MOST_NOISE, Denoiser, complex_noise
from rlmuscle.crowd.planner.training.examples import Examples, batch, recorded, synthetic
from rlmuscle.learning.checkpoint import load_checkpoint, open_run, save_checkpoint

CHECKED = 4000  # examples, on which each loss of the learning curve is measured


@dataclass(frozen=True)
class TrainingConfig:
    seed: int = 0
    scenes: int = 1500  # of ORCA
    updates: int = 26_000
    real: int = 160  # examples in a batch
    synthetic: int = 96
    noisings: int = 2  # of each example
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    averaging: float = 0.998
    dropped: float = 0.1  # how often the map is hidden, and how often the neighbours are
    interval: int = 1000  # updates between checkpoints


class Learner(nn.Module):
    def __init__(self, config: TrainingConfig) -> None:
        super().__init__()
        self.denoiser = Denoiser()
        self.average = copy.deepcopy(self.denoiser).requires_grad_(False)
        self.optimiser = torch.optim.AdamW(
            self.denoiser.parameters(), betas=(0.9, 0.99), weight_decay=config.weight_decay, fused=True
        )


def train(ucy: Path, out: Path, config: TrainingConfig, log: Callable[[str], None] = print) -> None:
    """Write `planner` and `checkpoint` weights, `config.json` and `curve.csv` into `out`."""
    checkpoint = open_run(out, config)
    started = time.process_time()
    torch.manual_seed(config.seed)
    real = recorded(ucy)
    real, held_out = real[real.people % 16 > 0], real[real.people % 16 == 0]
    orca, maps = synthetic(np.random.default_rng([config.seed, 0]), config.scenes)
    log(f"{len(real)} real examples, {len(held_out)} held out, and {len(orca)} from ORCA")
    learner = Learner(config)
    curve: list[dict[str, Any]] = load_checkpoint(checkpoint, learner)["curve"] if checkpoint.exists() else []
    started -= curve[-1]["cpu_seconds"] if curve else 0
    weights, averages = list(learner.denoiser.parameters()), list(learner.average.parameters())

    for done in range(curve[-1]["update"] + 1 if curve else 1, config.updates + 1):
        random = np.random.default_rng([config.seed, done])
        rate = min(done / 200, 0.5 + 0.5 * math.cos(math.pi * done / config.updates))
        learner.optimiser.param_groups[0]["lr"] = config.learning_rate * rate
        some = real[random.integers(len(real), size=config.real)]
        others = orca[random.integers(len(orca), size=config.synthetic)]
        learner.optimiser.zero_grad()
        with torch.autocast("cpu", torch.bfloat16):
            loss = _loss(learner.denoiser, random, some, others, maps, config)
        loss.backward()
        nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
        learner.optimiser.step()
        torch.optim.swa_utils.get_ema_multi_avg_fn(min(config.averaging, done / (done + 9)))(
            averages, weights, None
        )
        if done % config.interval == 0 or done == config.updates:
            row: dict[str, Any] = {"update": done, "cpu_seconds": round(time.process_time() - started)}
            for name, examples in {"trained_loss": real, "held_out_loss": held_out}.items():
                random = np.random.default_rng(0)
                some = examples[random.integers(len(examples), size=CHECKED)]
                row[name] = round(_loss(learner.average, random, some, orca[:0], maps, config).item(), 5)
            curve.append(row)
            save_file(learner.average.state_dict(), out / "planner.safetensors")
            polars.DataFrame(curve).write_csv(out / "curve.csv")
            save_checkpoint(checkpoint, learner, {"curve": curve})
            log(", ".join(f"{name} {value}" for name, value in row.items()))


def _loss(
    denoiser: Denoiser,
    random: np.random.Generator,
    real: Examples,
    orca: Examples,
    maps: FloatArray,
    config: TrainingConfig,
) -> Tensor:
    seen, plans = batch(random, real, orca, maps)
    count = len(plans)
    shown = random.random((count, 2)) > config.dropped
    flags = torch.from_numpy(np.column_stack([shown, np.arange(count) < len(real)])).float()
    levels = random.lognormal(-0.3, 1.6, (count, config.noisings, 1)).clip(LEAST_NOISE, MOST_NOISE)
    noise, clean = torch.from_numpy(levels).float(), torch.from_numpy(plans)
    noisy = clean + noise * torch.from_numpy(complex_noise(random, count, config.noisings, plans.shape[-1]))
    error = denoiser(noisy, noise, seen, flags, denoiser.condition(seen, flags)) - clean
    return (torch.view_as_real(error).square().mean(dim=-1) * (1.0 + noise**-2)).mean()
