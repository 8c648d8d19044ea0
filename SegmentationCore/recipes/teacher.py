"""The echo teacher: a U-Net trained on labelled frames."""

from collections.abc import Sequence

from torch import Tensor

from SegmentationCore.geometry.grid_spec import FrameGridSpec
from SegmentationCore.losses.segmentation import segmentation_losses
from SegmentationCore.models.description import (
    ENCODER,
    FORMAT_VERSION,
    SEGMENTER,
    ModelDescription,
    NetworkSpec,
    Stage,
    Structure,
)
from SegmentationCore.models.model import Model
from SegmentationCore.settings import EchoPretrainSettings
from SegmentationCore.training.echo_appearance import vary_echo_appearance
from SegmentationCore.training.randomness import Randomness
from SegmentationCore.training.sampling import Batch


def teacher_description(
    structures: Sequence[Structure], settings: EchoPretrainSettings
) -> ModelDescription:
    widths = settings.widths
    return ModelDescription(
        format_version=FORMAT_VERSION,
        modality="echo",
        source_modality="echo",
        structures=tuple(structures),
        networks={
            ENCODER: NetworkSpec(kind="encoder", channels=1, widths=widths),
            SEGMENTER: NetworkSpec(kind="decoder", channels=len(structures) + 1, widths=widths),
        },
        stages=(Stage(grid=FrameGridSpec(window=settings.window), route=(ENCODER, SEGMENTER)),),
        lineage=(),
        licence=settings.licence,
    )


class TeacherTraining:
    def __init__(self, model: Model, settings: EchoPretrainSettings) -> None:
        self.trained = model.networks.requires_grad_(True)
        self.weights = {"cross_entropy": 1.0, "dice": 1.0}
        self._settings = settings

    def inputs(self, batch: Batch, random: Randomness) -> Tensor:
        return vary_echo_appearance(batch.images, self._settings.random_appearance, random)

    def losses(self, inputs: Tensor, batch: Batch, random: Randomness) -> dict[str, Tensor]:
        logits = self.trained[SEGMENTER](self.trained[ENCODER](inputs))
        cross_entropy, dice = segmentation_losses(logits, batch.target, batch.known)
        return {"cross_entropy": cross_entropy, "dice": dice}
