"""The walker's networks."""

from functools import cache
from importlib import resources

import torch
from safetensors.torch import load
from torch import Tensor, nn

from rlmuscle.crowd import cycles
from rlmuscle.crowd.senses import ACTIONS, SENSES
from rlmuscle.learning.ppo import perceptron

WIDTHS = (256, 128)


class Network(nn.Module):
    """A perceptron that starts near zero. With `brisk`, its hidden layers work in bfloat16."""

    def __init__(self, *sizes: int, brisk: bool = False) -> None:
        super().__init__()
        self.hidden = nn.Sequential(*perceptron(*sizes[:-1]), nn.SiLU())
        self.last, self.brisk = nn.Linear(sizes[-2], sizes[-1]), brisk
        self.last.weight.data *= 0.05
        self.last.bias.data.zero_()

    def forward(self, inputs: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.brisk):
            hidden = self.hidden(inputs)
        return self.last(hidden.float())


class Policy(nn.Module):
    """The actor corrects the stride that is made from `table`. The critic is the mean reward to come."""

    table: Tensor

    def __init__(self, brisk: bool = False) -> None:
        super().__init__()
        self.actor = Network(SENSES, *WIDTHS, ACTIONS, brisk=brisk)
        self.critic = Network(SENSES, *WIDTHS, 1, brisk=brisk)
        shape = (len(cycles.SPEEDS), cycles.PHASES + 1, cycles.CHANNELS)
        self.register_buffer("table", torch.zeros(shape, dtype=torch.float64))


def shipped(name: str) -> dict[str, Tensor]:
    return load((resources.files("rlmuscle_policies") / "walker" / f"{name}.safetensors").read_bytes())


@cache
def shipped_policy() -> Policy:
    with torch.random.fork_rng():
        policy = Policy()
    policy.load_state_dict(shipped("policy"))
    return policy.requires_grad_(False)
