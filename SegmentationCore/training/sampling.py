"""Batches of randomly placed, rotated and warped slices."""

import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from SegmentationCore.device import upload
from SegmentationCore.geometry.grid_spec import GridSpec
from SegmentationCore.geometry.image import Array
from SegmentationCore.settings import TrainingSettings
from SegmentationCore.training.case_store import CaseStore, StoredCase
from SegmentationCore.training.randomness import Randomness

_SWELLING = (math.log(0.7), math.log(2.5))


@dataclass(frozen=True)
class Batch:
    """
    Attributes:
        images: (B, S, H, W) in 0..1: a slice between its two neighbours, or one alone.
        classes: (B, S, H, W), int64, for the same slices.
        known: (B, C), which classes each sample's labels annotate.
        zoom: (B, 2), how much each sample was enlarged along y and x.
        gaze: (B, H, W), heatmaps that are 0 for samples without one. None if no case has gaze.
    """

    images: Tensor
    classes: Tensor
    known: Tensor
    zoom: Tensor
    gaze: Tensor | None = None

    @property
    def target(self) -> Tensor:
        """(B, H, W), the classes of the slice that is segmented."""
        return self.classes[:, self.classes.shape[1] // 2]


def draw_batch(
    store: CaseStore, grid: GridSpec, settings: TrainingSettings, random: Randomness
) -> Batch:
    cases = [
        store.cases[i] for i in random.host.integers(len(store.cases), size=settings.batch_size)
    ]
    canvas = [max(case.shape[axis] for case in cases) for axis in (1, 2)]
    # In the store's narrow types until they are on the device.
    images = torch.zeros(
        len(cases), len(grid.offsets), *canvas, dtype=torch.float16, device=store.where
    )
    classes = torch.zeros_like(images, dtype=torch.int16)
    middles = np.zeros((len(cases), *canvas), np.int16)
    for index, case in enumerate(cases):
        slices = _choose_slices(case, grid.offsets, settings.on_structure, random.host)
        top, left = (
            (outer - inner) // 2 for outer, inner in zip(canvas, case.shape[1:], strict=True)
        )
        centred = np.s_[index, ..., top : top + case.shape[1], left : left + case.shape[2]]
        images[centred], classes[centred] = store.planes(case, slices)
        middles[centred] = store.classes(case, slices[len(slices) // 2, None])[0].numpy()

    organs = torch.tensor([_choose_organ(labels, random.host) for labels in middles])
    places, zoom = _random_places(grid.window, canvas, organs, settings, random)
    device, gaze = places.device, None
    if any(case.gaze_offset is not None for case in store.cases):
        heatmaps = torch.stack([store.gaze(case) for case in cases])
        gaze = F.grid_sample(upload(heatmaps, device), places, align_corners=False)[:, 0]
    images, classes = upload(images, device).float(), upload(classes, device).float()
    return Batch(
        images=F.grid_sample(images, places, align_corners=False),
        classes=F.grid_sample(classes, places, "nearest", align_corners=False).long(),
        known=upload(torch.stack([case.known for case in cases]), device),
        zoom=zoom,
        gaze=gaze,
    )


def _choose_slices(
    case: StoredCase, offsets: tuple[int, ...], on_structure: float, host: np.random.Generator
) -> Array:
    # Choosing the structure first gives small ones as many samples as large ones.
    if case.slices_of and host.random() < on_structure:
        centre = host.choice(case.slices_of[host.integers(len(case.slices_of))])
    else:
        centre = host.integers(case.shape[0])
    reach = np.rint(np.multiply(offsets, host.uniform(0.6, 1.4))).astype(int)
    return np.asarray((centre + reach).clip(0, case.shape[0] - 1))


def _choose_organ(classes: Array, host: np.random.Generator) -> tuple[float, float, float]:
    """The x and y of one structure, from the slice's centre, and its radius, all in pixels."""
    coarse = classes[::2, ::2]
    labelled = np.flatnonzero(coarse > 0)
    if not len(labelled):
        return 0.0, 0.0, 0.0
    values = coarse.ravel()[labelled]
    own = labelled[values == host.choice(np.flatnonzero(np.bincount(values)))]
    y, x = (
        2 * float(places.mean()) - (size - 1) / 2
        for places, size in zip(np.divmod(own, coarse.shape[1]), classes.shape, strict=True)
    )
    return x, y, math.sqrt(4 * len(own) / math.pi)


def _swollen(
    places: Tensor, organs: Tensor, share: float, largest: float, random: Randomness
) -> Tensor:
    """Enlarge or shrink an organ in (B, 2, N) places, and push its neighbours aside to suit."""
    count = len(places)
    growth = (random.uniform(*_SWELLING, count, 1, 1) * random.chance(share, count, 1, 1)).exp()
    growth = growth.minimum((largest / (organs[:, 2, None, None] + 1e-3)).clamp(min=1))
    offsets = places - organs[:, :2, None]
    reach = 1.6 * organs[:, 2, None, None] * growth.clamp(min=1) + 1e-3
    nearness = (-offsets.square().sum(dim=1, keepdim=True) / (2 * reach**2)).clamp(min=-30).exp()
    return places + offsets * nearness * (1 / growth - 1)


def _random_places(
    window: tuple[int, int],
    canvas: list[int],
    organs: Tensor,
    settings: TrainingSettings,
    random: Randomness,
) -> tuple[Tensor, Tensor]:
    """(B, H, W, 2) for `grid_sample`, and the zoom. Never a mirror, which swaps left and right."""
    count = settings.batch_size
    angle = random.uniform(-1, 1, count) * math.radians(settings.rotation)
    rotation = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], dim=1)
    zoom = random.uniform(-1, 1, count, 1, 1) * math.log(settings.zoom)
    scale = (zoom + random.uniform(-settings.stretch, settings.stretch, count, 2, 1)).exp()

    half_window, half_canvas = (
        upload(torch.tensor([[size[1] / 2], [size[0] / 2]]), angle.device)
        for size in (window, canvas)
    )
    rows, columns = (torch.arange(size, device=angle.device) - (size - 1) / 2 for size in window)
    pixels = torch.stack(torch.meshgrid(columns, rows, indexing="xy")).flatten(1)
    warp = random.smooth_field(count, 2, knots=5, size=window).flatten(2)
    warp = warp * random.uniform(0, 2 * settings.warp, count, 1, 1) * half_window
    slack = (half_canvas - half_window) / 2 + 2 * settings.shift * half_window
    shift = random.uniform(-1, 1, count, 2, 1) * slack
    places = (rotation.view(count, 2, 2) * scale) @ (pixels + warp) + shift
    places = _swollen(
        places, upload(organs, places.device), settings.swelling, 0.35 * window[0], random
    )
    places = (places / half_canvas).view(count, 2, *window).permute(0, 2, 3, 1).contiguous()
    return places, 1 / scale[:, :, 0].flip(1)
