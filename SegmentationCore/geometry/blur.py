"""Gaussian blur as two matrix products, which is fast at any width."""

import torch
from torch import Tensor


def blur(images: Tensor, sigma: float | Tensor) -> Tensor:
    """(N, Y, X), by `sigma` pixels: one number, or (N, 2) for each image's y and x."""
    sigmas = (images.new_zeros((), dtype=torch.float32) + sigma).clamp(min=1e-3)
    along_y, along_x = sigmas.T[:, :, None, None] if sigmas.ndim else (sigmas, sigmas)
    return _weights(images.shape[1], along_y) @ images @ _weights(images.shape[2], along_x).mT


def _weights(size: int, sigma: Tensor) -> Tensor:
    places = torch.arange(size, device=sigma.device)
    distance = ((places[:, None] - places) / sigma).abs_().clamp_(max=4)
    # Cut off, because the far tail would be denormal numbers, which are very slow.
    bell = (-(distance**2) / 2).exp() * (distance < 4)
    return bell / bell.sum(dim=-1, keepdim=True)
