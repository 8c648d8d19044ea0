import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image as Picture
from PIL import ImageDraw

from SegmentationCore.geometry.frame_grid import FrameGrid
from SegmentationCore.geometry.grid_spec import FrameGridSpec
from SegmentationCore.geometry.image import without_geometry
from SegmentationCore.images.echo_phantoms import echo_phantom
from SegmentationCore.inference.steadiness import steady_
from Testing.helpers import cine, dice

SPEC = FrameGridSpec(window=(96, 96))
FRAME, LABELS = (image.voxels for image in echo_phantom("source", 1))


def grid(frame):
    return FrameGrid(without_geometry(frame[None]), SPEC)


@pytest.mark.parametrize("size", [(128, 128), (600, 431), (90, 200)])
def test_labels_survive_the_round_trip_at_any_size(size):
    frame, labels = (
        np.asarray(Picture.fromarray(each).resize(size, Picture.Resampling.NEAREST))
        for each in (FRAME, LABELS)
    )
    working = grid(frame)
    classes = working.classes_from_native(labels[None]).long()
    back = working.classes_to_native(F.one_hot(classes).permute(3, 0, 1, 2).float())[0]
    assert dice(back == 2, labels == 2) > 0.95


def test_what_a_scanner_draws_around_the_sector_changes_nothing():
    plain = np.pad(FRAME.repeat(3, 0).repeat(3, 1), ((70, 40), (130, 60)))
    screen = Picture.fromarray(plain)
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, 574, 40), fill=70)
    draw.text((10, 10), "NAME 12345 01/02/2020\n\n\n\nS5-1\n54 Hz\n16 cm", fill=255, font_size=14)
    draw.line([(x, 480 - 18 * (x % 90 == 0)) for x in range(0, 574, 6)], fill=200, width=2)
    marked = np.array(screen)
    marked[80:260, 545:565] = np.linspace(255, 10, 180)[:, None]
    assert (grid(marked).volume - grid(plain).volume).abs().mean() < 0.01


def test_black_bars_and_a_thumbnail_beside_a_grey_screen_change_nothing():
    plain = np.pad(FRAME.repeat(3, 0).repeat(3, 1), ((40, 40), (200, 200))) * 0.8 + 16
    captured = plain + np.random.default_rng(0).normal(0, 1, plain.shape)
    captured[:, :60] = captured[:, -60:] = 0
    captured[300:428, 590:718] = FRAME * 0.8 + 16
    assert (grid(captured).volume - grid(plain).volume).abs().mean() < 0.01


def test_a_cine_is_steadied_but_unrelated_frames_are_not_blended():
    frames = torch.from_numpy(next(cine(frames=9))).float()
    flicker = (torch.arange(9) % 2).float()[None, :, None, None].repeat(1, 1, 2, 2)
    assert steady_(flicker.clone(), frames)[0, 2:-2, 0, 0].tolist() == [0.5] * 5
    others = torch.stack([torch.from_numpy(echo_phantom("source", n)[0].voxels) for n in range(9)])
    assert torch.equal(steady_(flicker.clone(), others.float()), flicker)
