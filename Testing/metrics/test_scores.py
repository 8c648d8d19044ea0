import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from monai import metrics
from scipy import ndimage

from SegmentationCore import Image
from SegmentationCore.metrics.case import score_case


@pytest.mark.filterwarnings("ignore::FutureWarning")
@given(seed=st.integers(0, 1000), spacing=st.tuples(*[st.sampled_from([0.7, 1.0, 1.3, 5.0])] * 3))
def test_scores_equal_monais(seed, spacing):
    random = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(random.normal(size=(2, 14, 20, 24)), (0.7, 2, 2, 2))
    # The organ is wrapped in a neighbour, so its surface is not only where the background is.
    maps = [np.digitize(f, np.quantile(f, [0.55, random.uniform(0.6, 0.99)])) for f in fields]
    images = [Image(each.astype(np.uint8), np.diag([*spacing[::-1], 1])) for each in maps]
    ours = score_case("case", *images, ["neighbour", "organ"], ())[0]["organ"]

    masks = [each == 2 for each in maps]
    pair = [torch.from_numpy(mask)[None, None] for mask in masks]
    options = {"include_background": True, "spacing": spacing}
    theirs = [
        metrics.compute_dice(*pair),
        metrics.compute_average_surface_distance(*pair, symmetric=True, **options),
        metrics.compute_hausdorff_distance(*pair, percentile=95, **options),
        metrics.compute_surface_dice(*pair, class_thresholds=[2.0], **options),
    ]
    found = [ours.dice, ours.assd, ours.hd95, ours.nsd]
    assert found == pytest.approx([float(value) for value in theirs], abs=1e-4)
    assert ours.true_size == pytest.approx(masks[1].sum() * np.prod(spacing) / 1000)
