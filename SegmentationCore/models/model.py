"""A model in memory: its description and its networks."""

from dataclasses import dataclass

from torch import nn

from SegmentationCore.models.description import ModelDescription, NetworkSpec
from SegmentationCore.networks.decoder import Decoder
from SegmentationCore.networks.discriminator import Discriminator
from SegmentationCore.networks.encoder import Encoder
from SegmentationCore.networks.residual import (
    ResidualDecoder,
    ResidualDiscriminator,
    ResidualEncoder,
)


@dataclass(frozen=True)
class Model:
    description: ModelDescription
    networks: nn.ModuleDict

    @classmethod
    def untrained(cls, description: ModelDescription) -> "Model":
        networks = {name: _build(spec) for name, spec in description.networks.items()}
        return cls(description, nn.ModuleDict(networks))


def _build(spec: NetworkSpec) -> nn.Module:
    residual, widths = spec.family == "residual", spec.widths
    match spec.kind:
        case "encoder":
            return (ResidualEncoder if residual else Encoder)(inputs=spec.channels, widths=widths)
        case "decoder":
            return (ResidualDecoder if residual else Decoder)(outputs=spec.channels, widths=widths)
        case "discriminator":
            kind = ResidualDiscriminator if residual else Discriminator
            return kind(inputs=spec.channels, widths=widths)
