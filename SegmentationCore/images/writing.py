"""Label maps as the bytes of a file."""

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Image
from SegmentationCore.images.sources import Source

SUFFIXES = {"nifti": ".nii.gz", "seg.nrrd": ".seg.nrrd", "png": ".png"}
_CHOICES = ("auto", "nifti", "seg.nrrd")


def format_for(source: Source, wanted: str) -> str:
    if wanted not in _CHOICES:
        raise InputError(f"There is no format '{wanted}': choose {' or '.join(_CHOICES)}.")
    return wanted if wanted != "auto" else "png" if source.is_picture else "nifti"


def image_bytes(image: Image, file_format: str = "nifti") -> bytes:
    if file_format == "png":
        from SegmentationCore.images.pictures import png_bytes

        return png_bytes(image)
    if file_format == "seg.nrrd":
        from SegmentationCore.images.itk import seg_nrrd_bytes

        return seg_nrrd_bytes(image)
    from SegmentationCore.images.nifti import nifti_gz_bytes

    return nifti_gz_bytes(image)
