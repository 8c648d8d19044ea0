"""An image that has been found but not read."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from SegmentationCore.errors import InputError, as_refusal
from SegmentationCore.geometry.image import Image
from SegmentationCore.images.formats import PICTURES, read_file

Role = Literal["scans", "labels", "predictions"]


@dataclass(frozen=True)
class Source:
    """
    Attributes:
        name: The case's name, usable as a file name.
        origin: How messages refer to it.
        path: Its file or folder, or None for an image in memory.
        files: All that it is read from, where that is not just `path`.
        series: For a DICOM study, which of its series this is.
    """

    name: str
    origin: str
    path: Path | None
    load: Callable[[], Image]
    files: tuple[Path, ...] = ()
    series: str = ""

    @classmethod
    def of_file(cls, name: str, path: Path) -> "Source":
        return cls(name, str(path), path, partial(read_file, path))

    @classmethod
    def refused(cls, name: str, path: Path, error: InputError) -> "Source":
        """One that is listed, and fails when it is read."""

        def load() -> Image:
            raise error

        return cls(name, str(path), path, load)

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

    @cached_property
    def fingerprint(self) -> str:
        """Changes with its contents, and not with where they are kept."""
        if self.path is None:
            return self.load().fingerprint()
        if self.suffix in (".mhd", ".nhdr"):
            start = f"{self.path.stem}."
            return digest_of(
                sorted(f for f in self.path.parent.iterdir() if f.name.startswith(start))
            )
        return digest_of(self.files or [self.path])

    def read(self) -> Image:
        with as_refusal(self.origin):
            return self.load()


def digest_of(files: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for file in files:
        try:
            with file.open("rb") as stream:
                whole.update(hashlib.file_digest(stream, "sha256").digest())
        except OSError as error:
            raise InputError(
                f"{file} cannot be opened: check the path and its permissions."
            ) from error
    return whole.hexdigest()
