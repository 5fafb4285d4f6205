"""A training run's whole state in one safetensors file, which holds no code."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file

from rlmuscle.learning.ppo import PPO


def save_checkpoint(path: Path, ppo: PPO, progress: dict[str, Any]) -> None:
    """Write networks, optimiser, random state and `progress` (JSON). An interruption keeps the old file."""
    tensors = {f"model/{name}": tensor for name, tensor in ppo.state_dict().items()}
    for index, state in ppo.optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": tensor for name, tensor in state.items()}
    partial = path.with_suffix(".partial")
    save_file(tensors | {"random": torch.get_rng_state()}, partial, {"progress": json.dumps(progress)})
    partial.replace(path)


def load_checkpoint(path: Path, ppo: PPO) -> dict[str, Any]:
    """Restore what `save_checkpoint` wrote, and return its `progress`."""
    with safe_open(path, framework="pt") as file:
        tensors = {tuple(name.split("/")): file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        progress = json.loads(file.metadata()["progress"])
    ppo.load_state_dict({key[1]: tensor for key, tensor in tensors.items() if key[0] == "model"})
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, tensor in tensors.items():
        if key[0] == "optimiser":
            state.setdefault(int(key[1]), {})[key[2]] = tensor
    ppo.optimiser.load_state_dict(ppo.optimiser.state_dict() | {"state": state})
    torch.set_rng_state(tensors["random",])
    return progress
