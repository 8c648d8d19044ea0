"""Random numbers that depend only on the seed, the step and the process."""

from functools import cache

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
        rows, columns = (_blend(knots, length, self.device) for length in size)
        return rows @ self.normal(batch, channels, knots, knots) @ columns.T


@cache
def _blend(knots: int, length: int, device: torch.device) -> Tensor:
    places = torch.linspace(0, knots - 1, length, device=device)
    weights = (-((places[:, None] - torch.arange(knots, device=device)) ** 2)).exp()
    return weights / weights.square().sum(dim=1, keepdim=True).sqrt()
