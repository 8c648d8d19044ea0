"""Label maps as the bytes of a file."""

import importlib.util

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Image
from SegmentationCore.images.source import Source

SUFFIXES = {"nifti": ".nii.gz", "seg.nrrd": ".seg.nrrd", "png": ".png", "dicom-seg": ".dcm"}
_CHOICES = ("auto", "nifti", "seg.nrrd", "dicom-seg")


def format_for(source: Source, wanted: str) -> str:
    if wanted not in _CHOICES:
        raise InputError(f"There is no format '{wanted}': choose {' or '.join(_CHOICES)}.")
    if wanted == "dicom-seg" and not importlib.util.find_spec("highdicom"):
        raise InputError("DICOM SEG needs highdicom: run `pip install highdicom`.")
    if wanted == "dicom-seg" and not source.series and not (source.path and source.path.is_dir()):
        raise InputError(
            f"{source.origin} is no CT or MR DICOM series, so a DICOM SEG has nothing to "
            "reference: choose another --format."
        )
    return wanted if wanted != "auto" else "png" if source.is_picture else "nifti"


def labels_bytes(labels: Image, source: Source, wanted: str) -> bytes:
    file_format = format_for(source, wanted)
    if file_format == "dicom-seg":
        from SegmentationCore.images.dicom_seg import dicom_seg_bytes

        return dicom_seg_bytes(labels, source)
    if file_format == "nifti" and source.series:
        from SegmentationCore.images.dicom import is_tilted
        from SegmentationCore.images.nifti import nifti_gz_bytes

        # ITK would take the qform, which cannot hold a tilt. Without one, it refuses the file.
        return nifti_gz_bytes(labels, with_qform=not is_tilted(labels.affine))
    return image_bytes(labels, file_format)


def image_bytes(image: Image, file_format: str = "nifti") -> bytes:
    if file_format == "png":
        from SegmentationCore.images.pictures import png_bytes

        return png_bytes(image)
    if file_format == "seg.nrrd":
        from SegmentationCore.images.itk import seg_nrrd_bytes

        return seg_nrrd_bytes(image)
    from SegmentationCore.images.nifti import nifti_gz_bytes

    return nifti_gz_bytes(image)
