"""Adaptation: the paper's translation losses, together with pseudo-labels."""

import copy
from typing import cast

import torch
from msgspec.structs import replace
from torch import Tensor, nn

from SegmentationCore.geometry.intensity import for_networks
from SegmentationCore.losses.adversarial import adversarial_loss
from SegmentationCore.losses.entropy import entropy_loss
from SegmentationCore.losses.patch_nce import patch_nce_loss
from SegmentationCore.losses.prototype import prototype_loss
from SegmentationCore.losses.reconstruction import identity_loss, reconstruction_loss
from SegmentationCore.losses.segmentation import segmentation_losses
from SegmentationCore.models.description import (
    DISCRIMINATOR,
    RESTORING_ENCODER,
    SEGMENTER,
    SOURCE_ENCODER,
    SOURCE_GENERATOR,
    TARGET_ENCODER,
    TARGET_GENERATOR,
    direct_stage,
    translated_stage,
)
from SegmentationCore.models.model import Model
from SegmentationCore.networks.decoder import Decoder
from SegmentationCore.networks.encoder import first_samples
from SegmentationCore.settings import AdaptSettings, Modality
from SegmentationCore.training.appearance import vary_appearance, vary_enhancement
from SegmentationCore.training.randomness import Randomness
from SegmentationCore.training.sampling import Batch

_PRIOR_UPDATE = 0.01


def with_target_networks(model: Model, modality: Modality, settings: AdaptSettings) -> Model:
    """A copy with Et and Gt, started from the networks that serve the modality so far."""
    description = model.description
    stage = description.stage_for(modality)
    starts = {TARGET_ENCODER: SOURCE_ENCODER, TARGET_GENERATOR: SOURCE_GENERATOR}
    if settings.restoring_start and RESTORING_ENCODER in description.networks:
        starts[TARGET_ENCODER] = RESTORING_ENCODER
    if TARGET_ENCODER in stage.route:
        starts = {}
    grid, route = stage.grid, settings.route
    stage = direct_stage(grid, TARGET_ENCODER) if route == "direct" else translated_stage(grid)
    origins = {name: name for name in description.networks} | starts
    return Model(
        replace(
            description,
            modality=modality,
            networks={name: description.networks[origin] for name, origin in origins.items()},
            stages=(stage,),
        ),
        nn.ModuleDict({name: copy.deepcopy(model.networks[o]) for name, o in origins.items()}),
    )


class Translation:
    """Eq. 13 plus a segmentation loss. Only Et and Gt learn; the rest stay in evaluation mode."""

    def __init__(self, model: Model, settings: AdaptSettings) -> None:
        self._networks = model.networks.requires_grad_(False).eval()
        self._settings, self._grid = settings, model.description.stages[0].grid
        self._levels = model.description.networks[DISCRIMINATOR].levels
        self.trained = nn.ModuleDict(
            {name: model.networks[name] for name in (TARGET_ENCODER, TARGET_GENERATOR)}
        ).requires_grad_(True)
        self.weights = {
            "cross_entropy": settings.pseudo_label_weight,
            "dice": settings.pseudo_label_weight,
            "reconstruction": settings.reconstruction_weight,
            "patch_nce": settings.patch_nce_weight,
            "prototype": settings.prototype_weight,
            "adversarial": settings.adversarial_weight,
            "identity": settings.identity_weight,
            "entropy": settings.entropy_weight,
        }
        self._segmenter = cast(Decoder, model.networks[SEGMENTER])
        prototypes = self._segmenter.prototypes()
        self._class_prior = torch.full_like(prototypes[:, 0], 1 / len(prototypes))
        self.trained.register_buffer("class_prior", self._class_prior)

    def inputs(self, batch: Batch, random: Randomness) -> Tensor:
        batch = vary_enhancement(batch, self._settings.enhancement, random)
        share, effects = self._settings.random_appearance, self._settings.scanner_effects
        varied = vary_appearance(batch, share, random, scanner_effects=effects)
        return for_networks(varied, self._grid)

    def losses(self, inputs: Tensor, batch: Batch, random: Randomness) -> dict[str, Tensor]:
        features = self._networks[TARGET_ENCODER](inputs)
        few, losses = self._settings.translation_batch_size, dict[str, Tensor]()
        if any(self.weights[name] for name in ("dice", "entropy", "prototype")):
            losses |= self._segmenter_losses(self._segmenter.hidden(features), batch)
        features = first_samples(features, few)
        if self.weights["reconstruction"]:
            restored = self._networks[TARGET_GENERATOR](features)
            clean = for_networks(batch.images[:few], self._grid)
            losses["reconstruction"] = reconstruction_loss(restored, clean)
        if any(self.weights[name] for name in ("patch_nce", "adversarial", "identity")):
            losses |= self._translation_losses(features, random)
        return losses

    def _segmenter_losses(self, hidden: Tensor, batch: Batch) -> dict[str, Tensor]:
        logits, losses = self._segmenter.read_out(hidden), {}
        if self.weights["dice"]:
            terms = segmentation_losses(logits, batch.target, batch.known)
            losses["cross_entropy"], losses["dice"] = terms
        if self.weights["entropy"]:
            losses["entropy"] = entropy_loss(logits)
        if self.weights["prototype"]:
            (few,) = first_samples([hidden], self._settings.translation_batch_size)
            losses["prototype"] = self._prototype(few)
        return losses

    def _prototype(self, hidden: Tensor) -> Tensor:
        loss, shares = prototype_loss(
            hidden,
            self._segmenter.prototypes(),
            self._class_prior,
            temperature=self._settings.prototype_temperature,
        )
        self._class_prior.lerp_(shares, _PRIOR_UPDATE)
        return loss

    def _translation_losses(self, features: list[Tensor], random: Randomness) -> dict[str, Tensor]:
        settings, generator = self._settings, self._networks[SOURCE_GENERATOR]
        translated = generator(features)
        source_features = self._networks[SOURCE_ENCODER](translated)
        levels = slice(settings.patch_nce_levels)
        verdicts = dict(zip(self._levels, self._networks[DISCRIMINATOR](translated), strict=True))
        return {
            "patch_nce": patch_nce_loss(
                source_features[levels],
                features[levels],
                patches=settings.patch_nce_patches,
                temperature=settings.patch_nce_temperature,
                summed=settings.patch_nce_reduction == "sum",
                generator=random.generator,
            ),
            "adversarial": adversarial_loss(
                [verdicts[level] for level in settings.discriminator_levels]
            ),
            "identity": identity_loss(translated, generator(source_features)),
        }
