"""The trained policy: the torque that each joint axis asks of its muscles, beyond inverse dynamics.

One small network serves every axis, and is told which kind it is serving. It sees the feedback terms over
their own size, and returns a mix of them. So it is the same for a child and a giant, exactly alike on left
and right, and silent while the body is on track. It also says how much leeway the optimiser has on that axis.
"""

from functools import cache
from importlib import resources

import numpy as np
import torch
from safetensors.torch import load
from torch import Tensor, nn

from rlmuscle.arrays import FloatArray
from rlmuscle.control.axes import AXIS_KINDS
from rlmuscle.control.dynamics import Request, Senses
from rlmuscle.control.feedback import FIXED_GAINS, RESPONSE, feedback_terms
from rlmuscle.learning.ppo import perceptron

KINDS = np.unique(AXIS_KINDS, return_inverse=True)[1]
TERMS = len(FIXED_GAINS)
FEATURES = 2 * TERMS + 8 + KINDS.max() + 1
WIDTH = 64
MAX_LEEWAY = 4.0  # as a logarithm
_ONE_HOT = np.eye(KINDS.max() + 1, dtype=np.float32)[KINDS]


def observe(senses: Senses) -> tuple[Tensor, FloatArray]:
    """Observations (batch * axes, TERMS + FEATURES), and the torque (batch, axes) of a unit action.

    The terms come first. They change sign in a mirror, and the features that follow them do not.
    """
    terms = feedback_terms(senses)
    unit = np.sqrt(np.mean(terms * terms, axis=-1)) + 1e-4 * senses.strength
    terms = terms / unit[..., None]
    load_ = (senses.wanted[0] + senses.present) / 2
    inertia, damping = (np.einsum("bii->bi", matrix) for matrix in (senses.inertia, senses.damping))
    context = (
        np.log(unit / senses.strength) / 2 + 2,
        np.log(senses.effort + 0.005) + 3,
        np.log(RESPONSE * damping / inertia) / 2,
        np.log1p(np.degrees(np.abs(senses.error))),
        np.log1p(4 * np.abs(senses.error_rate)),
        np.log1p(20 * np.abs(senses.wanted[0]) / senses.strength),
        np.tanh(terms[..., 0] * terms[..., 1]),
        np.tanh(terms[..., 2] * terms[..., 3]),
    )
    towards_load = terms * np.tanh(load_ / (0.02 * senses.strength))[..., None]
    kinds = np.broadcast_to(_ONE_HOT, (len(terms), *_ONE_HOT.shape))
    columns = np.concatenate(
        [terms, np.abs(terms), towards_load, np.stack(context, -1), kinds], -1, dtype="f4"
    )
    return torch.from_numpy(columns.reshape(-1, TERMS + FEATURES)), unit


class Policy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gains = perceptron(FEATURES, WIDTH, WIDTH, TERMS + 1)
        # Factors on the leeway and the patience of all axes; training sets them.
        self.dials = nn.Buffer(torch.ones(2))

    def forward(self, observations: Tensor) -> Tensor:
        """Actions (agents, 2): the mix of the terms, and the logarithm of the leeway."""
        gains, leeway = self.gains(observations[:, TERMS:]).split(TERMS, dim=1)
        return torch.cat([(gains * observations[:, :TERMS]).sum(dim=1, keepdim=True), leeway], dim=1)

    def request(self, senses: Senses, actions: Tensor, unit: FloatArray) -> Request:
        correction, own = actions.numpy().T.reshape(2, *unit.shape)
        leeway, patience = self.dials.tolist()
        own = np.exp(np.clip(own, -MAX_LEEWAY, MAX_LEEWAY))
        return Request(senses.wanted[0] + unit * correction, leeway * own, patience)

    @torch.inference_mode()
    def control(self, senses: Senses) -> Request:
        """A `Controller`."""
        observations, unit = observe(senses)
        return self.request(senses, self(observations), unit)


@cache
def shipped_policy(name: str = "policy") -> Policy:
    """The weights after PPO, or with `name="supervised"` those that it started from."""
    weights = resources.files("rlmuscle_policies") / "muscle_control" / f"{name}.safetensors"
    with torch.device("meta"):
        policy = Policy()
    policy.load_state_dict(load(weights.read_bytes()), assign=True)
    return policy
