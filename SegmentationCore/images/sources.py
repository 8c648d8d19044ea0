"""Turning what the user passed (paths, folders, images in memory) into named cases."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from SegmentationCore.errors import InputError, Problems
from SegmentationCore.geometry.image import Image, without_geometry
from SegmentationCore.images.folders import Search, on_disk
from SegmentationCore.images.naming import folded, is_generic
from SegmentationCore.images.source import Role, Source
from SegmentationCore.settings import Modality

# Any stands for SimpleITK and nibabel images, which are too slow to import just for a type.
Single = str | os.PathLike[str] | Image | Any
Images = Single | Sequence[Single] | Mapping[str, Single]


def find_sources(
    images: Images,
    *,
    role: Role = "scans",
    modality: Modality | None = None,
    series: str | None = None,
) -> list[Source]:
    """Without a modality, volumes of any. `series` overrides the choice in a DICOM study."""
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
                found = on_disk(Path(item).expanduser(), Search(role, modality, series))
                sources += [_renamed(found, name)] if name else found
            else:
                sources.append(_in_memory(item, name or f"case_{number}", echo))
    if not named:
        problems.add("No images were given: pass at least one.")
    if not isinstance(images, Mapping):
        sources = _told_apart(sources)
    _check_names(sources, problems)
    problems.refuse_if_any()
    return sources


def _told_apart(sources: Sequence[Source]) -> list[Source]:
    """Files of one name in several folders are named after those."""
    counts = Counter(folded(source.name) for source in sources)

    def named(source: Source) -> Source:
        if source.path is None or counts[folded(source.name)] == 1:
            return source
        folder = source.path.absolute().parent.name
        return replace(
            source, name=folder if is_generic(source.name) else f"{folder}_{source.name}"
        )

    return list(map(named, sources))


def _check_names(sources: Sequence[Source], problems: Problems) -> None:
    counts = Counter(folded(source.name) for source in sources)
    for source in sources:
        if counts[folded(source.name)] > 1:
            problems.add(
                f"{source.origin} shares the case name '{source.name}': rename one of them."
            )
        if re.search(r"[/\\\0]|^[A-Za-z]:", source.name):
            problems.add(f"The case name '{source.name}' is a path: use a plain name.")


def _renamed(found: Sequence[Source], name: str) -> Source:
    if len(found) > 1:
        raise InputError(f"The path given for case '{name}' holds {len(found)} images: give one.")
    return replace(found[0], name=name)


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
