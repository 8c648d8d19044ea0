import numpy as np
import pytest
import torch

from SegmentationCore.inference.pieces import Expected
from SegmentationCore.recipes.anatomy import AnatomySurvey
from SegmentationCore.recipes.repair import LabelRepair

ORGAN = np.s_[4:16, 10:34, 10:34]


@pytest.fixture
def scene():
    """A bright organ in dark surroundings, and a sure prediction of exactly that."""
    volume, probability = torch.full((20, 48, 80), 0.1), torch.zeros(20, 48, 80)
    volume[ORGAN], probability[ORGAN] = 0.7, 0.99
    return volume, probability


def repaired(volume, probability, usual_voxels=12 * 24 * 24):
    repair = LabelRepair([Expected("organ", 1, usual_voxels)], intensity_evidence=1)
    return repair(torch.stack([1 - probability, probability]), volume) == 1


def assert_is_the_organ(mask):
    assert mask[ORGAN].all()
    assert mask.sum() == 12 * 24 * 24


@pytest.mark.parametrize("usual_voxels", [500, 7000, 100_000])
def test_a_right_label_keeps_its_size_however_unusual(scene, usual_voxels):
    assert_is_the_organ(repaired(*scene, usual_voxels))


def test_a_leak_into_other_tissue_goes_but_an_enclosed_cyst_stays(scene):
    volume, probability = scene
    probability[4:16, 10:34, 34:40] = 0.8
    volume[8:12, 18:24, 18:24] = 0.1
    assert_is_the_organ(repaired(volume, probability))


def test_a_doubted_part_that_looks_like_the_organ_joins_it(scene):
    volume, probability = scene
    probability[4:16, 10:34, 31:34] = 0.4
    assert_is_the_organ(repaired(volume, probability))


def test_a_larger_but_less_sure_look_alike_goes(scene):
    volume, probability = scene
    volume[2:18, 4:44, 44:78], probability[2:18, 4:44, 44:78] = 0.7, 0.9
    assert_is_the_organ(repaired(volume, probability))


def test_a_look_alike_on_a_thin_neck_is_cut_off(scene):
    volume, probability = scene
    for part in (np.s_[8:12, 20:22, 34:50], np.s_[6:14, 14:28, 50:64]):
        volume[part], probability[part] = 0.7, 0.9
    mask = repaired(volume, probability)
    assert mask[ORGAN].all()
    assert not mask[:, :, 40:].any()


def test_no_organ_is_invented(scene):
    volume, probability = scene
    assert not repaired(volume, probability * 0.4).any()


def test_the_survey_learns_how_many_pieces_each_structure_has():
    classes = np.zeros((3, 9, 40), np.int16)
    classes[:, 0, :9], classes[:, 3, :9], classes[:, 3, 20:29], classes[:, 6, ::4] = 1, 2, 2, 3
    survey = AnatomySurvey({})
    survey.add(classes)
    structures = survey.structures({1: "liver", 2: "kidneys", 9: "lesions"}, [[1, 2, 9], [4], [5]])
    assert [(s.pieces, s.size) for s in structures] == [(1, 2), (2, 4), (None, 5)]


@pytest.mark.parametrize(("is_thin", "slices"), [(True, 15), (False, 9)])
def test_only_a_thin_structure_keeps_the_far_side_of_a_break(is_thin, slices):
    probability = torch.zeros(20, 24, 24)
    probability[0:9, 4:7, 4:7] = probability[12:18, 4:7, 4:7] = probability[3, 20, 20] = 0.99
    repair = LabelRepair([Expected("vessel", 1, 160, is_thin)], intensity_evidence=1)
    assert repair(torch.stack([1 - probability, probability]), probability).sum() == 9 * slices
