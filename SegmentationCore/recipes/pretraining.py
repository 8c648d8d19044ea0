"""Source training: segment, and restore the clean slice, whatever the slice looks like."""

from collections.abc import Sequence

from torch import Tensor

from SegmentationCore.geometry.grid_spec import VolumeGridSpec
from SegmentationCore.losses.adversarial import adversarial_loss, discriminator_loss
from SegmentationCore.losses.reconstruction import reconstruction_loss
from SegmentationCore.losses.segmentation import segmentation_losses
from SegmentationCore.models.description import (
    DISCRIMINATOR,
    FORMAT_VERSION,
    SEGMENTER,
    SOURCE_ENCODER,
    SOURCE_GENERATOR,
    ModelDescription,
    NetworkSpec,
    Structure,
    direct_stage,
)
from SegmentationCore.models.model import Model
from SegmentationCore.networks.encoder import first_samples
from SegmentationCore.settings import Modality, PretrainSettings
from SegmentationCore.training.appearance import vary_appearance
from SegmentationCore.training.randomness import Randomness
from SegmentationCore.training.sampling import Batch

_SLICES = 3
_DISCRIMINATOR_WIDTHS = (16, 24, 32, 48)


def source_grid(settings: PretrainSettings) -> VolumeGridSpec:
    return VolumeGridSpec(
        spacing=(settings.slice_spacing, settings.pixel_spacing, settings.pixel_spacing),
        window=settings.window,
        multiple=2 ** len(settings.widths),
        slice_gap=settings.slice_gap,
        ct_window=settings.ct_window,
    )


def source_description(
    structures: Sequence[Structure], modality: Modality, settings: PretrainSettings
) -> ModelDescription:
    widths = settings.widths
    return ModelDescription(
        format_version=FORMAT_VERSION,
        modality=modality,
        source_modality=modality,
        structures=tuple(structures),
        networks={
            SOURCE_ENCODER: NetworkSpec(kind="encoder", channels=_SLICES, widths=widths),
            SEGMENTER: NetworkSpec(kind="decoder", channels=len(structures) + 1, widths=widths),
            SOURCE_GENERATOR: NetworkSpec(kind="decoder", channels=_SLICES, widths=widths),
            DISCRIMINATOR: NetworkSpec(
                kind="discriminator", channels=_SLICES, widths=_DISCRIMINATOR_WIDTHS
            ),
        },
        stages=(direct_stage(source_grid(settings), SOURCE_ENCODER),),
        lineage=(),
        licence=settings.licence,
    )


class Pretraining:
    """Eq. 1 to 4, with Dice added.

    The generator must give back the clean slice from a randomised one. It thereby learns to
    translate any contrast into the source's, where a plain autoencoder would learn to copy.
    """

    def __init__(self, model: Model, settings: PretrainSettings) -> None:
        self.trained = model.networks.requires_grad_(True)
        self.weights = {
            "cross_entropy": 1.0,
            "dice": 1.0,
            "reconstruction": settings.reconstruction_weight,
            "adversarial": settings.adversarial_weight,
            "discriminator": 1.0,
        }
        self._settings = settings

    def inputs(self, batch: Batch, random: Randomness) -> Tensor:
        return vary_appearance(batch, self._settings.random_appearance, random)

    def losses(self, inputs: Tensor, batch: Batch, random: Randomness) -> dict[str, Tensor]:
        features = self.trained[SOURCE_ENCODER](inputs)
        logits = self.trained[SEGMENTER](features)
        cross_entropy, dice = segmentation_losses(logits, batch.target, batch.known)

        few = self._settings.translation_batch_size
        clean = batch.images[:few]
        restored = self.trained[SOURCE_GENERATOR](first_samples(features, few))
        # One backward pass serves both players, so each loss must reach only its own weights.
        discriminator = self.trained[DISCRIMINATOR]
        fooled = discriminator.requires_grad_(False)(restored)
        discriminator.requires_grad_(True)
        return {
            "cross_entropy": cross_entropy,
            "dice": dice,
            "reconstruction": reconstruction_loss(restored, clean),
            "adversarial": adversarial_loss(fooled),
            "discriminator": discriminator_loss(
                discriminator(clean), discriminator(restored.detach())
            ),
        }
