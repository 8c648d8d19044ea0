"""Taking any image as echo frames, whatever its header claims about the third axis."""

from dataclasses import replace

import numpy as np

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import RAS_TO_LPS, Array, Image
from SegmentationCore.images.source import Source

_LEAST_PIXELS = 8
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def is_echo(image: Image) -> bool:
    """Whether the file itself shows that it is no volume."""
    return image.kind != "volume" or image.voxels.ndim == 2 or len(image.voxels) == 1


def read_frames(source: Source, *, colour_remedy: str | None = None) -> Image:
    """Grey (frames, rows, columns). Colour is refused if there is a `colour_remedy` to offer."""
    image = source.read()
    voxels, affine = np.asarray(image.voxels), np.array(image.affine, float)
    if voxels.dtype.kind not in "biuf":
        raise InputError(f"{source.origin} does not hold plain numbers: save it as grey values.")
    if voxels.ndim > 2 and voxels.shape[-1] in (3, 4):
        voxels = _grey(voxels[..., :3], source.origin, colour_remedy)
    if voxels.ndim == 4 and voxels.shape[1] == 1:
        voxels = voxels[:, 0]
    if voxels.ndim not in (2, 3) or not voxels.size or min(voxels.shape[-2:]) < _LEAST_PIXELS:
        size = " x ".join(map(str, voxels.shape[::-1]))
        raise InputError(
            f"{source.origin} is not a 2D frame or cine (its size is {size}): "
            "give one frame or one loop per file."
        )

    spacing = np.linalg.norm(affine[:3, :2], axis=0)
    # Formats that demand a spacing are given exactly 1 by whoever has none.
    known = image.spacing_known and bool(np.all(spacing > 0)) and not np.allclose(spacing, 1)
    if not np.isfinite(affine).all() or not spacing.all():
        affine, known = RAS_TO_LPS, False
    elif not np.linalg.det(affine):
        affine[:3, 2] = np.cross(*(affine[:3, :2] / spacing).T)
    return replace(
        image,
        voxels=voxels.reshape(-1, *voxels.shape[-2:]),
        affine=affine,
        kind="frame" if voxels.ndim == 2 else "cine",
        spacing_known=known,
    )


def _grey(colours: Array, origin: str, remedy: str | None) -> Array:
    red, green, blue = np.moveaxis(colours, -1, 0)
    if np.array_equal(red, green) and np.array_equal(red, blue):
        return np.asarray(red)
    if remedy:
        raise InputError(f"{origin} is in colour, which does not tell its values: {remedy}.")
    return np.stack([(part @ _LUMA).astype(colours.dtype) for part in colours])
