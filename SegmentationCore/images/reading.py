"""Reading a source as a scan or as labels, and refusing what is neither."""

from dataclasses import replace
from typing import get_args

import numpy as np

from SegmentationCore.errors import InputError, Problems
from SegmentationCore.geometry.image import Array, Image
from SegmentationCore.geometry.shape import occupied
from SegmentationCore.images.frames import read_frames
from SegmentationCore.images.source import Source
from SegmentationCore.images.sources import Single, find_sources
from SegmentationCore.settings import Modality

MAX_LABELS = 1000
_MAX_ECHO_LABELS = 32
_SHORTEST_RUNS = 8
_MAX_EXTENT_MM, _MAX_WIDTH_MM = 3000, 1500
_LEAST_EXTENT_MM = 10
# Fat and air lie below this in CT. MRI has hardly any values that negative.
_FAT_HU = -60
_LEAST_IN_CT, _MOST_IN_MRI = 0.005, 0.1
_SAME_SECTOR, _FAN_IN_BOX, _LOPSIDED = 0.8, 0.7, 0.15


def check_modality(modality: str) -> Modality:
    if modality.lower() not in get_args(Modality):
        choices = " or ".join(get_args(Modality))
        raise InputError(f"There is no modality '{modality}': choose {choices}.")
    return modality.lower()  # type: ignore[return-value]


def read_image(source: Source, *, echo: bool) -> Image:
    return read_frames(source) if echo else _read_volume(source)


def read_scan(source: Source, modality: Modality) -> Image:
    image = read_image(source, echo=modality == "echo")
    extent = image.spacing * image.voxels.shape
    if modality != "echo" and not _LEAST_EXTENT_MM <= extent.max() <= _MAX_EXTENT_MM:
        raise InputError(
            f"{source.origin} is {extent.max():.4g} mm across, which no patient is: "
            "correct the spacing in its header."
        )
    if modality != "echo" and np.median(extent) > _MAX_WIDTH_MM:
        raise InputError(
            f"{source.origin} is {np.median(extent):.4g} mm wide, which no scanner is: "
            "correct the spacing in its header."
        )
    sample = _sample(image.voxels)
    if not sample.size or sample.min() == sample.max():
        raise InputError(f"{source.origin} is blank: export the scan again.")
    if modality != "echo" and _is_sector(image.voxels):
        raise InputError(
            f"{source.origin} looks like an ultrasound loop, not a volume: "
            "for echo, give an echo model and modality."
        )
    fat_or_air = _share_of_fat_or_air(sample)
    if modality == "ct" and fat_or_air < _LEAST_IN_CT:
        raise InputError(
            f"{source.origin} is not CT in Hounsfield units (it has no fat or air below "
            f"{_FAT_HU}): pass --modality mr if it is MRI, or export it without rescaling."
        )
    if modality != "ct" and fat_or_air > _MOST_IN_MRI:
        raise InputError(
            f"{source.origin} looks like CT, not {modality} ({fat_or_air:.0%} of it is below "
            f"{_FAT_HU}): pass --modality ct."
        )
    return image


def read_template(template: Single | None, modality: Modality, problems: Problems) -> Image | None:
    if template is None:
        return None
    with problems.gather():
        if modality == "echo":
            raise InputError("--template is for MRI and CT: leave it out for echo.")
        first, *others = find_sources(template)
        if others:
            raise InputError(f"--template holds {len(others) + 1} scans: give one.")
        return read_scan(first, modality)
    return None


def volume_modality(source: Source) -> Modality:
    """CT or MRI, where `read_scan` would accept only one of them."""
    fat_or_air = _share_of_fat_or_air(_sample(_read_volume(source).voxels))
    if _LEAST_IN_CT <= fat_or_air <= _MOST_IN_MRI:
        raise InputError(f"{source.origin} could be CT or MRI: say which with --modality.")
    return "ct" if fat_or_air > _MOST_IN_MRI else "mr"


def _is_sector(voxels: Array) -> bool:
    """Whether the first and the last slice both fill the same triangle or fan, on black."""
    first, last = voxels[[0, -1], ::2, ::2] != 0
    either = first | last
    box = either.any(axis=0).sum() * either.any(axis=1).sum()
    if (first & last).sum() <= _SAME_SECTOR * either.sum() or either.sum() > _FAN_IN_BOX * box:
        return False
    # A body is widest near its middle. A fan, whichever way it points, is widest near one end.
    widths = (np.trim_zeros(either.sum(axis=axis)) for axis in (0, 1))
    return any(abs(np.average(np.linspace(-1, 1, len(w)), weights=w)) > _LOPSIDED for w in widths)


def _share_of_fat_or_air(sample: Array) -> float:
    return float(np.count_nonzero(sample < _FAT_HU) / max(sample.size, 1))


def _sample(voxels: Array) -> Array:
    sample = voxels[:, ::3, ::3]
    return np.asarray(sample[np.isfinite(sample)] if sample.dtype.kind == "f" else sample.ravel())


def read_labels(source: Source, *, echo: bool = False) -> tuple[Image, dict[int, int]]:
    """The label map, as integers, and how many voxels have each value other than 0."""
    if source.suffix in (".jpg", ".jpeg", ".mp4"):
        raise InputError(f"{source.origin} is in a format that blurs labels: save them as PNG.")
    remedy = "save each structure as one grey value"
    image = read_frames(source, colour_remedy=remedy) if echo else _read_volume(source)
    voxels, most = image.voxels, _MAX_ECHO_LABELS if echo else MAX_LABELS
    values, counts = _tally(voxels)
    whole = np.rint(values.astype(float))
    is_whole = np.all((np.abs(values - whole) < 0.01) & (whole >= 0))
    if len(values) > most or not is_whole or (len(values) > _MAX_ECHO_LABELS and _is_noisy(voxels)):
        raise InputError(
            f"{source.origin} looks like a scan, not labels (its values are negative, fractional, "
            f"noisy or more than {most}): give a label map of whole numbers."
        )
    if voxels.dtype.kind not in "iu":
        voxels = np.rint(voxels).astype(np.min_scalar_type(int(whole.max(initial=0))))
    sizes = {int(value): int(counts[whole == value].sum()) for value in np.unique(whole) if value}
    return replace(image, voxels=voxels), sizes


def _tally(voxels: Array) -> tuple[Array, Array]:
    """The values other than 0, and how often each occurs. Counting runs spares most sorting."""
    row = voxels[occupied(voxels)].ravel()
    changes = np.append(True, row[1:] != row[:-1])
    if np.count_nonzero(changes) > len(row) / _SHORTEST_RUNS:
        return np.unique(row[row != 0], return_counts=True)
    starts = np.flatnonzero(changes)
    shown = row[starts] != 0
    values, runs = np.unique(row[starts][shown], return_inverse=True)
    return values, np.bincount(runs, np.diff(starts, append=len(row))[shown], len(values))


def _is_noisy(voxels: Array) -> bool:
    """Labels come in patches, and an 8-bit scan does not."""
    some = voxels[:, ::4]
    return bool(np.count_nonzero(some[..., 1:] != some[..., :-1]) > np.count_nonzero(some) / 2)


def _read_volume(source: Source) -> Image:
    image = source.read()
    voxels, affine = np.asarray(image.voxels), np.asarray(image.affine, float)
    if image.kind != "volume" or voxels.ndim != 3 or min(voxels.shape) < 2:
        size = " x ".join(map(str, voxels.shape[::-1]))
        raise InputError(
            f"{source.origin} is not a single 3D volume (its size is {size}): "
            "give one volume per file."
        )
    if voxels.dtype.kind not in "biuf":
        raise InputError(f"{source.origin} has colour or complex voxels: give one value per voxel.")
    if not image.orientation_known:
        raise InputError(
            f"{source.origin} has no orientation in its header, so left cannot be told from "
            "right: convert it again from the original DICOM."
        )
    if not image.spacing_known or not _is_usable(affine):
        raise InputError(
            f"{source.origin} has no usable spacing and orientation: "
            "convert it again from the original DICOM."
        )
    return replace(image, voxels=voxels, affine=affine)


def _is_usable(affine: Array) -> bool:
    if affine.shape != (4, 4) or not np.isfinite(affine).all():
        return False
    axes = affine[:3, :3]
    return bool(abs(np.linalg.det(axes)) > 0.1 * np.linalg.norm(axes, axis=0).prod())
