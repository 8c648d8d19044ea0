"""Heatmaps of dwell time, made from samples or read from files."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image as Picture
from scipy import ndimage, sparse

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Array
from SegmentationCore.images.cases import Case
from SegmentationCore.images.frames import read_frames
from SegmentationCore.images.sources import find_sources
from SegmentationCore.tracking.frame_index import FrameIndex
from SegmentationCore.tracking.placing import Placed

Heatmaps = Callable[[], Array]

_LONGEST_SIDE = 256
# Narrow, because training estimates the tracker's error and blurs by that itself.
_BLUR = 0.01
_ENOUGH_DWELL_MS = 2000
_ASPECT_TOLERANCE = 0.03


def from_samples(
    placed: Sequence[Placed], index: FrameIndex, pool_frames: float
) -> dict[int, Heatmaps]:
    """By the number of each case that has gaze."""
    ids, points, dwell, in_turn = (
        np.concatenate([getattr(each, name) for each in placed])
        for name in ("ids", "points", "dwell_ms", "in_turn")
    )
    sizes = np.array([heatmap_size(case) for case in index.cases])
    size = sizes[np.searchsorted(index.first, ids, "right") - 1]
    row, column = (points[:, ::-1] * size).astype(int).T
    shape = (index.first[-1], _LONGEST_SIDE**2)
    counts = sparse.csr_array((dwell, (ids, row * size[:, 1] + column)), shape, np.float32)
    pooled = _pooling(index, counts.sum(axis=1), in_turn, pool_frames) @ counts
    heatmaps: dict[int, Heatmaps] = {}
    for number, (height, width) in enumerate(sizes):
        own = pooled[index.first[number] : index.first[number + 1] - 1, : height * width]
        if own.count_nonzero():
            heatmaps[number] = partial(_blurred, own, height, width)
    return heatmaps


def from_files(paths: Sequence[Path], case: Case) -> Array:
    """One case's heatmaps. Each reader counts alike, and one map may stand for a whole loop."""
    total = np.zeros((case.shape[0], *heatmap_size(case)), np.float32)
    for path in paths:
        remedy = "save the heatmap as grey values, without the frame under it"
        maps = read_frames(find_sources(path, modality="echo")[0], colour_remedy=remedy).voxels
        squeeze = (maps.shape[1] / maps.shape[2]) / (case.shape[1] / case.shape[2])
        if len(maps) not in (1, len(total)) or abs(squeeze - 1) > _ASPECT_TOLERANCE:
            found, wanted = (" x ".join(map(str, s[::-1])) for s in (maps.shape, case.shape))
            raise InputError(
                f"{path} is {found} and {case.scan.origin} is {wanted}: "
                "give a heatmap that spans the whole frame."
            )
        maps = np.stack([resized(np.nan_to_num(each, posinf=0), total.shape[1:]) for each in maps])
        maps -= maps.min(axis=(1, 2), keepdims=True)
        total += maps / maps.sum(axis=(1, 2), keepdims=True).clip(min=1e-30)
    return total


def heatmap_size(case: Case) -> tuple[int, int]:
    scale = min(1, _LONGEST_SIDE / max(case.shape[1:]))
    return max(1, round(case.shape[1] * scale)), max(1, round(case.shape[2] * scale))


def resized(heatmap: Array, size: Sequence[int]) -> Array:
    picture = Picture.fromarray(heatmap.astype(np.float32))
    return np.asarray(picture.resize((size[1], size[0]), Picture.Resampling.BILINEAR))


def _pooling(index: FrameIndex, dwell: Array, in_turn: Array, width: float) -> sparse.csr_array:
    """How much each frame takes of each other frame's gaze. Only briefly seen ones share."""
    count, loops = index.first[-1], index.first[1:] - 1
    frames = np.setdiff1d(np.arange(count), loops)
    following = np.full(count + 1, count)
    following[frames] = np.where(np.isin(frames + 1, loops), count, frames + 1)
    pictures = in_turn[(index.shapes[in_turn, 0] == 1).all(axis=1)]
    following[index.first[pictures[:, 0]]] = index.first[pictures[:, 1]]

    links = [(frames, frames, 1.0), (frames, loops[np.searchsorted(loops, frames)], 1.0)]
    reached = frames
    for distance in range(1, round(2 * width) + 1):
        reached = following[reached]
        near, far = frames[reached < count], reached[reached < count]
        weight = np.exp(-((distance / width) ** 2) / 2)
        for takers, givers in ((near, far), (far, near)):
            needy = dwell[takers] < _ENOUGH_DWELL_MS
            links.append((takers[needy], givers[needy], weight))
    weights = np.concatenate([np.full(len(takers), weight) for takers, _, weight in links])
    places = tuple(np.concatenate([link[side] for link in links]) for side in (0, 1))
    return sparse.csr_array((weights, places), (count, count), np.float32)


def _blurred(counts: sparse.csr_array, height: int, width: int) -> Array:
    sigma = _BLUR * max(height, width)
    maps = counts.toarray().reshape(-1, height, width)
    return np.asarray(ndimage.gaussian_filter(maps, (0, sigma, sigma), mode="constant"))
