"""Turning what the user passed (paths, folders, images in memory) into named cases."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from SegmentationCore.errors import InputError, Problems
from SegmentationCore.geometry.image import Image, without_geometry
from SegmentationCore.images import hmc_qu
from SegmentationCore.images.data_sets import DataSet, cases_folder
from SegmentationCore.images.formats import (
    PICTURES,
    format_names,
    image_stem,
    is_dicom,
    read_dicom,
    read_file,
)
from SegmentationCore.settings import Modality

# Any stands for SimpleITK and nibabel images, which are too slow to import just for a type.
Single = str | os.PathLike[str] | Image | Any
Images = Single | Sequence[Single] | Mapping[str, Single]

Role = Literal["scans", "labels"]

LABEL_AFFIX = re.compile(r"([_\-. ](gt|seg|segmentation|labels?|masks?))+$|^masks?[_\-. ]")


@dataclass(frozen=True)
class Source:
    """An image that has been found but not read.

    Attributes:
        name: The case's name, usable as a file name.
        origin: How messages refer to it.
        path: Its file or DICOM folder, or None for an image in memory.
    """

    name: str
    origin: str
    path: Path | None
    load: Callable[[], Image]

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower() if self.path else ""

    @property
    def is_picture(self) -> bool:
        return self.suffix in PICTURES

    @cached_property
    def identity(self) -> str:
        """What tells two patients' `image.nii.gz` apart, or two images in memory."""
        if self.path:
            return str(self.path.resolve())
        return self.load().digest()


def find_sources(
    images: Images, *, role: Role = "scans", modality: Modality | None = None
) -> list[Source]:
    """Without a modality, volumes of any."""
    problems, echo = Problems(), modality == "echo"
    if isinstance(images, Mapping):
        named = [(str(name), item) for name, item in images.items()]
    else:
        items = images if isinstance(images, list | tuple) else [images]
        named = [("", item) for item in items]
    sources: list[Source] = []
    for number, (name, item) in enumerate(named, start=1):
        with problems.gather():
            if isinstance(item, Source):
                sources.append(item)
            elif isinstance(item, str | os.PathLike):
                found = _on_disk(Path(item).expanduser(), role, modality)
                sources += [_renamed(found, name)] if name else found
            else:
                sources.append(_in_memory(item, name or f"case_{number}", echo))
    if not named:
        problems.add("No images were given: pass at least one.")
    _check_names(sources, problems)
    problems.refuse_if_any()
    return sources


def _check_names(sources: Sequence[Source], problems: Problems) -> None:
    counts = Counter(source.name.casefold() for source in sources)
    for source in sources:
        if counts[source.name.casefold()] > 1:
            problems.add(
                f"{source.origin} shares the case name '{source.name}': rename one of them."
            )
        if re.search(r"[/\\\0]|^[A-Za-z]:", source.name):
            problems.add(f"The case name '{source.name}' is a path: use a plain name.")


def _renamed(found: Sequence[Source], name: str) -> Source:
    if len(found) > 1:
        raise InputError(f"The path given for case '{name}' holds {len(found)} images: give one.")
    return Source(name, found[0].origin, found[0].path, found[0].load)


def _in_memory(item: Any, name: str, echo: bool) -> Source:
    origin = f"Image '{name}'"
    if isinstance(item, Image):
        return Source(name, origin, None, lambda: item)
    if echo and isinstance(item, np.ndarray):
        return Source(name, origin, None, partial(without_geometry, item))
    if type(item).__module__.startswith("SimpleITK"):
        from SegmentationCore.images.itk import from_simpleitk

        return Source(name, origin, None, partial(from_simpleitk, item, origin))
    if type(item).__name__ in ("Nifti1Image", "Nifti2Image", "Nifti1Pair", "Nifti2Pair"):
        from SegmentationCore.images.nifti import from_nibabel

        return Source(name, origin, None, partial(from_nibabel, item))
    raise InputError(
        f"{origin} is a {type(item).__name__}, which has no geometry that SegAdapt reads: "
        "wrap it as SegmentationCore.Image(voxels, affine)."
    )


def _on_disk(path: Path, role: Role, modality: Modality | None) -> list[Source]:
    echo = modality == "echo"
    if not path.exists():
        raise InputError(f"{path} does not exist: check the path.")
    try:
        if echo and (path / hmc_qu.SHEET).is_file():
            found = [_heartbeat(beat, role) for beat in hmc_qu.labelled_heartbeats(path)]
        elif path.is_dir():
            folder = cases_folder(path, labels=role == "labels")
            found = _as_described(_in_folder(folder, role, echo), folder, role, modality)
        else:
            found = _as_described([_single_file(path, echo)], path.absolute().parent, role, None)
    except OSError as error:
        raise InputError(f"{error.filename} cannot be opened: check its permissions.") from error
    if not found:
        raise InputError(
            f"{path} holds no {format_names(echo=echo)} images: "
            "give the folder that they are directly in."
        )
    return found


def _heartbeat(beat: hmc_qu.Heartbeat, role: Role) -> Source:
    if role == "labels":
        return Source(beat.name, str(beat.masks), beat.masks, partial(read_file, beat.masks))
    return Source(beat.name, str(beat.video), beat.video, beat.frames)


def _as_described(
    found: list[Source], folder: Path, role: Role, modality: Modality | None
) -> list[Source]:
    data_set = DataSet.around(folder)
    if data_set is None:
        return found

    def named(source: Source) -> Image:
        return replace(source.load(), names=data_set.names or None)

    return [
        replace(
            source,
            name=data_set.case_name(source.name),
            load=partial(named, source) if role == "labels" else source.load,
        )
        for source in found
        if data_set.is_of(source.name, modality)
    ]


def _single_file(path: Path, echo: bool, folders: Sequence[str] = ()) -> Source:
    if name := image_stem(path.name, echo=echo):
        return Source(name, str(path), path, partial(read_file, path))
    if is_dicom(path):
        name = "_".join([*folders, re.sub(r"\.dcm$", "", path.name, flags=re.IGNORECASE)])
        return Source(name, str(path), path, partial(read_dicom, [path], path, echo=echo))
    raise InputError(f"{path} is not {format_names(echo=echo)}: convert it to one of those.")


def _in_folder(root: Path, role: Role, echo: bool) -> list[Source]:
    """Image files directly in the folder or in its patients' folders, and DICOM at any depth."""
    sources, has_own_images = [], False
    for folder, subfolders, names in os.walk(root, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        here = Path(folder)
        files = [here / name for name in sorted(names) if not name.startswith(".")]
        if here == root or (here.parent == root and not has_own_images):
            # As in CAMUS, whose `patient0001` holds `patient0001_4CH_ED`.
            own = [file for file in files if here == root or file.name.startswith(f"{here.name}_")]
            images = [_single_file(f, echo) for f in own if image_stem(f.name, echo=echo)]
            sources += _in_role(images, role)
            has_own_images |= here == root and bool(images)
        series, below = [file for file in files if is_dicom(file)], here.relative_to(root).parts
        if echo:
            sources += [_single_file(file, echo, below) for file in series]
        elif series:
            load = partial(read_dicom, series, here, echo=False)
            sources.append(Source("_".join(below) or root.resolve().name, str(here), here, load))
    return sources


def _in_role(files: list[Source], role: Role) -> list[Source]:
    """Sort out a folder in which labels lie beside their scans, as `a` and `a_gt` do in CAMUS."""
    names = {file.name.casefold() for file in files}
    scan_of = {name: LABEL_AFFIX.sub("", name) for name in names}
    labels = {name for name, scan in scan_of.items() if scan != name and scan in names}
    if not labels:
        return files
    return [file for file in files if (file.name.casefold() in labels) == (role == "labels")]
