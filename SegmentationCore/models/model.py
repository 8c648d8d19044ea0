"""A model in memory: its description and its networks."""

from dataclasses import dataclass

from torch import nn

from SegmentationCore.models.description import ModelDescription, NetworkSpec
from SegmentationCore.networks.decoder import Decoder
from SegmentationCore.networks.discriminator import Discriminator
from SegmentationCore.networks.encoder import Encoder


@dataclass(frozen=True)
class Model:
    description: ModelDescription
    networks: nn.ModuleDict

    @classmethod
    def untrained(cls, description: ModelDescription) -> "Model":
        networks = {name: _build(spec) for name, spec in description.networks.items()}
        return cls(description, nn.ModuleDict(networks))


def _build(spec: NetworkSpec) -> nn.Module:
    match spec.kind:
        case "encoder":
            return Encoder(inputs=spec.channels, widths=spec.widths)
        case "decoder":
            return Decoder(outputs=spec.channels, widths=spec.widths)
        case "discriminator":
            return Discriminator(inputs=spec.channels, widths=spec.widths)
