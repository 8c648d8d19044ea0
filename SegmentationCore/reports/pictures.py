"""Slices and overlays, as pictures that travel inside a report."""

import base64
import io

import numpy as np
from PIL import Image as Picture

from SegmentationCore.colours import class_colour
from SegmentationCore.geometry.image import Array

_FILL_OPACITY = 0.25
_ENLARGEMENT = 2


def telling_slices(classes: Array) -> list[int]:
    """Three slices through the structures of (Z, Y, X), from head to foot."""
    shown = np.flatnonzero(classes.any(axis=(1, 2)))
    candidates = shown if len(shown) else np.arange(len(classes))
    return [int(z) for z in np.quantile(candidates, [0.8, 0.55, 0.3], method="nearest")]


def telling_frames(classes: Array) -> list[int]:
    """The frames of (T, Y, X) in which the structures are largest and smallest."""
    areas = np.count_nonzero(classes, axis=(1, 2))
    return sorted({int(areas.argmax()), int(areas.argmin())})


def picture(slices: Array, classes: Array | None = None, *, heat: Array | None = None) -> str:
    """(N, Y, X) in 0..1, one above the other, with `classes` or `heat` drawn on, as a data URI."""
    colours = np.concatenate(slices)[..., None].repeat(3, axis=2)
    if heat is not None:
        level = np.concatenate(heat / heat.max(axis=(1, 2), keepdims=True).clip(min=1e-30))[
            ..., None
        ]
        # From red through yellow to white.
        glow = (3 * level + np.array([1, -0.6, -2.2])).clip(0, 1)
        colours = colours + (glow - colours) * (3 * level).clip(max=0.8)
    small = Picture.fromarray((colours * 255).astype(np.uint8))
    size = (small.width * _ENLARGEMENT, small.height * _ENLARGEMENT)
    pixels = np.array(small.resize(size, Picture.Resampling.BICUBIC))
    if classes is not None:
        labels = np.concatenate(classes).repeat(_ENLARGEMENT, 0).repeat(_ENLARGEMENT, 1)
        neighbours = [np.roll(labels, shift, axis) for shift in (-1, 1) for axis in (0, 1)]
        inside = labels > 0
        opacity = np.where(np.any(neighbours != labels, axis=0), 1.0, _FILL_OPACITY)[inside, None]
        palette = 255 * np.array([class_colour(index) for index in range(labels.max() + 1)])
        pixels[inside] = pixels[inside] * (1 - opacity) + palette[labels[inside]] * opacity
    encoded = io.BytesIO()
    Picture.fromarray(pixels).save(encoded, "JPEG", quality=85)
    return data_uri(encoded.getvalue(), "image/jpeg")


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
