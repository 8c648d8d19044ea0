"""The multi-level discriminator: D in the paper."""

from collections.abc import Sequence

from torch import Tensor, nn


class Discriminator(nn.Module):
    """Judges whether an image is from the source domain, at each of several scales."""

    def __init__(self, *, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.levels = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(previous, width, 4, stride=2, padding=1),
                nn.GroupNorm(1, width),
                nn.LeakyReLU(0.2, inplace=True),
            )
            for previous, width in zip([inputs, *widths], widths, strict=False)
        )
        self.heads = nn.ModuleList(nn.Conv2d(width, 1, 1) for width in widths)

    def forward(self, images: Tensor) -> list[Tensor]:
        """(B, inputs, H, W) to a verdict map per level: (B, 1, H/2, W/2), ... Real is 1."""
        verdicts = []
        for level, head in zip(self.levels, self.heads, strict=True):
            images = level(images)
            verdicts.append(head(images))
        return verdicts
