import numpy as np
import pytest
import torch

from SegmentationCore.inference.edges import follow_edges_

ORGAN = np.s_[4:20, 10:42, 10:42]


def noisy(volume, noise):
    return volume + noise * torch.randn(volume.shape, generator=torch.Generator().manual_seed(0))


def followed(probability, volume):
    result = follow_edges_(torch.stack([1 - probability, probability]), volume)
    torch.testing.assert_close(result.sum(dim=0), torch.ones_like(volume))
    return result[1] > 0.5


@pytest.mark.parametrize(("inside", "outside"), [(0.6, 0.3), (0.2, 0.5)])
@pytest.mark.parametrize("noise", [0, 0.015])
def test_a_skipped_slice_fills_and_a_leak_over_an_edge_drains(inside, outside, noise):
    true = torch.zeros(24, 52, 60, dtype=torch.bool)
    true[ORGAN] = True
    probability = true.float()
    probability[11], probability[14:16, 20:30, 42:48] = 0, 1
    assert torch.equal(followed(probability, noisy(true * inside + ~true * outside, noise)), true)


def test_a_cyst_that_the_network_includes_stays():
    volume, probability = torch.zeros(2, 24, 52, 60)
    volume[ORGAN], probability[ORGAN] = 0.6, 1
    volume[10:14, 20:28, 36:42] = 0.3
    assert torch.equal(followed(probability, volume), probability > 0)


@pytest.mark.parametrize("part", [np.s_[4:20, 20:22, 20:22], np.s_[9, 10:30, 10:30], (9, 9, 9)])
def test_a_thin_structure_is_not_worn_away_even_where_it_has_no_edge(part):
    probability = torch.zeros(24, 52, 60)
    probability[part] = 1
    assert torch.equal(followed(probability, torch.zeros_like(probability)), probability > 0)


@pytest.mark.parametrize("sureness", [0.55, 0.8, 1.0])
@pytest.mark.parametrize("size", [(1, 11, 11), (16, 2, 2), (6, 12, 12), (16, 30, 30)])
def test_a_structure_without_edges_keeps_most_of_its_volume(size, sureness):
    probability = torch.zeros(24, 52, 60)
    probability[tuple(slice(4, 4 + length) for length in size)] = sureness
    assert followed(probability, torch.zeros_like(probability)).sum() >= 0.9 * np.prod(size)


def test_a_leak_into_a_neighbour_goes_to_the_neighbour():
    classes, volume = torch.zeros(24, 52, 60, dtype=torch.int64), torch.zeros(24, 52, 60)
    classes[ORGAN], classes[4:20, 10:42, 26:42] = 1, 2
    volume, true = classes * 0.4, classes.clone()
    classes[10:12, 20:30, 20:26] = 2
    probabilities = torch.nn.functional.one_hot(classes).permute(3, 0, 1, 2).float()
    assert torch.equal(follow_edges_(probabilities, volume).argmax(dim=0), true)
