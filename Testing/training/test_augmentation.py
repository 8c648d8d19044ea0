import torch

from SegmentationCore.settings import PretrainSettings
from SegmentationCore.training.appearance import vary_appearance
from SegmentationCore.training.randomness import Randomness
from SegmentationCore.training.sampling import draw_batch
from Testing.helpers import SMALL_GRID, two_block_store


def samples_with_both_blocks(random_share):
    random = Randomness(seed=0, step=0, device=torch.device("cpu"))
    batch = draw_batch(two_block_store(), SMALL_GRID, PretrainSettings(batch_size=200), random)
    images = vary_appearance(batch, random_share, random)
    assert images.min() >= 0
    assert images.max() <= 1
    pairs = zip(images[:, 1], batch.classes[:, 1], strict=True)
    both = [(image, classes) for image, classes in pairs if len(classes.unique()) == 3]
    assert len(both) > 100
    return both


def test_labels_stay_on_their_pixels_and_nothing_is_mirrored():
    for image, classes in samples_with_both_blocks(0.0):
        assert image[classes == 0].mean() < image[classes == 1].mean() < image[classes == 2].mean()
        left, right = (torch.nonzero(classes == value)[:, 1].float().mean() for value in (1, 2))
        assert left < right


def test_random_appearance_leaves_brightness_no_clue():
    samples = samples_with_both_blocks(1.0)
    kept = sum(
        image[classes == 1].mean() < image[classes == 2].mean() for image, classes in samples
    )
    assert 0.3 < kept / len(samples) < 0.7
