"""Against values worked out by hand from the echo paper's equations."""

import math

import pytest
import torch

from SegmentationCore.losses.gaze_alignment import gaze_alignment_loss, gaze_augmented
from SegmentationCore.losses.gaze_balance import gaze_balance_loss
from SegmentationCore.losses.gaze_likelihood import as_density, expected_gaze, gaze_likelihood_loss


def test_gaze_balance_is_eq_2():
    probability = torch.tensor([[[0.8, 0.5]]], requires_grad=True)
    loss = gaze_balance_loss(probability, torch.tensor([[[True, False]]]), torch.tensor([0.5, 0.4]))
    assert loss.item() == pytest.approx(-(math.log(0.5 * 0.8) + math.log(1 - 0.4 * 0.5)) / 2)
    loss.backward()
    # The weight cancels where the label is true.
    assert probability.grad.flatten().tolist() == pytest.approx([-1 / 0.8 / 2, 0.4 / 0.8 / 2])


def test_gaze_balance_is_finite_at_the_extremes():
    ones = torch.ones(1, 1, 2)
    assert gaze_balance_loss(ones, torch.tensor([True, False]), torch.tensor([0, 1])).isfinite()


def test_gaze_alignment_is_eq_1():
    # Two places with d = 4. The first query favours the first key 3 to 1; the second is neutral.
    teacher = torch.tensor([[1.0, 0.0], [0.0, 2.0], [0, 0], [0, 0]]).view(1, 4, 1, 2)
    gaze = torch.zeros(1, 4, 1, 2)
    gaze[0, 0, 0, 0] = 2 * math.log(3)
    attended = torch.tensor([[0.75, 0.5], [0.5, 1.0], [0, 0], [0, 0]]).view(1, 4, 1, 2)
    torch.testing.assert_close(gaze_augmented(teacher, gaze), torch.cat([teacher, attended], 1))

    loss = gaze_alignment_loss(torch.zeros(1, 8, 1, 2), teacher.requires_grad_(), gaze)
    assert loss.item() == pytest.approx((1 + 4 + 0.75**2 + 0.25 + 0.25 + 1) / 16)
    assert not loss.requires_grad


def test_gaze_likelihood():
    # The structure is a quarter of the frame. Three samples are on it, and one is not.
    aim = 0.85 * as_density(torch.tensor([[[1.0, 0, 0, 0]]]))
    loss = gaze_likelihood_loss(expected_gaze(aim, 0, 0.15), torch.tensor([[[3.0, 0, 0, 1]]]))
    assert loss.item() == pytest.approx(-(3 * math.log(0.85 * 4 + 0.15) + math.log(0.15)) / 4)
