import numpy as np
import pytest
import torch
import torch.nn.functional as F

from SegmentationCore.geometry.argmax import most_probable
from SegmentationCore.inference.lobes import return_lobes_
from SegmentationCore.inference.pieces import Expected

SPLEEN, KIDNEY = 1, 2
LOBE, FREE = np.s_[6:18, 10:22, 18:30], np.s_[6:18, 10:22, 36:48]


def scene(*, lobe_intensity=0.5, free=True, bridge=False):
    """A spleen, of which one lobe is predicted as kidney, and the kidney beside it."""
    classes, volume = torch.zeros(24, 32, 52, dtype=torch.long), torch.zeros(24, 32, 52)
    classes[2:22, 2:30, 2:30], volume[2:22, 2:30, 2:30] = SPLEEN, 0.5
    classes[LOBE], volume[LOBE] = KIDNEY, lobe_intensity
    if free:
        classes[FREE], volume[FREE] = KIDNEY, 0.5
    if bridge:
        classes[11:13, 15:17, 30:36] = KIDNEY
    noise = 0.02 * torch.randn(volume.shape, generator=torch.Generator().manual_seed(0))
    return F.one_hot(classes).movedim(-1, 0).float().contiguous(), volume + noise


def cleaned(probabilities, volume, **kidney):
    usual = {"pieces": 1, "voxels": 12**3} | kidney
    anatomy = [Expected("spleen", 1, 5000), Expected("kidney", **usual)]
    return return_lobes_(probabilities.clone(), volume, anatomy)


@pytest.mark.parametrize("bridge", [False, True])
def test_a_lobe_goes_back_to_the_organ_that_it_is_part_of(bridge):
    after = cleaned(*scene(bridge=bridge))
    classes = most_probable(after)
    assert (classes[LOBE] == SPLEEN).mean() > 0.85
    assert (classes[FREE] == KIDNEY).all()
    assert (after.sum(dim=0) == 1).all()


@pytest.mark.parametrize(
    ("layout", "kidney"),
    [
        pytest.param({"lobe_intensity": 0.6}, {}, id="it looks different"),
        pytest.param({"free": False}, {}, id="it is the whole organ"),
        pytest.param({}, {"voxels": 3 * 12**3}, id="the rest is too small to be the organ"),
        pytest.param({}, {"pieces": None}, id="the structure is scattered"),
        pytest.param({}, {"is_thin": True}, id="the structure is thin"),
    ],
)
def test_an_embedded_lobe_stays_if(layout, kidney):
    probabilities, volume = scene(**layout)
    assert torch.equal(cleaned(probabilities, volume, **kidney), probabilities)
