import torch

from SegmentationCore.settings import PretrainSettings
from SegmentationCore.training.appearance import vary_appearance
from SegmentationCore.training.randomness import Randomness
from SegmentationCore.training.removal import remove_structures_
from SegmentationCore.training.sampling import Batch, draw_batch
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


def test_a_removed_structure_loses_its_label_and_a_dark_one_is_never_removed():
    classes = torch.zeros(200, 3, 8, 24, dtype=torch.int64)
    classes[..., 2:6, 2:6], classes[..., 2:6, 10:14], classes[..., 2:6, 18:22] = 1, 2, 3
    images = torch.tensor([0.3, 0.5, 0.9, 0.04])[classes]
    batch = Batch(images, classes, torch.ones(200, 4, dtype=torch.bool), torch.ones(200, 2))
    remove_structures_(batch, 0.25, Randomness(seed=0, step=0, device=torch.device("cpu")))
    labels, shades = (each[:, 1, 3, 3::8] for each in (batch.classes, batch.images))
    gone = labels == 0
    assert (gone.sum(), gone.any(dim=0).tolist()) == (50, [True, True, False])
    assert torch.equal(shades[:, :2] < 0.2, gone[:, :2])
