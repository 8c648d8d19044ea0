"""Standard codes for structures, from the DICOM master list that comes with Slicer."""

from SegmentationCore.images.structures import name_key

_LIST = "Segmentation category and type - DICOM master list"
_NO_REGION = "Anatomic codes - DICOM master list~^^~^^"
_ANATOMY, _TISSUE = "SCT^123037004^Anatomical Structure", "SCT^85756007^Tissue"
_SIDES = {"left": "SCT^7771000^Left", "right": "SCT^24028007^Right"}
_PAIRED = {"Kidney": 64033007, "Adrenal gland": 23451007, "Atrium": 59652004}
_SINGLE = {
    "Liver": 10200004,
    "Spleen": 78961009,
    "Gallbladder": 28231008,
    "Esophagus": 32849002,
    "Stomach": 69695003,
    "Duodenum": 38848004,
    "Pancreas": 15776009,
    "Bladder": 89837001,
    "Aorta": 15825003,
    "Inferior vena cava": 64131007,
    "Portal vein": 32764006,
    "Left ventricle": 87878005,
}
_OTHER_NAMES = {"Oesophagus": "Esophagus", "Adrenal": "Adrenal gland"}


def terminology(name: str) -> str:
    """A segment's terminology entry. A name that says no certain anatomy is plain tissue."""
    fields = _ENTRIES.get(name_key(name), (_TISSUE, _TISSUE, "^^"))
    return "~".join([_LIST, *fields, _NO_REGION])


def _entries() -> dict[str, tuple[str, str, str]]:
    entries, codes = {}, _PAIRED | _SINGLE
    for name, meaning in ({meaning: meaning for meaning in codes} | _OTHER_NAMES).items():
        for side, modifier in ({"": "^^"} | (_SIDES if meaning in _PAIRED else {})).items():
            entries[name_key(f"{side} {name}")] = (
                _ANATOMY,
                f"SCT^{codes[meaning]}^{meaning}",
                modifier,
            )
    return entries


_ENTRIES = _entries()
