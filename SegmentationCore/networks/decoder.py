"""The expanding half of the U-Net: the segmenter S and the generators Gs and Gt in the paper."""

from collections.abc import Sequence
from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor, nn

from SegmentationCore.networks.blocks import conv_block

_SUBPIXELS = 4


class Decoder(nn.Module):
    def __init__(self, *, outputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.reducers = nn.ModuleList(
            nn.Conv2d(coarse, fine, 1, bias=False) for fine, coarse in pairwise(widths)
        )
        self.levels = nn.ModuleList(conv_block(width, width) for width in widths[:-1])
        # No bias, so that the rows can serve as class prototypes (eq. 8).
        self.head = nn.Conv2d(widths[0], outputs * _SUBPIXELS, 1, bias=False)
        # Sub-pixels start out equal, which avoids a chequered pattern.
        weight = self.head.weight.data
        weight.copy_(weight[::_SUBPIXELS].repeat_interleave(_SUBPIXELS, dim=0))

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        """An encoder's maps to (B, outputs, H, W): logits, or intensities in about 0..1."""
        return self.read_out(self.hidden(features))

    def hidden(self, features: Sequence[Tensor]) -> Tensor:
        """The last hidden map, (B, widths[0], H/2, W/2)."""
        hidden = features[-1]
        for level in reversed(range(len(self.levels))):
            coarse = F.interpolate(self.reducers[level](hidden), scale_factor=2.0)
            hidden = self.levels[level](coarse + features[level])
        return hidden

    def read_out(self, hidden: Tensor) -> Tensor:
        # A pixel shuffle that also puts channels first, where softmax is several times faster.
        subpixels: Tensor = self.head(hidden).unflatten(1, (-1, 2, 2)).permute(0, 1, 4, 2, 5, 3)
        return subpixels.contiguous().flatten(4).flatten(2, 3)

    def prototypes(self) -> Tensor:
        """One direction in the hidden map for each output: (outputs, widths[0])."""
        return self.head.weight.reshape(-1, _SUBPIXELS, self.head.in_channels).mean(dim=1)
