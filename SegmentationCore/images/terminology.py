"""SNOMED CT codes for the structures whose names say what they are."""

from typing import NamedTuple

from SegmentationCore.images.structures import name_key


class Code(NamedTuple):
    value: int
    meaning: str


class Term(NamedTuple):
    category: Code
    kind: Code
    side: Code | None = None


_ANATOMY, _TISSUE = Code(123037004, "Anatomical Structure"), Code(85756007, "Tissue")
_SIDES = {"left": Code(7771000, "Left"), "right": Code(24028007, "Right")}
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
_CODES = _PAIRED | _SINGLE
_TERMS = {
    name_key(f"{word} {name}"): Term(_ANATOMY, Code(_CODES[meaning], meaning), _SIDES.get(word))
    for name, meaning in ({meaning: meaning for meaning in _CODES} | _OTHER_NAMES).items()
    for word in ["", *(_SIDES if meaning in _PAIRED else ())]
}


def term_for(name: str) -> Term:
    """A name that says no certain anatomy is plain tissue."""
    return _TERMS.get(name_key(name), Term(_TISSUE, _TISSUE))
