"""DICOM series. Geometry comes from each slice's own position, never from a guess."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.errors import BytesLengthException, InvalidDicomError

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import RAS_TO_LPS, Array, Image

_GEOMETRY = ["ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "Rows", "Columns"]
_TAGS = [
    *_GEOMETRY,
    "SeriesInstanceUID",
    "SOPInstanceUID",
    "ImageType",
    "Modality",
    "NumberOfFrames",
]
_PLACEMENT_TOLERANCE = 0.2


def read_series(files: Sequence[Path], origin: Path) -> Image:
    headers = {file: read_header(file, _TAGS) for file in files}
    scans = {file: header for file, header in headers.items() if _is_scan(header)}
    # Keyed by instance, because exports often hold a slice twice.
    slices = list({h.get("SOPInstanceUID") or file: file for file, h in scans.items()}.values())
    series = {scans[file].get("SeriesInstanceUID") for file in slices}
    if len(series) > 1:
        raise InputError(
            f"{origin} holds {len(series)} DICOM series: put each in a folder of its own."
        )
    # Such a file may hold its frames in any order, or several volumes.
    if not all(map(_has_geometry, scans.values())):
        raise InputError(
            f"{origin} is multi-frame (enhanced) DICOM, which SegAdapt does not read: "
            "convert it to NIfTI with Slicer or dcm2niix."
        )
    if len(slices) < 2:
        raise InputError(
            f"{origin} holds no stack of CT or MR slices: give the folder of a whole series."
        )
    order, affine = _stack([scans[file] for file in slices], origin)
    return Image(np.concatenate([read_pixels(slices[i]) for i in order]), RAS_TO_LPS @ affine)


def read_header(file: Path, tags: list[str]) -> pydicom.Dataset:
    try:
        header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=tags)
    except (InvalidDicomError, BytesLengthException, OSError, EOFError, ValueError) as error:
        raise InputError(f"{file} is not readable DICOM: export the series again.") from error
    return header


def _has_geometry(header: pydicom.Dataset) -> bool:
    return all(header.get(tag) for tag in _GEOMETRY) and header.get("NumberOfFrames") in (None, 1)


def _is_scan(header: pydicom.Dataset) -> bool:
    has_geometry = _has_geometry(header) or "NumberOfFrames" in header
    is_scout = "LOCALIZER" in (header.get("ImageType") or ())
    return header.get("Modality") in ("CT", "MR") and has_geometry and not is_scout


def _stack(headers: Sequence[pydicom.Dataset], origin: Path) -> tuple[Array, Array]:
    """The order of the slices, and the affine into LPS. A tilted gantry gives a sheared one."""
    try:
        geometry = np.array([np.hstack([h.get(tag) for tag in _GEOMETRY]) for h in headers], float)
        positions, planes = np.split(geometry.reshape(len(headers), 13), [3], axis=1)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{origin} has a malformed slice position, direction or spacing: "
            "export the series again."
        ) from error
    if np.ptp(planes, axis=0).max() > 0.01:
        raise InputError(
            f"{origin} mixes slices of different sizes or directions: export one volume at a time."
        )
    along_row, along_column = planes[0, :3], planes[0, 3:6]
    heights = positions @ np.cross(along_row, along_column)
    order = np.argsort(heights)
    gaps = np.diff(heights[order])
    if gaps.min() < 0.01:
        raise InputError(
            f"{origin} holds several volumes in one series (slices share a position): "
            "export one phase, echo or b-value at a time."
        )
    first, last = positions[order[0]], positions[order[-1]]
    misplacement = np.abs(positions[order] - np.linspace(first, last, len(order))).max()
    if misplacement > _PLACEMENT_TOLERANCE * np.median(gaps):
        raise InputError(
            f"{origin} has a missing slice or unevenly placed ones (gaps from {gaps.min():.3g} to "
            f"{gaps.max():.3g} mm): export the whole series again."
        )
    row_spacing, column_spacing = planes[0, 6:8]
    affine = np.eye(4)
    affine[:3] = np.column_stack(
        [along_row * column_spacing, along_column * row_spacing, (last - first) / len(gaps), first]
    )
    return order, affine


def read_pixels(file: Path) -> Array:
    """(frames, rows, columns), with a last axis of RGB for any kind of colour."""
    try:
        return np.asarray(sitk.GetArrayFromImage(sitk.ReadImage(str(file), imageIO="GDCMImageIO")))
    except RuntimeError as error:
        raise InputError(
            f"{file} has pixels that cannot be decoded: export the series again, uncompressed."
        ) from error
