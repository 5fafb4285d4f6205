"""An adversarial motion prior (Peng et al. 2021): a reward for moving as recorded motion does."""

import torch
from torch import Tensor, nn

from rlmuscle.learning.ppo import perceptron

GRADIENT_PENALTY = 5.0
BATCH = 512


class Discriminator(nn.Module):
    """Scores real samples 1 and the policy's -1, by least squares."""

    mean: Tensor
    spread: Tensor

    def __init__(self, real: Tensor, chances: Tensor, widths: tuple[int, ...], learning_rate: float) -> None:
        """`real` (samples, features) are drawn with the relative `chances` (samples,)."""
        super().__init__()
        self.real, self.chances = real, chances
        self.register_buffer("mean", real.mean(dim=0))
        self.register_buffer("spread", real.std(dim=0))
        self.network = perceptron(real.shape[1], *widths, 1)
        self.optimiser = torch.optim.Adam(self.parameters(), learning_rate)

    @torch.no_grad()
    def reward(self, samples: Tensor) -> Tensor:
        """(samples,), from 0 for what it is sure is false to 1 for what it takes as real."""
        score = self.network(self._normalised(samples))[:, 0].clamp(max=1.0)
        return (1.0 - 0.25 * (score - 1.0) ** 2).clamp(min=0.0)

    def update(self, false: Tensor, batches: int) -> None:
        for _ in range(batches):
            real = self._normalised(self.real[torch.multinomial(self.chances, BATCH, replacement=True)])
            score = self.network(real.requires_grad_())
            (slope,) = torch.autograd.grad(score.sum(), real, create_graph=True)
            other = self.network(self._normalised(false[torch.randint(len(false), (BATCH,))]))
            loss = ((score - 1.0) ** 2).mean() + ((other + 1.0) ** 2).mean()
            self.optimiser.zero_grad()
            (loss + GRADIENT_PENALTY * (slope**2).sum(dim=1).mean()).backward()
            self.optimiser.step()

    def _normalised(self, samples: Tensor) -> Tensor:
        return ((samples - self.mean) / self.spread).clamp(-6.0, 6.0)
