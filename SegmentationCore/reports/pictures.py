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


def picture(slices: Array, classes: Array | None = None) -> str:
    """(N, Y, X) in 0..1, one above the other and with `classes` drawn on, as a data URI."""
    grey = Picture.fromarray((np.concatenate(slices) * 255).astype(np.uint8))
    size = (grey.width * _ENLARGEMENT, grey.height * _ENLARGEMENT)
    pixels = np.array(grey.resize(size, Picture.Resampling.BICUBIC).convert("RGB"))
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
