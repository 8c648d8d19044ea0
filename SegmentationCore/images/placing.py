"""Checking that labels belong on an image, and giving them its geometry if they have none."""

from dataclasses import replace

import numpy as np

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.alignment import lies_on
from SegmentationCore.geometry.image import Image
from SegmentationCore.images.source import Source


def place_labels(labels: Image, label_file: Source, image: Image, image_file: Source) -> Image:
    """The labels, in the image's space."""
    if image.kind != "volume" and not all(
        each.spacing_known and each.orientation_known for each in (labels, image)
    ):
        return _pixel_for_pixel(labels, label_file, image, image_file)
    if not lies_on(labels, image):
        raise InputError(
            f"{label_file.origin} is not in the same place as {image_file.origin}: check that they "
            "belong together, and save the labels with the scan's origin, spacing and direction."
        )
    return labels


def _pixel_for_pixel(labels: Image, label_file: Source, image: Image, image_file: Source) -> Image:
    voxels, shape = labels.voxels, image.voxels.shape
    if len(voxels) != shape[0]:
        raise InputError(
            f"{label_file.origin} has {len(voxels)} frames and {image_file.origin} has {shape[0]}: "
            "cut the cine to the labelled frames, or add empty frames to the labels."
        )
    # HMC-QU's masks were drawn on frames that had been squeezed to a square.
    if label_file.suffix == ".mat":
        for axis in (1, 2):
            centres = (np.arange(shape[axis]) + 0.5) * voxels.shape[axis] / shape[axis]
            voxels = voxels.take(centres.astype(int), axis)
    if voxels.shape != shape:
        raise InputError(
            f"{label_file.origin} is {voxels.shape[2]} x {voxels.shape[1]} pixels and "
            f"{image_file.origin} is {shape[2]} x {shape[1]}: save the labels at the frame's size."
        )
    placed = replace(image, voxels=voxels, names=labels.names)
    if labels.spacing_known and not image.spacing_known:
        # A PNG result has no spacing of its own, so the labels' serves for both.
        return replace(placed, affine=labels.affine, spacing_known=True)
    return placed
