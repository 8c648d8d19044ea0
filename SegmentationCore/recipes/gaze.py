"""Echo adaptation: a student learns from pseudo-labels and from where a reader looked."""

import copy

import torch
from torch import Tensor, nn

from SegmentationCore.geometry.blur import blur
from SegmentationCore.losses.gaze_alignment import gaze_alignment_loss
from SegmentationCore.losses.gaze_balance import gaze_balance_loss
from SegmentationCore.losses.gaze_likelihood import gaze_likelihood_loss
from SegmentationCore.losses.segmentation import segmentation_losses
from SegmentationCore.models.description import ENCODER, SEGMENTER
from SegmentationCore.models.model import Model
from SegmentationCore.networks.encoder import Encoder
from SegmentationCore.recipes.gaze_model import GazeModel
from SegmentationCore.settings import EchoAdaptSettings
from SegmentationCore.training.echo_appearance import vary_echo_appearance
from SegmentationCore.training.randomness import Randomness
from SegmentationCore.training.sampling import Batch

_EXTRACTOR, _PROJECTION = "gaze_extractor", "projection"
_EXTRACTOR_WIDTH = 16


class GazeGuidance:
    """Eq. 3 plus the gaze likelihood. Without a gaze model, it is plain self-training."""

    def __init__(self, model: Model, settings: EchoAdaptSettings, gaze: GazeModel | None) -> None:
        self._settings, self._gaze = settings, gaze
        self.trained = nn.ModuleDict(dict(model.networks)).requires_grad_(True)
        self.weights = {
            "cross_entropy": settings.cross_entropy_weight,
            "dice": settings.dice_weight,
            "gaze_alignment": settings.gaze_alignment_weight,
            "gaze_balance": settings.gaze_balance_weight,
            "gaze_likelihood": settings.gaze_likelihood_weight,
        }
        if gaze and settings.gaze_alignment_weight:
            self._teacher = copy.deepcopy(model.networks[ENCODER]).requires_grad_(False).eval()
            *finer, width = model.description.networks[ENCODER].widths
            widths = [_EXTRACTOR_WIDTH] * len(finer) + [width]
            # These two serve training only, and stay out of the model.
            self.trained[_EXTRACTOR] = Encoder(inputs=1, widths=widths)
            self.trained[_PROJECTION] = nn.Conv2d(width, 2 * width, 1)
            self.trained.to(next(self._teacher.parameters()).device)

    def inputs(self, batch: Batch, random: Randomness) -> Tensor:
        return vary_echo_appearance(batch.images, self._settings.random_appearance, random)

    def losses(self, inputs: Tensor, batch: Batch, random: Randomness) -> dict[str, Tensor]:
        features = self.trained[ENCODER](inputs)
        logits = self.trained[SEGMENTER](features)
        cross_entropy, dice = segmentation_losses(logits, batch.target, batch.known)
        losses = {"cross_entropy": cross_entropy, "dice": dice}
        if self._gaze is None or batch.gaze is None:
            return losses

        by_sample, looked_at = {}, self._gaze.looked_at
        probabilities = logits.float().softmax(dim=1)
        if self.weights["gaze_likelihood"]:
            with torch.autocast(inputs.device.type, enabled=False):
                expected = self._gaze.expected(probabilities, batch.gaze, batch.zoom)
                by_sample["gaze_likelihood"] = gaze_likelihood_loss(expected, batch.gaze)
        if self.weights["gaze_balance"]:
            floor = self._settings.heatmap_floor
            weight = floor + (1 - floor) * self._smooth_heatmaps(batch.gaze)
            labels = batch.target == looked_at
            by_sample["gaze_balance"] = gaze_balance_loss(
                probabilities[:, looked_at], labels, weight
            )
        if self.weights["gaze_alignment"]:
            by_sample["gaze_alignment"] = gaze_alignment_loss(
                self.trained[_PROJECTION](features[-1]).float(),
                self._teacher(inputs)[-1].float(),
                self.trained[_EXTRACTOR](self._smooth_heatmaps(batch.gaze)[:, None])[-1].float(),
            )
        has_gaze = batch.gaze.flatten(1).any(dim=1)
        return losses | {name: (terms * has_gaze).mean() for name, terms in by_sample.items()}

    def _smooth_heatmaps(self, gaze: Tensor) -> Tensor:
        """(B, H, W), each from 0 to 1."""
        smooth = blur(gaze, self._settings.heatmap_width * max(gaze.shape[1:])).float()
        return smooth / (smooth.amax(dim=(1, 2), keepdim=True) + 1e-9)
