"""Standard codes for structures, as entries of the DICOM master list that comes with Slicer."""

from SegmentationCore.images.terminology import term_for

_LIST = "Segmentation category and type - DICOM master list"
_NO_REGION = "Anatomic codes - DICOM master list~^^~^^"


def terminology(name: str) -> str:
    fields = (f"SCT^{code.value}^{code.meaning}" if code else "^^" for code in term_for(name))
    return "~".join([_LIST, *fields, _NO_REGION])
