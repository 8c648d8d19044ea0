"""Echo frames as another scanner, sonographer or screen might show them."""

import torch
from torch import Tensor

from SegmentationCore.training.appearance import random_blur
from SegmentationCore.training.randomness import Randomness

_MARKED = 0.4


def vary_echo_appearance(frames: Tensor, share: float, random: Randomness) -> Tensor:
    """(B, 1, H, W) in 0..1, with about `share` of them changed."""
    count, _, height, width = frames.shape

    def each(low: float, high: float) -> Tensor:
        return random.uniform(low, high, count, 1, 1, 1)

    def field(knots: int) -> Tensor:
        return random.smooth_field(count, 1, knots=knots, size=(height, width))

    # Past 1, this sharpens: scanners filter speckle in both directions.
    varied = frames.lerp(random_blur(frames, random), each(-1.5, 1)).clamp_(min=1e-3)
    gain = field(4) * each(0, 0.2) + field(8) * each(0, 0.15)
    speckle = random_blur(random.normal(*frames.shape), random) * each(0, 0.4) ** 2
    varied = (varied.log_() + gain + speckle).mul_(each(-0.6, 0.9).exp()).exp_()
    # Many sites crush the blood pool to black, and let bright walls saturate.
    level = varied.sum(dim=(2, 3), keepdim=True) / (frames > 0).sum(dim=(2, 3), keepdim=True).add(1)
    black = level * each(-0.8, 0.8).clamp(min=0)
    white = torch.maximum(level * 1.6, torch.ones_like(level).lerp(level, each(-0.2, 0.6)))
    varied = ((varied - black) / (white - black)).clamp_(0, 1) * (frames > 0)
    varied = torch.maximum(varied, _burned_in_marks(count, height, width, random))
    return torch.where(random.chance(share, count, 1, 1, 1), varied, frames)


def _burned_in_marks(count: int, height: int, width: int, random: Randomness) -> Tensor:
    """A trace like an ECG's, and patches like text, which may lie anywhere."""
    rows = torch.arange(height, device=random.device)[:, None]
    spikes = random.normal(count, 1, 1, width + 1) * random.chance(0.06, count, 1, 1, width + 1)
    trace = height * (random.uniform(0.4, 1, count, 1, 1, 1) + 0.05 * spikes)
    low, high = trace.unfold(3, 2, 1).aminmax(dim=4)
    line = (rows > low - 0.7) & (rows < high + 0.7)

    patches = random.smooth_field(count, 1, knots=10, size=(height, width)) > 1.9
    text = patches & (rows % 6 < 4) & random.chance(0.5, count, 1, height, width)
    shown = random.chance(_MARKED, 2, count, 1, 1, 1)
    return ((line & shown[0]) | (text & shown[1])) * random.uniform(0.3, 1, count, 1, 1, 1)
