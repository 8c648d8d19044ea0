"""Ultrasound DICOM, in which each file is a frame or a whole loop."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom

from SegmentationCore.errors import Skipped
from SegmentationCore.geometry.image import RAS_TO_LPS, Image, without_geometry
from SegmentationCore.images.dicom import read_header, read_pixels
from SegmentationCore.images.limits import check_size

_TAGS = [
    "Modality",
    "Rows",
    "Columns",
    "NumberOfFrames",
    "ImageType",
    "SequenceOfUltrasoundRegions",
    "PixelSpacing",
    "FrameTime",
    "FrameTimeVector",
    "CineRate",
]
# From the standard, PS3.3 C.8.5.5 and C.8.5.6.
_PLANE, _TISSUE, _CENTIMETRES = 1, 1, 3
_OTHER_FORMATS = {2: "M-mode", 3: "spectral Doppler"}
_COLOUR_FLOW = 2
_MODE_BITS = {0x22: "M-mode", 0x0C: "spectral Doppler", 0x110: "colour Doppler", 0x40: "3D"}


def read_ultrasound(path: Path) -> Image:
    header = read_header(path, _TAGS)
    if other := _other_than_tissue(header):
        raise Skipped(f"{path} is {other}, not a plain 2D echo.")
    check_size([header.get(tag) or 1 for tag in ("Columns", "Rows", "NumberOfFrames")], path)
    pixels = read_pixels(path)
    if len(pixels) == 1:
        image = without_geometry(pixels[0])
    else:
        image = without_geometry(pixels, kind="cine", frame_ms=_frame_ms(header))
    if not (spacing := _spacing(header)):
        return image
    regions = header.get("SequenceOfUltrasoundRegions") or ()
    was_wider = any((r.get("RegionLocationMaxX1") or 0) > pixels.shape[2] for r in regions)
    return replace(
        image,
        affine=RAS_TO_LPS @ np.diag([*spacing, 1, 1]),
        spacing_known=True,
        doubts=("cropped or resized since its calibration: areas may be wrong",) * was_wider,
    )


def _other_than_tissue(header: pydicom.Dataset) -> str | None:
    if header.get("Modality") != "US" or "Rows" not in header:
        return f"a DICOM object of modality {header.get('Modality')}"
    for region in header.get("SequenceOfUltrasoundRegions") or ():
        if other := _OTHER_FORMATS.get(region.get("RegionSpatialFormat")):
            return other
        if region.get("RegionDataType") == _COLOUR_FLOW:
            return "colour Doppler"
    modes = "".join(list(header.get("ImageType") or ())[3:4])
    bits = int(modes, 16) if re.fullmatch("[0-9A-F]{4}", modes) else 0
    return next((name for mask, name in _MODE_BITS.items() if bits & mask), None)


def _spacing(header: pydicom.Dataset) -> tuple[float, float] | None:
    """Between columns and between rows, in mm. Regions at different scales give none."""
    spacings: set[tuple[float, float]] = {
        (10 * abs(region.get("PhysicalDeltaX") or 0), 10 * abs(region.get("PhysicalDeltaY") or 0))
        for region in header.get("SequenceOfUltrasoundRegions") or ()
        if (region.get("RegionSpatialFormat"), region.get("RegionDataType")) == (_PLANE, _TISSUE)
        if region.get("PhysicalUnitsXDirection") == _CENTIMETRES
    }
    if not spacings and np.size(header.get("PixelSpacing")) == 2:
        spacings = {(float(header.PixelSpacing[1]), float(header.PixelSpacing[0]))}
    return spacings.pop() if len(spacings) == 1 and all(*spacings) else None


def _frame_ms(header: pydicom.Dataset) -> float | None:
    steps = np.array(header.get("FrameTime") or header.get("FrameTimeVector") or 0, float)
    if steps.any():
        return float(steps[steps != 0].mean())
    return 1000 / float(header.CineRate) if header.get("CineRate") else None
