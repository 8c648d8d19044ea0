"""The abdomen paper's own networks (section 3.4): residual, with group norm and no skips."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from torch import Tensor, nn

Activation = Callable[[], nn.Module]

_GROUPS = 32
_LEAST_CHANNELS_IN_GROUP = 4
_LEAKY = partial(nn.LeakyReLU, 0.2)


class ResidualEncoder(nn.Module):
    def __init__(self, *, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.levels = _contracting(inputs, widths, blocks=2, activation=nn.SiLU)

    def forward(self, images: Tensor) -> list[Tensor]:
        """(B, inputs, H, W) to E0, E1, ...: (B, widths[0], H, W), (B, widths[1], H/2, W/2), ..."""
        return _through(self.levels, images)


class ResidualDecoder(nn.Module):
    def __init__(self, *, outputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.levels = nn.Sequential(
            _normalised(nn.ConvTranspose2d(widths[-1], widths[-1], 3, padding=1), nn.SiLU),
            *(
                nn.Sequential(
                    _normalised(nn.ConvTranspose2d(coarse, fine, 4, 2, padding=1), nn.SiLU),
                    _ResidualBlock(fine, nn.SiLU),
                    _ResidualBlock(fine, nn.SiLU),
                )
                for coarse, fine in pairwise(reversed(widths))
            ),
        )
        # No bias, so that the rows can serve as class prototypes (eq. 8).
        self.head = nn.Conv2d(widths[0], outputs, 1, bias=False)

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        """An encoder's last map to (B, outputs, H, W): logits or intensities."""
        return self.read_out(self.hidden(features))

    def hidden(self, features: Sequence[Tensor]) -> Tensor:
        """The last hidden map, (B, widths[0], H, W)."""
        hidden: Tensor = self.levels(features[-1])
        return hidden

    def read_out(self, hidden: Tensor) -> Tensor:
        output: Tensor = self.head(hidden)
        return output.contiguous()

    def prototypes(self) -> Tensor:
        """One direction in the hidden map for each output: (outputs, widths[0])."""
        return self.head.weight.flatten(1)


class ResidualDiscriminator(nn.Module):
    def __init__(self, *, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.levels = _contracting(inputs, widths, blocks=1, activation=_LEAKY)
        self.heads = nn.ModuleList(nn.Conv2d(width, 1, 1) for width in widths[:-1])
        self.overall = nn.Linear(widths[-1], 1)

    def forward(self, images: Tensor) -> list[Tensor]:
        """(B, inputs, H, W) to D0, D1, ...: (B, 1, H, W), (B, 1, H/2, W/2), ..., (B, 1, 1, 1)."""
        *maps, last = _through(self.levels, images)
        # Pooled, or the fully connected layer would fix the image's size.
        overall = self.overall(last.mean(dim=(2, 3)))[:, :, None, None]
        return [*(head(each) for head, each in zip(self.heads, maps, strict=True)), overall]


class _ResidualBlock(nn.Module):
    def __init__(self, width: int, activation: Activation) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(_normalised(nn.Conv2d(width, width, 3, padding=1), activation) for _ in range(2))
        )

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = self.layers(features)
        return features + change


def _contracting(
    inputs: int, widths: Sequence[int], *, blocks: int, activation: Activation
) -> nn.ModuleList:
    stem = _normalised(nn.Conv2d(inputs, widths[0], 3, padding=1), activation)
    halvings = (
        nn.Sequential(
            _normalised(nn.Conv2d(fine, coarse, 3, 2, padding=1), activation),
            *(_ResidualBlock(coarse, activation) for _ in range(blocks)),
        )
        for fine, coarse in pairwise(widths)
    )
    return nn.ModuleList([stem, *halvings])


def _normalised(layer: nn.Conv2d | nn.ConvTranspose2d, activation: Activation) -> nn.Sequential:
    width = layer.out_channels
    groups = math.gcd(width, min(_GROUPS, max(width // _LEAST_CHANNELS_IN_GROUP, 1)))
    return nn.Sequential(layer, nn.GroupNorm(groups, width), activation())


def _through(levels: nn.ModuleList, images: Tensor) -> list[Tensor]:
    features = [images]
    for level in levels:
        features.append(level(features[-1]))
    return features[1:]
