"""Label maps as the bytes of a file."""

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Image

FORMATS = {"nifti": ".nii.gz", "seg.nrrd": ".seg.nrrd"}


def suffix_of(file_format: str) -> str:
    if file_format not in FORMATS:
        raise InputError(f"There is no format '{file_format}': choose {' or '.join(FORMATS)}.")
    return FORMATS[file_format]


def image_bytes(image: Image, file_format: str = "nifti") -> bytes:
    if file_format == "seg.nrrd":
        from SegmentationCore.images.itk import seg_nrrd_bytes

        return seg_nrrd_bytes(image)
    from SegmentationCore.images.nifti import nifti_gz_bytes

    return nifti_gz_bytes(image)
