"""PNG and JPEG frames and masks."""

import io
from pathlib import Path

import msgspec
import numpy as np
from PIL import Image as Picture
from PIL import ImageOps, PngImagePlugin

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Image, without_geometry

_NAMES_KEY = "SegAdapt label names"
_MOST_LABEL_COLOURS = 32


def read_picture(path: Path) -> Image:
    try:
        with Picture.open(path) as file:
            picture = ImageOps.exif_transpose(file)
        names = msgspec.json.decode(picture.info.get(_NAMES_KEY, "{}"), type=dict[int, str])
    except Picture.DecompressionBombError as error:
        raise InputError(f"{path} is too large for a frame: crop it.") from error
    if picture.mode in ("L", "I", "I;16", "F") or _is_coloured_label_map(picture):
        return without_geometry(np.asarray(picture), names=names or None)
    return without_geometry(np.asarray(picture.convert("RGBA"))[..., :3], names=names or None)


def png_bytes(image: Image) -> bytes:
    text, encoded = PngImagePlugin.PngInfo(), io.BytesIO()
    if image.names:
        text.add_text(_NAMES_KEY, msgspec.json.encode(image.names).decode())
    Picture.fromarray(image.voxels).save(encoded, "PNG", pnginfo=text, compress_level=1)
    return encoded.getvalue()


def _is_coloured_label_map(picture: Picture.Image) -> bool:
    """Labelling tools save values as indices into a few colours."""
    if picture.mode != "P":
        return False
    colours = picture.convert("RGBA").getcolors(_MOST_LABEL_COLOURS) or []
    return any(np.ptp(np.asarray(colour)[:3]) for _, colour in colours)
