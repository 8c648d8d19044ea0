"""Which file names are images, and what reads each. Readers are imported when first needed."""

import re
from contextlib import suppress
from pathlib import Path

from SegmentationCore.errors import InputError, damaged
from SegmentationCore.geometry.image import Image

PICTURES = (".png", ".jpg", ".jpeg", ".bmp")
_VIDEOS = (".avi", ".mp4")
_VOLUMES = (".nii.gz", ".nii", ".seg.nrrd", ".nrrd", ".nhdr", ".mha", ".mhd")
_ECHO = (*_VOLUMES, *PICTURES, *_VIDEOS, ".mat", ".npy")


def format_names(*, echo: bool) -> str:
    return f"{'PNG, JPEG, AVI, MP4, ' if echo else ''}NIfTI, NRRD, MHA or DICOM"


def image_stem(name: str, *, echo: bool = True) -> str | None:
    """A file name without its ending, or None if it is not an image's."""
    endings = "|".join(map(re.escape, _ECHO if echo else _VOLUMES))
    match = re.fullmatch(f"(.+?)({endings})", name, re.IGNORECASE | re.DOTALL)
    return match[1] if match else None


def is_dicom(file: Path) -> bool:
    if not file.is_file() or file.name == "DICOMDIR":
        return False
    # A closed file or a damaged `.dcm` counts too, or an end slice could go missing unnoticed.
    with suppress(PermissionError), file.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM" or file.suffix.lower() == ".dcm"
    return True


def read_file(path: Path) -> Image:
    try:
        return _read_file(path)
    except (InputError, MemoryError, ImportError):
        raise
    except PermissionError as error:
        raise InputError(f"{path} cannot be opened: check its permissions.") from error
    # No library lists what a damaged file makes it raise.
    except Exception as error:
        raise damaged(path) from error


def _read_file(path: Path) -> Image:
    suffix = path.suffix.lower()
    if suffix in PICTURES:
        from SegmentationCore.images.pictures import read_picture

        return read_picture(path)
    if suffix in _VIDEOS:
        from SegmentationCore.images.video import read_video

        return read_video(path)
    if suffix in (".mat", ".npy"):
        from SegmentationCore.images.arrays import read_mat, read_npy

        return read_mat(path) if suffix == ".mat" else read_npy(path)
    if suffix in (".nii", ".gz"):
        from SegmentationCore.images.nifti import read_nifti

        return read_nifti(path)
    from SegmentationCore.images.itk import read_itk

    return read_itk(path, "MetaImageIO" if suffix.startswith(".m") else "NrrdImageIO")


def read_dicom(files: list[Path], origin: Path, *, echo: bool) -> Image:
    if echo:
        from SegmentationCore.images.ultrasound import read_ultrasound

        return read_ultrasound(origin)
    from SegmentationCore.images.dicom import read_series

    return read_series(files, origin)
