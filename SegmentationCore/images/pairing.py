"""Matching label files to scans by name."""

import re
from collections import defaultdict
from collections.abc import Sequence

from SegmentationCore.errors import Problems
from SegmentationCore.images.naming import LABEL_AFFIX, are_structures, case_stem, folded
from SegmentationCore.images.source import Source
from SegmentationCore.images.structure_files import from_structure_files


def pair(
    images: Sequence[Source], labels: Sequence[Source], problems: Problems, *, noun: str
) -> dict[str, Source]:
    """The labels of each image that has some, by the image's name. Every label needs an image."""
    if len(images) == len(labels) == 1:
        # `image` and `mask` are a pair, but `case_1` and `case_2` are two patients.
        numbers = [re.findall(r"\d+", _stem(source)) for source in (*images, *labels)]
        if numbers[0] == numbers[1] or not all(numbers) or None in (images[0].path, labels[0].path):
            return {images[0].name: labels[0]}
    if len(images) == 1 and _are_structure_files(labels, images[0]):
        return {images[0].name: from_structure_files(images[0].name, labels)}
    exact = {folded(image.name): [image] for image in images}
    by_stem = defaultdict(list)
    for image in images:
        by_stem[_stem(image)].append(image)

    paired: dict[str, Source] = {}
    for label in labels:
        name = folded(label.name)
        matches = exact.get(name) or exact.get(LABEL_AFFIX.sub("", name)) or by_stem[_stem(label)]
        if len(matches) != 1:
            count = "more than one" if matches else "no"
            problems.add(f"{label.origin} matches {count} {noun}: give the two the same name.")
        elif earlier := paired.get(matches[0].name):
            problems.add(f"{label.origin} and {earlier.origin} label the same {noun}: remove one.")
        else:
            paired[matches[0].name] = label
    return paired


def _are_structure_files(labels: Sequence[Source], image: Source) -> bool:
    folders = {label.path and label.path.parent for label in labels}
    stems = list(map(_stem, labels))
    are_together = len(labels) > 1 and len(folders) == 1 and None not in folders
    return are_together and _stem(image) not in stems and are_structures(stems)


def _stem(source: Source) -> str:
    return case_stem(source.name)
