"""Source training: segment, and restore the clean slice, whatever the slice looks like."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from SegmentationCore.geometry.grid_spec import VolumeGridSpec
from SegmentationCore.geometry.intensity import for_networks
from SegmentationCore.losses.adversarial import adversarial_loss, discriminator_loss
from SegmentationCore.losses.reconstruction import reconstruction_loss
from SegmentationCore.losses.segmentation import segmentation_losses
from SegmentationCore.models.description import (
    DISCRIMINATOR,
    FORMAT_VERSION,
    RESTORING_ENCODER,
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

_DISCRIMINATOR_WIDTHS: tuple[int, ...] = (16, 24, 32, 48)
_PAPER_LEVELS = 5
_RESTORED_SHARE, _RESTORED_IMAGE_WEIGHT = 0.85, 10.0


def source_grid(settings: PretrainSettings) -> VolumeGridSpec:
    return VolumeGridSpec(
        spacing=(settings.slice_spacing, settings.pixel_spacing, settings.pixel_spacing),
        window=settings.window,
        multiple=settings.multiple,
        slice_gap=settings.slice_gap,
        ct_window=settings.ct_window,
        crop=settings.crop,
        bias_correction=settings.bias_correction,
        black=-1 if settings.signed_intensities else 0,
    )


def source_description(
    structures: Sequence[Structure], modality: Modality, settings: PretrainSettings
) -> ModelDescription:
    grid, widths = source_grid(settings), settings.widths
    spec = partial(NetworkSpec, family=settings.network, channels=len(grid.offsets), widths=widths)
    judging = _DISCRIMINATOR_WIDTHS
    if settings.network == "residual":
        judging = tuple(min(widths[0] << level, widths[-1]) for level in range(_PAPER_LEVELS))
    return ModelDescription(
        format_version=FORMAT_VERSION,
        modality=modality,
        source_modality=modality,
        structures=tuple(structures),
        networks={
            SOURCE_ENCODER: spec(kind="encoder"),
            SEGMENTER: spec(kind="decoder", channels=len(structures) + 1),
            SOURCE_GENERATOR: spec(kind="decoder"),
            DISCRIMINATOR: spec(kind="discriminator", widths=judging),
        }
        | ({RESTORING_ENCODER: spec(kind="encoder")} if settings.restoring_encoder else {}),
        stages=(direct_stage(grid, SOURCE_ENCODER),),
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
            "dice": settings.dice_weight,
            "reconstruction": settings.reconstruction_weight,
            "adversarial": settings.adversarial_weight,
            "discriminator": 1.0,
            "restored_labels": 1.0,
            "restored_image": _RESTORED_IMAGE_WEIGHT,
        }
        self._settings, self._grid = settings, model.description.stages[0].grid

    def inputs(self, batch: Batch, random: Randomness) -> Tensor:
        share, effects = self._settings.random_appearance, self._settings.scanner_effects
        varied = vary_appearance(batch, share, random, scanner_effects=effects)
        return for_networks(varied, self._grid)

    def losses(self, inputs: Tensor, batch: Batch, random: Randomness) -> dict[str, Tensor]:
        features = self.trained[SOURCE_ENCODER](inputs)
        logits = self.trained[SEGMENTER](features)
        cross_entropy, dice = segmentation_losses(
            logits, batch.target, batch.known, self._settings.small_structure_weight
        )

        few = self._settings.translation_batch_size
        clean = for_networks(batch.images[:few], self._grid)
        restored = self.trained[SOURCE_GENERATOR](first_samples(features, few))
        # One backward pass serves both players, so each loss must reach only its own weights.
        discriminator = self.trained[DISCRIMINATOR]
        fooled = discriminator.requires_grad_(False)(restored)
        discriminator.requires_grad_(True)
        losses = {
            "cross_entropy": cross_entropy,
            "dice": dice,
            "reconstruction": reconstruction_loss(restored, clean),
            "adversarial": adversarial_loss(fooled),
            "discriminator": discriminator_loss(
                discriminator(clean), discriminator(restored.detach())
            ),
        }
        if self._settings.restoring_encoder:
            losses |= self._restoring_losses(batch, clean, random)
        return losses

    def _restoring_losses(
        self, batch: Batch, clean: Tensor, random: Randomness
    ) -> dict[str, Tensor]:
        """They reach only the restoring encoder, so the source model stays as it would be."""
        varied = for_networks(vary_appearance(batch, _RESTORED_SHARE, random), self._grid)
        features = self.trained[RESTORING_ENCODER](
            varied.contiguous(memory_format=torch.channels_last)
        )
        segmenter, generator = (
            self.trained[name].requires_grad_(False) for name in (SEGMENTER, SOURCE_GENERATOR)
        )
        cross_entropy, dice = segmentation_losses(segmenter(features), batch.target, batch.known)
        restored = generator(first_samples(features, len(clean)))
        self.trained.requires_grad_(True)
        return {
            "restored_labels": cross_entropy + dice,
            "restored_image": reconstruction_loss(restored, clean),
        }
