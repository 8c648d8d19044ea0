"""The cases in a folder, however it is laid out."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Image
from SegmentationCore.images import hmc_qu
from SegmentationCore.images.data_sets import DataSet, cases_folder
from SegmentationCore.images.formats import format_names, image_stem, is_dicom, read_dicom
from SegmentationCore.images.naming import case_stem, folded, folder_name
from SegmentationCore.images.roles import cases_in_role
from SegmentationCore.images.source import Role, Source
from SegmentationCore.outputs import results_in
from SegmentationCore.settings import Modality

_ONLY_ECHO = "{} holds pictures or videos, not volumes: for echo, give an echo model and modality."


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
        raise _closed(error.filename) from error
    if not (found or search.echo) and any(map(_is_only_for_echo, _files_below(path, []))):
        raise InputError(_ONLY_ECHO.format(path))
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
    if _is_only_for_echo(path):
        raise InputError(_ONLY_ECHO.format(path))
    raise InputError(f"{path} is not {format_names(echo=echo)}: convert it to one of those.")


def _is_only_for_echo(file: Path) -> bool:
    return bool(image_stem(file.name, echo=True)) and not image_stem(file.name, echo=False)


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
    images, dicom, closed = [], [], list[Path]()
    for file in _files_below(root, closed):
        if stem := image_stem(file.name, echo=search.echo):
            images.append(Source.of_file(stem, file))
        elif is_dicom(file):
            dicom.append(file)
    own = [image for image in images if image.path and image.path.parent == root]
    found = [] if own else [Source.refused(folder_name(f, root), f, _closed(f)) for f in closed]
    images, series = own or images, {file.parent for file in dicom}
    if search.role != "scans" and images:
        dicom = []
    if search.echo:
        found += [_single_file(file, True, file.relative_to(root).parts[:-1]) for file in dicom]
        # Labels lie beside loops by their names alone.
        images = [i for i in images if search.role != "scans" or not _labels_one_of(i, found)]
    elif dicom:
        from SegmentationCore.images.dicom_studies import one_case_for_each_study

        studies = one_case_for_each_study(dicom, root, search.modality, search.series)
        # What lies with a patient's series was most often made from it.
        folders = {
            folder for study in studies for file in study.files[:1] for folder in file.parents
        }
        images = [
            i for i in images if i.path and (i.path.parent == root or i.path.parent not in folders)
        ]
        found += studies
    return cases_in_role(images, root, search.role, series=series, echo=search.echo) + found


def _labels_one_of(image: Source, scans: Sequence[Source]) -> bool:
    stem = case_stem(image.name)
    return stem != folded(image.name) and any(stem == folded(scan.name) for scan in scans)


def _closed(path: object) -> InputError:
    return InputError(f"{path} cannot be opened: check its permissions.")


def _files_below(root: Path, closed: list[Path]) -> Iterator[Path]:
    """Without SegAdapt's own results in subfolders. Folders that cannot be read go to `closed`."""

    def note(error: OSError) -> None:
        if error.filename == str(root):
            raise error
        closed.append(Path(error.filename))

    for folder, subfolders, names in os.walk(root, onerror=note, followlinks=True):
        here = Path(folder)
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith((".", "__MACOSX", "lost+found", "$RECYCLE", "System Volume"))
            # A link to a folder above would lead round for ever.
            if not here.resolve().is_relative_to((here / name).resolve())
        )
        results = set() if here == root else results_in(here)
        yield from (here / n for n in sorted(names) if not (n.startswith(".") or n in results))
