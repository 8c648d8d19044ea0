"""Matching label files to scans by name."""

import re
from collections import defaultdict
from collections.abc import Sequence

from SegmentationCore.errors import Problems
from SegmentationCore.images.sources import LABEL_AFFIX, Source


def pair(
    images: Sequence[Source], labels: Sequence[Source], problems: Problems, *, noun: str
) -> dict[str, Source]:
    """The labels of each image that has some, by the image's name. Every label needs an image."""
    if len(images) == len(labels) == 1:
        # `image` and `mask` are a pair, but `case_1` and `case_2` are two patients.
        numbers = [re.findall(r"\d+", _stem(source)) for source in (*images, *labels)]
        if numbers[0] == numbers[1] or not all(numbers) or None in (images[0].path, labels[0].path):
            return {images[0].name: labels[0]}
    exact = {image.name.casefold(): [image] for image in images}
    by_stem = defaultdict(list)
    for image in images:
        by_stem[_stem(image)].append(image)

    paired: dict[str, Source] = {}
    for label in labels:
        name = label.name.casefold()
        matches = exact.get(name) or exact.get(LABEL_AFFIX.sub("", name)) or by_stem[_stem(label)]
        if len(matches) != 1:
            count = "more than one" if matches else "no"
            problems.add(f"{label.origin} matches {count} {noun}: give the two the same name.")
        elif earlier := paired.get(matches[0].name):
            problems.add(f"{label.origin} and {earlier.origin} label the same {noun}: remove one.")
        else:
            paired[matches[0].name] = label
    return paired


def _stem(source: Source) -> str:
    return LABEL_AFFIX.sub("", source.name.casefold()).removesuffix("_0000")
