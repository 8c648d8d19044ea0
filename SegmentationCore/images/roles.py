"""Which of the image files in a tree are scans and which labels, and whose they are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from SegmentationCore.images.naming import (
    LABEL_AFFIX,
    are_structures,
    case_stem,
    folded,
    is_generic,
    says_labels,
)
from SegmentationCore.images.source import Role, Source
from SegmentationCore.images.structure_files import from_structure_files


@dataclass
class _Folder:
    """The files of one patient's folder, or of the root. `marked` ones are named as labels are."""

    case: str
    has_series: bool
    plain: list[Source] = field(default_factory=list)
    marked: list[Source] = field(default_factory=list)
    surely_marked: bool = False

    @property
    def has_both(self) -> bool:
        """In the root, `a` and `b_gt` may well be two cases' labels. `a` and `a_gt` are not."""
        if not (self.marked and (self.plain or self.has_series)):
            return False
        return bool(self.case or self.surely_marked or _stems(self.plain) & _stems(self.marked))


def cases_in_role(
    images: Sequence[Source], root: Path, role: Role, *, series: Collection[Path], echo: bool
) -> list[Source]:
    """`series` has the folders that hold DICOM scans."""
    with_series = {_case(folder.relative_to(root).parts) for folder in series}
    folders: dict[str, _Folder] = {}
    for image in images:
        assert image.path
        parts = image.path.relative_to(root).parts[:-1]
        folder = folders.setdefault(case := _case(parts), _Folder(case, case in with_series))
        is_sure = any(map(says_labels, (*parts, image.name)))
        folder.surely_marked |= is_sure
        is_marked = is_sure or LABEL_AFFIX.search(folded(image.name))
        (folder.marked if is_marked else folder.plain).append(image)

    is_shared, found = any(folder.has_both for folder in folders.values()), []
    for folder in folders.values():
        files = sorted(folder.plain + folder.marked, key=lambda image: image.origin)
        if is_shared:
            files = folder.marked if role == "labels" else folder.plain
        scans = folder.plain if is_shared and role == "labels" else []
        if files:
            found += _named(folder.case, files, scans, may_merge=role != "scans" and not echo)
    return found


def _named(case: str, files: list[Source], scans: list[Source], *, may_merge: bool) -> list[Source]:
    """After their folders, unless their own names say whose they are. `scans` are beside them."""
    are_paired = bool(_stems(files) & _stems(scans))
    if not case:
        return files
    if len(files) == len(scans) == 1 and not are_paired and _names_its_case(scans[0], case):
        return [replace(files[0], name=scans[0].name)]
    if all(_names_its_case(file, case) for file in files):
        return files
    if may_merge and not are_paired and are_structures([file.name for file in files]):
        return [from_structure_files(case, files)]
    is_alone = len(files) == 1 and len(scans) < 2
    return [replace(file, name=case if is_alone else f"{case}_{file.name}") for file in files]


def _case(folders: Sequence[str]) -> str:
    return "_".join(name for name in folders if not is_generic(name))


def _names_its_case(file: Source, case: str) -> bool:
    return file.name == case or file.name.startswith(f"{case}_")


def _stems(files: Sequence[Source]) -> set[str]:
    return {case_stem(file.name) for file in files}
