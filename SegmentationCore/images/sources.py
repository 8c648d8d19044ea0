"""Turning what the user passed (paths, folders, images in memory) into named cases."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from SegmentationCore.errors import InputError, Problems
from SegmentationCore.geometry.image import Image

# Any stands for SimpleITK and nibabel images, which are too slow to import just for a type.
Single = str | os.PathLike[str] | Image | Any
Images = Single | Sequence[Single] | Mapping[str, Single]

_SUFFIX = re.compile(r"\.(nii\.gz|nii|seg\.nrrd|nrrd|nhdr|mha|mhd)$", re.IGNORECASE)
_FORMATS = "NIfTI, NRRD, MHA or DICOM"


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

    @cached_property
    def identity(self) -> str:
        """What tells two patients' `image.nii.gz` apart, or two images in memory."""
        if self.path:
            return str(self.path.resolve())
        return hashlib.sha256(np.ascontiguousarray(self.load().voxels).data).hexdigest()


def find_sources(images: Images) -> list[Source]:
    problems = Problems()
    if isinstance(images, Mapping):
        named = [(str(name), item) for name, item in images.items()]
    else:
        items = images if isinstance(images, list | tuple) else [images]
        named = [("", item) for item in items]
    sources: list[Source] = []
    for number, (name, item) in enumerate(named, start=1):
        with problems.gather():
            if isinstance(item, str | os.PathLike):
                found = _on_disk(Path(item).expanduser())
                sources += [_renamed(found, name)] if name else found
            else:
                sources.append(_in_memory(item, name or f"case_{number}"))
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


def _in_memory(item: Any, name: str) -> Source:
    origin = f"Image '{name}'"
    if isinstance(item, Image):
        return Source(name, origin, None, lambda: item)
    if type(item).__module__.startswith("SimpleITK"):
        from SegmentationCore.images.itk import from_simpleitk

        return Source(name, origin, None, partial(from_simpleitk, item, origin))
    if type(item).__name__ in ("Nifti1Image", "Nifti2Image", "Nifti1Pair", "Nifti2Pair"):
        from SegmentationCore.images.nifti import from_nibabel

        return Source(name, origin, None, partial(from_nibabel, item, origin))
    raise InputError(
        f"{origin} is a {type(item).__name__}, which has no geometry that SegAdapt reads: "
        "wrap it as SegmentationCore.Image(voxels, affine)."
    )


def _on_disk(path: Path) -> list[Source]:
    if not path.exists():
        raise InputError(f"{path} does not exist: check the path.")
    try:
        found = _in_folder(path) if path.is_dir() else [_single_file(path)]
    except OSError as error:
        raise InputError(f"{error.filename} cannot be opened: check its permissions.") from error
    if not found:
        raise InputError(
            f"{path} holds no {_FORMATS} images: give the folder that they are directly in."
        )
    return found


def _single_file(path: Path) -> Source:
    if _SUFFIX.search(path.name):
        return Source(_SUFFIX.sub("", path.name), str(path), path, partial(_read_file, path))
    if _is_dicom(path):
        return Source(path.stem, str(path), path, partial(_read_series, [path], path))
    raise InputError(f"{path} is not {_FORMATS}: convert it to one of those.")


def _in_folder(root: Path) -> list[Source]:
    """Image files directly in the folder, and DICOM series at any depth."""
    sources = []
    for folder, subfolders, names in os.walk(root, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        here = Path(folder)
        files = [here / name for name in sorted(names) if not name.startswith(".")]
        if here == root:
            sources += [_single_file(file) for file in files if _SUFFIX.search(file.name)]
        if series := [file for file in files if file.name != "DICOMDIR" and _is_dicom(file)]:
            name = "_".join(here.relative_to(root).parts) or root.resolve().name
            sources.append(Source(name, str(here), here, partial(_read_series, series, here)))
    return sources


def _is_dicom(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        # A damaged `.dcm` counts too, or an end slice could go missing unnoticed.
        return stream.read(132)[128:] == b"DICM" or file.suffix.lower() == ".dcm"


def _read_file(path: Path) -> Image:
    if path.suffix.lower() in (".nii", ".gz"):
        from SegmentationCore.images.nifti import read_nifti

        return read_nifti(path)
    from SegmentationCore.images.itk import read_itk

    return read_itk(path, "MetaImageIO" if path.suffix.lower().startswith(".m") else "NrrdImageIO")


def _read_series(files: Sequence[Path], origin: Path) -> Image:
    from SegmentationCore.images.dicom import read_series

    return read_series(files, origin)
