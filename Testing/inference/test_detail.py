import pytest
import torch
from scipy import ndimage

from SegmentationCore.inference.detail import with_detail


@pytest.mark.parametrize(("inside", "outside"), [(0.9, 0.3), (0.1, 0.5)])
def test_edges_sharpen_whichever_way_the_contrast_runs(inside, outside):
    organ = torch.zeros(1, 40, 48, dtype=torch.bool)
    organ[:, 10:30, 14:34] = True
    original, wanted = torch.where(organ, 0.7, 0.2), torch.where(organ, inside, outside)
    blurred = torch.from_numpy(ndimage.gaussian_filter(wanted.numpy(), (0, 1.4, 1.4)))
    error = (with_detail(blurred, original) - wanted).abs().mean()
    assert error < 0.25 * (blurred - wanted).abs().mean()
