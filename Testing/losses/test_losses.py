"""Each loss against values worked out from its equation."""

from math import exp, log, sqrt

import torch
from pytest import approx  # noqa: PT013

from SegmentationCore.losses.adversarial import adversarial_loss, discriminator_loss
from SegmentationCore.losses.patch_nce import patch_nce_loss
from SegmentationCore.losses.prototype import prototype_loss
from SegmentationCore.losses.reconstruction import identity_loss, reconstruction_loss
from SegmentationCore.losses.segmentation import segmentation_losses


def row(*pixels):
    """(1, C, 1, W) from each pixel's C values."""
    return torch.tensor(pixels, dtype=torch.float32).T[None, :, None]


def test_reconstruction_and_identity_are_mean_absolute_differences():
    one, other = row([0.0], [1.0]), row([0.5], [-1.0])
    assert reconstruction_loss(one, other) == approx((0.5 + 2) / 2)
    assert identity_loss(one, other) == approx((0.5 + 2) / 2)


def test_adversarial_losses_weigh_levels_equally_whatever_their_size():
    real, generated = [row([1.0], [0.0]), row([0.5])], [row([0.2], [0.4]), row([1.0])]
    assert discriminator_loss(real, generated) == approx(((0.5 + 0.1) + (0.25 + 1)) / 2)
    assert adversarial_loss(generated) == approx(((0.64 + 0.36) / 2 + 0) / 2)


def test_patch_nce_contrasts_each_place_with_the_others():
    queries, keys = row([2.0, 0.0], [1.0, 1.0]), row([3.0, 0.0], [0.0, 5.0])
    first = -log(exp(1 / 0.7) / (exp(1 / 0.7) + exp(0)))
    second = log(2)  # As near to one key as to the other.
    both_right = patch_nce_loss([keys], [keys], patches=64, temperature=0.7)
    assert both_right == approx(first)
    two_levels = patch_nce_loss([queries, keys], [keys, keys], patches=64, temperature=0.7)
    assert two_levels == approx(((first + second) / 2 + first) / 2)


def test_patch_nce_uses_only_the_sampled_patches():
    flat = torch.ones(2, 3, 8, 8)
    assert patch_nce_loss([flat], [flat], patches=5, temperature=1) == approx(log(5))


def test_prototype_loss_is_the_expected_cosine_distance():
    prototypes, prior = torch.tensor([[2.0, 0.0], [0.0, 1.0]]), torch.tensor([0.25, 0.75])
    loss, shares = prototype_loss(row([3.0, 4.0], [1.0, 1.0]), prototypes, prior, temperature=2)
    first = 0.25 * exp(6 / 2) / (0.25 * exp(6 / 2) + 0.75 * exp(4 / 2))
    second = 0.25 * exp(2 / 2) / (0.25 * exp(2 / 2) + 0.75 * exp(1 / 2))
    assert loss == approx((first * (1 - 0.6) + (1 - first) * (1 - 0.8) + 1 - 1 / sqrt(2)) / 2)
    assert shares[0] == approx((first + second) / 2)


LOGITS = row([0.5, 0.2, 0.3], [0.1, 0.8, 0.1]).log()
CLASSES = torch.tensor([[[0, 1]]])


def test_cross_entropy_and_dice():
    entropy, dice = segmentation_losses(LOGITS, CLASSES, torch.tensor([[True, True, True]]))
    assert entropy == approx(-(log(0.5) + log(0.8)) / 2)
    assert dice == approx(1 - ((2 * 0.8 + 1) / (1.0 + 1 + 1) + 1) / 2)


def test_a_tiny_structure_weighs_more_in_the_cross_entropy():
    classes = torch.zeros(1, 50, 40, dtype=torch.int64)
    classes[0, 0, 0] = 1
    entropy, _ = segmentation_losses(torch.zeros(1, 2, 50, 40), classes, torch.ones(1, 2) > 0)
    assert entropy == approx(log(2) * (1999 + 4) / 2000)


def test_an_unknown_structure_costs_nothing_where_the_labels_say_background():
    entropy, dice = segmentation_losses(LOGITS, CLASSES, torch.tensor([[True, True, False]]))
    assert entropy == approx(-(log(0.5 + 0.3) + log(0.8)) / 2)
    assert dice == approx(1 - ((2 * 0.8 + 1) / (1.0 + 1 + 1) + 1) / 2)
