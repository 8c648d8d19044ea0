"""Generated echo frames and simulated gaze, for the demo and the tests."""

from typing import Literal

import numpy as np
from scipy import ndimage

from SegmentationCore.geometry.image import Array, Image, without_geometry

Site = Literal["source", "target"]

NAMES = {1: "cavity", 2: "wall", 3: "atrium"}
WALL = 2

_SIZES = {"source": (128, 128), "target": (128, 160)}


def echo_phantom(site: Site, seed: int, squeeze: float = 0.0) -> tuple[Image, Image]:
    """An apical view and its labels. `squeeze` runs from 0 at end-diastole to 1 at end-systole.

    The target site crushes blacks and burns in a trace. Its walls lie further in than the
    bright band, which a model from the source site has no way to know.
    """
    random = np.random.default_rng(seed)
    height, width = _SIZES[site]
    y, x = (np.mgrid[:height, :width] - np.array([0, width / 2])[:, None, None]) / height
    tilt, centre = random.uniform(-0.2, 0.2), random.uniform([0.42, -0.04], [0.5, 0.06])
    along = (y - centre[0]) * np.cos(tilt) + (x - centre[1]) * np.sin(tilt)
    across = (x - centre[1]) * np.cos(tilt) - (y - centre[0]) * np.sin(tilt)
    length, radius = random.uniform([0.24, 0.1], [0.3, 0.13]) * (
        1 - squeeze * np.array([0.1, 0.25])
    )
    base, thickness = 0.6 * length, random.uniform(0.06, 0.075)

    def ventricle(margin: float) -> Array:
        inside = (along / (length + margin)) ** 2 + (across / (radius + margin)) ** 2 < 1
        return np.asarray(inside & (along < base))

    labels = np.zeros((height, width), np.uint8)
    labels[(((along - base - 0.11) / 0.12) ** 2 + (across / 0.1) ** 2 < 1)] = 3
    labels[ventricle(thickness)] = WALL
    labels[ventricle(0)] = 1
    tissue = np.choose(labels, [0.33, 0.12, 0.62, 0.12])
    if site == "target":
        labels[ventricle(thickness)] = 0
        labels[ventricle(0.7 * thickness)] = WALL
        labels[ventricle(-0.3 * thickness)] = 1
    speckle = ndimage.gaussian_filter(random.rayleigh(0.8, labels.shape), (0.5, 0.9))
    frame = ndimage.gaussian_filter(tissue, 1.2) * speckle
    if site == "target":
        frame = 1.7 * frame**1.6
    frame *= (np.abs(x) < 0.62 * (y + 0.04)) & (np.hypot(x, y + 0.04) < 0.97) & (y > 0.02)
    if site == "target":
        frame[np.abs(y - 0.96 + 0.08 * (np.sin(25 * x) > 0.97)) < 0.006] = 0.8
    return without_geometry((255 * frame.clip(0, 1)).astype(np.uint8)), without_geometry(labels)


def simulated_gaze(
    mask: Array, seed: int | list[int], *, samples: int = 40, error: float = 2.0
) -> Array:
    """(samples, 2) x and y in pixels: on the mask give or take `error`, with a tenth anywhere."""
    random = np.random.default_rng(seed)
    points = random.choice(np.argwhere(mask), samples) + random.normal(0, error, (samples, 2))
    strays = random.random(samples) < 0.1
    points[strays] = random.uniform(0, mask.shape, (strays.sum(), 2))
    return np.asarray(points[:, ::-1])
