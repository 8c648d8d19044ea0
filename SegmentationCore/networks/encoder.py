"""The contracting half of the U-Net: Es and Et in the paper."""

from collections.abc import Sequence

from torch import Tensor, nn

from SegmentationCore.networks.blocks import conv_block


class Encoder(nn.Module):
    """Every level halves the image, the first included.

    Convolutions at full resolution would take most of a CPU's time. The first level folds
    neighbouring pixels into channels instead, and the decoder unfolds them.
    """

    def __init__(self, *, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.levels = nn.ModuleList(
            nn.Sequential(
                conv_block(previous, width, kernel=3 if level else 4, stride=2),
                conv_block(width, width),
            )
            for level, (previous, width) in enumerate(zip([inputs, *widths], widths, strict=False))
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        """(B, inputs, H, W) to a map per level, finest first: (B, widths[0], H/2, W/2), ..."""
        features = [images]
        for level in self.levels:
            features.append(level(features[-1]))
        return features[1:]


def first_samples(features: Sequence[Tensor], count: int) -> list[Tensor]:
    """`[level[:count] for level in features]`, with gradients that stay channels-last."""
    return [level.permute(0, 2, 3, 1)[:count].permute(0, 3, 1, 2) for level in features]
