"""A training run's whole state in one safetensors file, which holds no code.

Each learner is a module with an `optimiser`.
"""

import csv
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import nn

from rlmuscle.errors import InputError


def open_run(out: Path, config: Any) -> Path:
    """Write a run's settings, a dataclass, into its folder. Returns where its checkpoint is, or will be."""
    checkpoint, settings = out / "checkpoint.safetensors", json.dumps(asdict(config), indent=2) + "\n"
    if checkpoint.exists() and (out / "config.json").read_text() != settings:
        raise InputError(f"{out} holds a run with other settings. Give its settings, or an empty folder.")
    out.mkdir(parents=True, exist_ok=True)
    (out / "config.json").write_text(settings)
    return checkpoint


def save_checkpoint(path: Path, main: nn.Module, progress: dict[str, Any], **others: nn.Module) -> None:
    """Write networks, optimisers, random state and `progress` (JSON). An interruption keeps the old file."""
    tensors: dict[str, torch.Tensor] = {}
    for prefix, learner in _by_prefix(main, others).items():
        tensors |= {f"{prefix}model/{name}": tensor for name, tensor in learner.state_dict().items()}
        for index, state in learner.optimiser.state_dict()["state"].items():
            tensors |= {f"{prefix}optimiser/{index}/{name}": tensor for name, tensor in state.items()}
    partial = path.with_suffix(".partial")
    save_file(tensors | {"random": torch.get_rng_state()}, partial, {"progress": json.dumps(progress)})
    partial.replace(path)


def load_checkpoint(path: Path, main: nn.Module, **others: nn.Module) -> dict[str, Any]:
    """Restore what `save_checkpoint` wrote, and return its `progress`."""
    with safe_open(path, framework="pt") as file:
        tensors = {tuple(name.split("/")): file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        progress = json.loads(file.metadata()["progress"])
    for prefix, learner in _by_prefix(main, others).items():
        learner.load_state_dict(
            {key[1]: value for key, value in tensors.items() if key[0] == f"{prefix}model"}
        )
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, tensor in tensors.items():
            if key[0] == f"{prefix}optimiser":
                state.setdefault(int(key[1]), {})[key[2]] = tensor
        learner.optimiser.load_state_dict(learner.optimiser.state_dict() | {"state": state})
    torch.set_rng_state(tensors["random",])
    return progress


def _by_prefix(main: nn.Module, others: dict[str, nn.Module]) -> dict[str, Any]:
    return {"": main, **{f"{name} ": learner for name, learner in others.items()}}


def write_curve(path: Path, curve: list[dict[str, Any]]) -> None:
    """A learning curve as CSV, a row for each entry."""
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(curve[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(curve)
