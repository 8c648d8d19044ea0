from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from SegmentationCore.geometry.blur import blur
from SegmentationCore.images.echo_phantoms import WALL, echo_phantom
from SegmentationCore.losses.gaze_likelihood import as_density, gaze_likelihood_loss
from SegmentationCore.recipes.gaze_fitting import fit_gaze_model
from SegmentationCore.recipes.gaze_placement import misplacement
from SegmentationCore.settings import EchoAdaptSettings
from SegmentationCore.training.case_store import CaseStore

LABELS = torch.from_numpy(np.stack([echo_phantom("source", n)[1].voxels for n in range(4)])).long()
TRUTH = F.one_hot(LABELS).permute(3, 0, 1, 2).float()


def fitted(heatmaps, probabilities=TRUTH):
    store = CaseStore(classes=4)
    for heatmap in heatmaps:
        store.set_gaze(store.add(torch.zeros(1, 128, 128)), heatmap[None])
    teacher = SimpleNamespace(probabilities=lambda frames: probabilities)
    return fit_gaze_model(store, teacher, WALL, EchoAdaptSettings())


def wall_dice(probabilities):
    wall = probabilities.argmax(dim=0) == WALL
    return 2 * (wall * TRUTH[WALL]).sum() / (wall.sum() + TRUTH[WALL].sum())


@pytest.mark.parametrize(
    ("error", "offset", "shares"),
    [
        (2, (0, 0), (0.15, 0, 0.85, 0)),
        (5, (4, -6), (0.4, 0, 0.6, 0)),
        (3, (0, 0), (0.1, 0.4, 0.5, 0)),
    ],
)
def test_the_trackers_error_and_the_readers_habits_are_recovered(error, offset, shares):
    aim = sum(share * as_density(TRUTH[c]) for c, share in enumerate(shares) if c)
    model = fitted(blur(aim, error).roll(offset, (1, 2)) + shares[0])
    assert model.error == pytest.approx(error, rel=0.2)
    assert model.offset == pytest.approx(offset, abs=0.6)
    assert model.shares == pytest.approx(shares, abs=0.06)
    assert shares[1] or not model.misplaced


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda maps: maps.flip(1), "upside down"),
        (lambda maps: maps.roll(25, 2), "far off"),
        (lambda maps: F.pad(F.adaptive_avg_pool2d(maps, 102), (0, 26, 0, 26)), "too small"),
        (lambda maps: F.adaptive_avg_pool2d(maps[:, :102, :102], 128), "too large"),
    ],
)
def test_a_mistake_in_mapping_the_gaze_is_named(mistake, words):
    assert words in fitted(mistake(blur(TRUTH[WALL], 3))).misplaced


@pytest.mark.parametrize(("late", "words"), [(0, None), (1, "from other frames")])
def test_gaze_that_is_one_image_late_is_noticed(late, words):
    labels = np.stack([echo_phantom("source", n, n % 2)[1].voxels for n in range(12)])
    walls = torch.from_numpy(labels == WALL).float()
    assert misplacement(walls, blur(walls, 3).roll(late, 0)) == words


def test_the_bend_mends_an_error_of_shape_that_the_teacher_makes_in_every_frame():
    too_wide = F.interpolate(TRUTH[..., 8:-8], (128, 128), mode="bilinear")
    model = fitted(blur(TRUTH[WALL], 3), too_wide)
    assert wall_dice(model.bend(too_wide)) > wall_dice(too_wide) + 0.1


def test_a_reader_who_favours_one_side_does_not_bend_a_right_wall():
    favoured = TRUTH[WALL] * torch.where(torch.arange(128) < 64, 3, 1)
    assert wall_dice(fitted(blur(favoured, 3)).bend(TRUTH)) > 0.93


def test_a_part_of_the_wall_that_nobody_looked_at_is_not_erased():
    model = replace(fitted(blur(TRUTH[WALL], 2)), shares=(0.15, 0, 0.85, 0))
    heatmaps = blur(TRUTH[WALL] * (torch.arange(128) < 56), 2.0)
    probabilities = TRUTH.transpose(0, 1).clone().requires_grad_()
    expected = model.expected(probabilities, heatmaps, torch.ones(4, 2))
    gaze_likelihood_loss(expected, heatmaps).sum().backward()
    # Without allowing for attention, this pull would be the unseen part's share of the wall.
    unseen = TRUTH[WALL] * (torch.arange(128) > 76)
    assert (probabilities.grad[:, WALL] * unseen).sum() / 4 < 0.5 * unseen.sum() / TRUTH[WALL].sum()
