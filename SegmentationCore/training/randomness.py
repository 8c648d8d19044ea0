"""Random numbers that depend only on the seed, the step and the process."""

import numpy as np
import torch
from torch import Tensor


class Randomness:
    """`host` chooses what to load. The methods draw tensors on the training device."""

    def __init__(self, *, seed: int, step: int, device: torch.device, rank: int = 0) -> None:
        self.host = np.random.default_rng([seed, step, rank])
        self.generator = torch.Generator(device).manual_seed(int(self.host.integers(1 << 62)))
        self.device = device

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        values = torch.empty(shape, device=self.device)
        return values.uniform_(low, high, generator=self.generator)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator, device=self.device)

    def chance(self, probability: float, *shape: int) -> Tensor:
        return self.uniform(0, 1, *shape) < probability

    def smooth_field(
        self, batch: int, channels: int, *, knots: int, size: tuple[int, ...]
    ) -> Tensor:
        """(batch, channels, *size): unit normal values at knots x knots points, blended."""
        rows, columns = (self._blend(knots, length) for length in size)
        return rows @ self.normal(batch, channels, knots, knots) @ columns.T

    def _blend(self, knots: int, length: int) -> Tensor:
        places = torch.linspace(0, knots - 1, length, device=self.device)
        weights = (-((places[:, None] - torch.arange(knots, device=self.device)) ** 2)).exp()
        return weights / weights.square().sum(dim=1, keepdim=True).sqrt()
