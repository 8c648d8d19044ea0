"""The cases in a folder, however it is laid out."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Image
from SegmentationCore.images import hmc_qu
from SegmentationCore.images.data_sets import DataSet, cases_folder
from SegmentationCore.images.formats import format_names, image_stem, is_dicom, read_dicom
from SegmentationCore.images.naming import LABEL_AFFIX, are_structures, is_generic, says_labels
from SegmentationCore.images.source import Role, Source
from SegmentationCore.images.structure_files import from_structure_files
from SegmentationCore.outputs import holds_results
from SegmentationCore.settings import Modality


@dataclass(frozen=True)
class Search:
    """Without a modality, for volumes of any. `series` overrides the choice in a DICOM study."""

    role: Role
    modality: Modality | None
    series: str | None = None

    @property
    def echo(self) -> bool:
        return self.modality == "echo"


def on_disk(path: Path, search: Search) -> list[Source]:
    try:
        if not path.exists():
            raise InputError(f"{path} does not exist: check the path.")
        if not path.is_dir():
            file = _single_file(path, search.echo)
            return _as_described([file], path.absolute().parent, replace(search, modality=None))
        if search.echo and (path / hmc_qu.SHEET).is_file():
            found = hmc_qu.labelled_heartbeats(path, search.role)
        else:
            folder = cases_folder(path, labels=search.role == "labels")
            found = _as_described(_in_folder(folder, search), folder, search)
    except OSError as error:
        raise InputError(f"{error.filename} cannot be opened: check its permissions.") from error
    if not found:
        raise InputError(
            f"{path} holds no {format_names(echo=search.echo)} images of that kind: "
            "give the folder that they are in."
        )
    return found


def _single_file(path: Path, echo: bool, folders: Sequence[str] = ()) -> Source:
    if name := image_stem(path.name, echo=echo):
        return Source.of_file(name, path)
    if is_dicom(path):
        name = "_".join([*folders, re.sub(r"\.dcm$", "", path.name, flags=re.IGNORECASE)])
        return Source(name, str(path), path, partial(read_dicom, [path], path, echo=echo))
    raise InputError(f"{path} is not {format_names(echo=echo)}: convert it to one of those.")


def _as_described(found: list[Source], folder: Path, search: Search) -> list[Source]:
    data_set = DataSet.around(folder)
    if data_set is None:
        return found

    def named(source: Source) -> Image:
        return replace(source.load(), names=data_set.names or None)

    return [
        replace(
            source,
            name=data_set.case_name(source.name),
            load=partial(named, source) if search.role == "labels" else source.load,
        )
        for source in found
        if data_set.is_of(source.name, search.modality)
    ]


def _in_folder(root: Path, search: Search) -> list[Source]:
    """DICOM at any depth. Image files directly in the folder or, if there are none, below it."""
    images, dicom = [], []
    for file in _files_below(root):
        if stem := image_stem(file.name, echo=search.echo):
            images.append(Source.of_file(stem, file))
        elif is_dicom(file):
            dicom.append(file)
    own = [image for image in images if _folders(image, root) == ()]
    if search.role == "scans":
        # What lies in a patient's folder of DICOM was most often made from that.
        with_dicom = {file.relative_to(root).parts[:-1][:1] for file in dicom}
        images = [image for image in images if _folders(image, root)[:1] not in with_dicom]
    found = _in_role(own, root, search.role) if own else _nested(images, root, search)
    if search.echo:
        found += [_single_file(file, True, file.relative_to(root).parts[:-1]) for file in dicom]
    elif dicom and not (found and search.role == "labels"):
        from SegmentationCore.images.dicom_studies import one_case_for_each_study

        found += one_case_for_each_study(dicom, root, search.modality, search.series)
    return found


def _files_below(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        if error.filename == str(root):
            raise error

    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        here = Path(folder)
        visible = (
            name
            for name in subfolders
            if not (name.startswith((".", "__MACOSX")) or holds_results(here / name))
        )
        # A link to a folder above would lead round for ever.
        subfolders[:] = sorted(
            n for n in visible if not here.resolve().is_relative_to((here / n).resolve())
        )
        yield from (here / name for name in sorted(names) if not name.startswith("."))


def _folders(image: Source, root: Path) -> tuple[str, ...]:
    assert image.path
    return image.path.relative_to(root).parts[:-1]


def _in_role(files: list[Source], root: Path, role: Role) -> list[Source]:
    """Sort out labels among their scans, as `a_gt` beside `a`, or `mask` beside `image`."""
    names = {(_folders(file, root), file.name.casefold()) for file in files}

    def is_labels(file: Source) -> bool:
        folders, scan = _folders(file, root), LABEL_AFFIX.sub("", file.name.casefold())
        is_beside = scan != file.name.casefold() and (folders, scan) in names
        return is_beside or any(map(says_labels, (*folders, file.name)))

    if len(set(map(is_labels, files))) < 2:
        return files
    return [file for file in files if is_labels(file) == (role == "labels")]


def _nested(images: list[Source], root: Path, search: Search) -> list[Source]:
    """Cases are named after their folders, unless their own names say whose they are."""
    by_case = defaultdict(list)
    for image in _in_role(images, root, search.role):
        by_case["_".join(f for f in _folders(image, root) if not is_generic(f))].append(image)
    found = []
    for case, files in by_case.items():
        own_names = [file.name for file in files]
        if not case or all(name.startswith(f"{case}_") or name == case for name in own_names):
            found += files
        elif search.role == "labels" and not search.echo and are_structures(own_names):
            found.append(from_structure_files(case, files))
        else:
            found += [
                replace(file, name=f"{case}_{file.name}" if len(files) > 1 else case)
                for file in files
            ]
    return found
