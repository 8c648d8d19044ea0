"""Labels that come as one mask for each structure, named by its file."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.alignment import on_grid_of, same_grid
from SegmentationCore.geometry.image import Array, Image
from SegmentationCore.images.naming import LABEL_AFFIX
from SegmentationCore.images.source import Source
from SegmentationCore.images.structures import MASK_VALUE


def from_structure_files(case: str, files: Sequence[Source]) -> Source:
    paths = tuple(file.path for file in files if file.path)
    return Source(case, str(paths[0].parent), paths[0].parent, partial(_merged, files), paths)


def add_structure_(
    voxels: Array, names: dict[int, str], mask: Array, name: str, value: int, origin: str
) -> None:
    if taken := int(voxels[mask].max(initial=0)):
        raise InputError(
            f"{origin} has segments that overlap ('{name}' and '{names[taken]}'): "
            "subtract one from the other in Segment Editor."
        )
    voxels[mask], names[value] = value, name


def _merged(files: Sequence[Source]) -> Image:
    first, names = files[0].load(), dict[int, str]()
    voxels = np.zeros(first.voxels.shape, np.uint16)
    for value, file in enumerate(files, start=1):
        image = file.load() if value > 1 else first
        inside = image.voxels[image.voxels != 0]
        if len(files) == 1 and (image.names or not np.isin(inside, (1, MASK_VALUE)).all()):
            return image
        if image.voxels.ndim != 3 or (len(inside) and inside.min() != inside.max()):
            raise InputError(
                f"{file.origin} is not the mask of one structure: keep only such masks in its "
                "folder, or give one label map for each case."
            )
        if not same_grid(image, first):
            raise InputError(
                f"{file.origin} is not on the grid of {files[0].origin}: "
                "save all of a case's masks with the scan's size, origin and spacing."
            )
        mask = on_grid_of(image, first) != 0
        add_structure_(voxels, names, mask, LABEL_AFFIX.sub("", file.name), value, file.origin)
    return replace(first, voxels=voxels, names=names)
