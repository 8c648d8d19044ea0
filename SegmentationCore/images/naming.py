"""What the names of files and folders say."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

LABEL_AFFIX = re.compile(r"([_\-. ](gt|seg|segmentation|labels?|masks?))+$|^masks?[_\-. ]")

_LABELS = re.compile(r"gt|truth|ground.?truth|segs?|segmentations?|label(s|.?map)?|masks?")
_SCANS = re.compile(r"im(g|ages?|aging)|scans?|volumes?|data|dicom|ct|mri?")


def folded(name: str) -> str:
    """The same in any letter case, and with accents as macOS or as others store them."""
    return unicodedata.normalize("NFC", name.casefold())


def case_stem(name: str) -> str:
    """The same for a scan and its labels."""
    return LABEL_AFFIX.sub("", folded(name)).removesuffix("_0000")


def folder_name(folder: Path, root: Path) -> str:
    parts = [part for part in folder.relative_to(root).parts if folded(part) != "dicom"]
    return "_".join(parts) or root.resolve().name


def says_labels(name: str) -> bool:
    return bool(_LABELS.fullmatch(name.casefold()))


def is_generic(name: str) -> bool:
    """Whether it names neither a patient nor a structure."""
    return says_labels(name) or bool(_SCANS.fullmatch(name.casefold()))


def are_structures(names: Sequence[str]) -> bool:
    """As `liver` and `spleen` are, and `mask`, or `case_1` and `case_2`, are not."""
    stems = list(map(case_stem, names))
    kinds = {re.sub(r"\d+", "", stem) for stem in stems}
    return (len(kinds) > 1 or kinds == set(stems)) and not any(map(is_generic, stems))
