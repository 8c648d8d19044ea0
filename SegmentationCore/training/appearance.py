"""Changes of MRI and CT slices' contrast, sharpness and noise, a whole batch at once."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from SegmentationCore.training.randomness import Randomness
from SegmentationCore.training.sampling import Batch

_KNOTS = 7
_LEVELS = 256
_ONE_CURVE = 0.25
_DECOYS = 2
_DARKEST_ORGAN = 0.12


def vary_appearance(
    batch: Batch, random_share: float, random: Randomness, *, scanner_effects: bool = True
) -> Tensor:
    """The batch's images as another scanner might show them: (B, S, H, W) in 0..1.

    About `random_share` of the samples get an altogether random contrast, which leaves the
    network only shape and position to go by.
    """
    images = batch.images
    if random_share > 0:
        chosen = random.chance(random_share, len(images), 1, 1, 1)
        images = torch.where(chosen, _random_contrast(batch, random), images)
    return _scanner_effects(images, random) if scanner_effects else images


def vary_enhancement(batch: Batch, largest: float, random: Randomness) -> Batch:
    """Each structure brighter or darker, as in another phase of contrast agent."""
    gains = random.uniform(-largest, largest, *batch.known.shape).exp()
    gains[:, 0] = 1
    by_pixel = gains.gather(1, batch.classes.flatten(1)).view_as(batch.images)
    return replace(batch, images=(batch.images * by_pixel).clamp_(max=1))


def _random_contrast(batch: Batch, random: Randomness) -> Tensor:
    """Map intensities through a random curve, a separate one for each region."""
    count, classes = batch.known.shape
    knots = random.uniform(0, 1, count, classes + _DECOYS, _KNOTS)
    # Organs are nearly uniform in some modalities, whatever texture the source shows.
    level = random.uniform(0.15, 0.9, count, classes + _DECOYS, 1)
    knots[:, 1:] = level.lerp(knots, random.uniform(0, 1, *level.shape) ** 2)[:, 1:]
    # Air is black in any modality, and dark tissue often is.
    knots[:, 0, 0] *= random.chance(0.2, count)
    knots[:, 0, 1] *= random.uniform(-1, 1, count).clamp(min=0)
    knots[:, 0, 2] *= random.uniform(-0.2, 2, count).clamp(0, 1)
    knots[:, -1] *= random.chance(0.5, count, 1)
    knots = torch.where(random.chance(_ONE_CURVE, count, 1, 1), knots[:, :1], knots)
    knots[:, 1:classes, 1:].clamp_(min=_DARKEST_ORGAN)
    # Steps in place of slopes give the unlabelled tissues flat insides and sharp edges too.
    slopes = F.interpolate(knots, _LEVELS, mode="linear", align_corners=True)
    curves = slopes.lerp(
        F.interpolate(knots, _LEVELS), random.uniform(-1, 1, count, 1, 1).clamp(min=0)
    )

    # The root spreads the dark end, where most tissues lie, over more knots.
    levels = batch.images.sqrt().mul_(_LEVELS - 1).short()
    index = _regions(batch, random).mul_(_LEVELS).add_(levels).long()
    return curves.flatten(1).gather(1, index.flatten(1)).view_as(index)


def _regions(batch: Batch, random: Randomness) -> Tensor:
    """The labels, plus unlabelled blobs, so that not every patch with an edge is an organ."""
    count, classes = batch.known.shape
    field = random.smooth_field(count, 1, knots=10, size=batch.images.shape[2:])
    decoy = (classes + (field <= 0).int()) * (field.abs() > random.uniform(0.8, 3, count, 1, 1, 1))
    regions = batch.classes.int()
    return regions.addcmul_(decoy, ((regions == 0) & (batch.images > 0.05)).int())


def _scanner_effects(images: Tensor, random: Randomness) -> Tensor:
    count, _, *size = images.shape
    gamma = random.uniform(-0.35, 0.35, count, 1, 1, 1).exp()
    bias = random.smooth_field(count, 1, knots=3, size=tuple(size))
    gain = bias * random.uniform(0, 0.15, count, 1, 1, 1) + random.uniform(
        -0.25, 0.25, count, 1, 1, 1
    )
    # The samples share one pattern, because drawing random numbers is slow on a CPU.
    noise, strength = random.normal(*images.shape[1:]), random.uniform(0, 0.2, count, 1, 1, 1) ** 2
    shaded = (random_blur(images, random) + 1e-4).log_().mul_(gamma).add_(gain).exp_()
    return shaded.addcmul_(noise, strength).clamp_(0, 1)


def random_blur(images: Tensor, random: Randomness) -> Tensor:
    count, channels, *_ = images.shape
    side = random.uniform(0, 0.3, count).repeat_interleave(channels)
    taps = torch.stack([side, 1 - 2 * side, side], dim=1)
    kernels = (taps[:, :, None] * taps[:, None, :])[:, None]
    return F.conv2d(images.flatten(0, 1)[None], kernels, padding=1, groups=len(kernels)).view_as(
        images
    )
