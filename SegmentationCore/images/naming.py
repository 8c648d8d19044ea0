"""What the names of files and folders say."""

import re
from collections.abc import Sequence

LABEL_AFFIX = re.compile(r"([_\-. ](gt|seg|segmentation|labels?|masks?))+$|^masks?[_\-. ]")

_LABELS = re.compile(r"gt|truth|ground.?truth|segs?|segmentations?|label(s|.?map)?|masks?")
_SCANS = re.compile(r"im(g|ages?|aging)|scans?|volumes?|data|ct|mri?")


def says_labels(name: str) -> bool:
    return bool(_LABELS.fullmatch(name.casefold()))


def is_generic(name: str) -> bool:
    """Whether it names neither a patient nor a structure."""
    return says_labels(name) or bool(_SCANS.fullmatch(name.casefold()))


def are_structures(names: Sequence[str]) -> bool:
    """As `liver` and `spleen` are, and `mask`, or `case_1` and `case_2`, are not."""
    kinds = {re.sub(r"\d+", "", name) for name in names}
    return (len(kinds) > 1 or kinds == set(names)) and not any(map(is_generic, names))
