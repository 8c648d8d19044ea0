from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from SegmentationCore.geometry.blur import blur
from SegmentationCore.images.echo_phantoms import WALL, echo_phantom
from SegmentationCore.losses.gaze_likelihood import as_density, gaze_likelihood_loss
from SegmentationCore.recipes.gaze_model import GazeModel, fit_gaze_model
from SegmentationCore.settings import EchoAdaptSettings
from SegmentationCore.training.case_store import CaseStore

LABELS = torch.from_numpy(np.stack([echo_phantom("source", n)[1].voxels for n in range(4)])).long()
TRUTH = F.one_hot(LABELS).permute(3, 0, 1, 2).float()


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
    store = CaseStore(classes=4)
    for heatmap in blur(aim, error).roll(offset, (1, 2)) + shares[0]:
        store.set_gaze(store.add(torch.zeros(1, 128, 128)), heatmap[None])
    teacher = SimpleNamespace(probabilities=lambda frames: TRUTH)
    model = fit_gaze_model(store, teacher, WALL, EchoAdaptSettings())
    assert model.error == pytest.approx(error, rel=0.15)
    assert model.offset == pytest.approx(offset, abs=0.6)
    assert model.shares == pytest.approx(shares, abs=0.06)


def test_a_part_of_the_wall_that_nobody_looked_at_is_not_erased():
    model = GazeModel(WALL, (0.15, 0, 0.85, 0), 2.0, (0, 0))
    heatmaps = blur(TRUTH[WALL] * (torch.arange(128) < 56), 2.0)
    probabilities = TRUTH.transpose(0, 1).clone().requires_grad_()
    expected = model.expected(probabilities, heatmaps, torch.ones(4, 2))
    gaze_likelihood_loss(expected, heatmaps).sum().backward()
    # Without allowing for attention, this pull would be the unseen part's share of the wall.
    unseen = TRUTH[WALL] * (torch.arange(128) > 76)
    assert (probabilities.grad[:, WALL] * unseen).sum() / 4 < 0.3 * unseen.sum() / TRUTH[WALL].sum()
