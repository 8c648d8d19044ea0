"""Bare arrays: MATLAB masks as HMC-QU has them, and NumPy files."""

from pathlib import Path

import numpy as np

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Image, without_geometry
from SegmentationCore.images.limits import check_size
from SegmentationCore.images.structures import MASK_VALUE


def read_mat(path: Path) -> Image:
    """The file's one array, as (frames, rows, columns). A mask of 0 and 1 becomes 0 and 255."""
    from scipy.io.matlab import loadmat, whosmat

    try:
        for _, shape, _ in whosmat(path):
            check_size(shape[::-1], path)
        arrays = [array for name, array in loadmat(path).items() if not name.startswith("__")]
    except NotImplementedError as error:
        raise InputError(f"{path} is a MATLAB 7.3 file: save it again with -v7.") from error
    if (
        len(arrays) != 1
        or not isinstance(arrays[0], np.ndarray)
        or arrays[0].dtype.kind not in "biuf"
    ):
        raise InputError(f"{path} does not hold exactly one array of numbers: save just the masks.")
    (masks,) = arrays
    if np.isin(masks, (0, 1)).all():
        masks = masks.astype(np.uint8) * MASK_VALUE
    return without_geometry(masks, kind="cine" if masks.ndim > 2 else "frame")


def read_npy(path: Path) -> Image:
    mapped = np.lib.format.open_memmap(path, "r")
    check_size(mapped.shape[2::-1] + mapped.shape[3:], path)
    return without_geometry(np.array(mapped))
