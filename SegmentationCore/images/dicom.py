"""DICOM series. Geometry comes from each slice's own position, never from a guess."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.uid import CTImageStorage, MRImageStorage

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import RAS_TO_LPS, Array, Image, shear
from SegmentationCore.images.limits import check_size

_GEOMETRY = ["ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "Rows", "Columns"]
SLICE_TAGS = [
    *_GEOMETRY,
    "SeriesInstanceUID",
    "SOPInstanceUID",
    "InstanceNumber",
    "ImageType",
    "Modality",
    "NumberOfFrames",
]
_PLACEMENT_TOLERANCE = 0.2
_MISSING_GAP = 1.75
_VISIBLE_SHEAR = 0.005
_READERS = 2


def read_series(files: Sequence[Path], origin: object) -> Image:
    headers = {file: read_slice_header(file, SLICE_TAGS) for file in files}
    scans = {file: header for file, header in headers.items() if is_scan(header)}
    # Keyed by instance, because exports often hold a slice twice.
    slices = list({h.get("SOPInstanceUID") or file: file for file, h in scans.items()}.values())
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
    order, places, affine = _stack([scans[file] for file in slices], origin)
    first = scans[slices[0]]
    check_size([first.Columns, first.Rows, round(places[-1]) + 1], origin)
    voxels = _evenly(_stacked([slices[i] for i in order]), places)
    doubts = ("tilted gantry: ITK and Slicer need --format seg.nrrd",) * is_tilted(affine)
    return Image(voxels, RAS_TO_LPS @ affine, doubts=doubts)


def is_tilted(affine: Array) -> bool:
    return shear(affine) > _VISIBLE_SHEAR


def read_header(file: Path, tags: list[str]) -> pydicom.Dataset:
    try:
        with warnings.catch_warnings(action="ignore"):
            header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=tags)
            # Values are parsed when first used, which is better here than at any later place.
            header.decode()
    # Pydicom has no one error for a damaged file.
    except Exception as error:
        raise _unreadable(file) from error
    return header


def read_slice_header(file: Path, tags: list[str]) -> pydicom.Dataset:
    """A slice that ends within its header must not pass for a report, and be left out."""
    header = read_header(file, tags)
    kind = header.file_meta.get("MediaStorageSOPClassUID")
    if kind in (None, CTImageStorage, MRImageStorage) and not header.get("Rows"):
        raise _unreadable(file)
    return header


def _unreadable(file: Path) -> InputError:
    return InputError(f"{file} is not readable DICOM: export the series again.")


def _has_geometry(header: pydicom.Dataset) -> bool:
    return all(header.get(tag) for tag in _GEOMETRY) and header.get("NumberOfFrames") in (None, 1)


def is_scan(header: pydicom.Dataset) -> bool:
    has_geometry = _has_geometry(header) or "NumberOfFrames" in header
    is_scout = "LOCALIZER" in (header.get("ImageType") or ())
    return header.get("Modality") in ("CT", "MR") and has_geometry and not is_scout


def _stack(headers: Sequence[pydicom.Dataset], origin: object) -> tuple[Array, Array, Array]:
    """The order of the slices, their places on an even grid, and that grid's affine into LPS.

    A tilted gantry gives a sheared affine.
    """
    try:
        geometry = np.array([np.hstack([h.get(tag) for tag in _GEOMETRY]) for h in headers], float)
        positions, planes = np.split(geometry.reshape(len(headers), 13), [3], axis=1)
        np.asarray_chkfinite(geometry)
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
    tolerance = _PLACEMENT_TOLERANCE * np.median(gaps)
    if gaps.min() < 0.01:
        raise InputError(
            f"{origin} holds several volumes in one series (slices share a position): "
            "export one phase, echo or b-value at a time."
        )
    first, last = positions[order[0]], positions[order[-1]]
    along = (heights[order] - heights.min()) / gaps.sum()
    if np.abs(positions[order] - first - np.outer(along, last - first)).max() > tolerance:
        raise InputError(f"{origin} has unevenly placed slices: export the whole series again.")
    places = np.arange(len(order), dtype=float)
    if np.abs(along - places / len(gaps)).max() * gaps.sum() > tolerance:
        _check_none_missing(gaps, [headers[i].get("InstanceNumber") for i in order], origin)
        places = along * round(gaps.sum() / max(gaps.min(), gaps.mean() / 4))
    row_spacing, column_spacing = planes[0, 6:8]
    affine = np.eye(4)
    affine[:3] = np.column_stack(
        [along_row * column_spacing, along_column * row_spacing, (last - first) / places[-1], first]
    )
    return order, places, affine


def _check_none_missing(gaps: Array, numbers: Sequence[object], origin: object) -> None:
    """Spacing changes for a stretch. A lost slice leaves one gap, or skips a number."""
    beside = np.pad(gaps, 1)
    is_missing = gaps > _MISSING_GAP * np.maximum(beside[:-2], beside[2:])
    if all(isinstance(number, int) for number in numbers):
        skips = np.abs(np.diff(np.array(numbers, int)))
        is_missing |= (skips > skips.min()) & (gaps > _MISSING_GAP * gaps.min())
    if is_missing.any():
        raise InputError(
            f"{origin} has a missing slice (gaps from {gaps.min():.3g} to {gaps.max():.3g} mm): "
            "export the whole series again."
        )


def _stacked(files: Sequence[Path]) -> Array:
    """In 16 bits while they fit: rescaling makes ITK give 32 or 64, whatever the values."""
    stack = np.empty(0, np.int16)
    with ThreadPoolExecutor(_READERS) as pool:
        for z, plane in enumerate(pool.map(_narrow_pixels, files)):
            if not z:
                stack = np.empty((len(files), *plane.shape), plane.dtype)
            stack = stack.astype(np.promote_types(stack.dtype, plane.dtype), copy=False)
            stack[z] = plane
    return stack


def _narrow_pixels(file: Path) -> Array:
    plane = read_pixels(file)[0]
    with np.errstate(invalid="ignore"):
        narrow = plane.astype(np.int16) if plane.itemsize > 2 else plane
    return np.asarray(narrow if np.array_equal(narrow, plane) else plane)


def _evenly(slices: Array, places: Array) -> Array:
    """Interpolate slices that lie at these rising places to every whole place."""
    if np.array_equal(places, np.arange(len(places))):
        return slices
    wanted = np.interp(np.arange(round(places[-1]) + 1), places, np.arange(len(places)))
    even = np.empty((len(wanted), *slices.shape[1:]), np.float32)
    for plane, place in zip(even, wanted, strict=True):
        below = min(int(place), len(slices) - 2)
        plane[:] = slices[below] * (below + 1 - place) + slices[below + 1] * (place - below)
    return even


def read_pixels(file: Path) -> Array:
    """(frames, rows, columns), with a last axis of RGB for any kind of colour."""
    try:
        return np.asarray(sitk.GetArrayFromImage(sitk.ReadImage(str(file), imageIO="GDCMImageIO")))
    except RuntimeError as error:
        raise InputError(
            f"{file} has pixels that cannot be decoded: export the series again, uncompressed."
        ) from error
