"""Training cases on the working grid, in a bounded amount of memory."""

import hashlib
import math
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile

import numpy as np
import torch
from torch import Tensor

from SegmentationCore.geometry.image import Array

_MEMORY_LIMIT = 1 << 30
_VOXEL_BYTES = 2
_CHUNK = 1 << 22


@dataclass
class StoredCase:
    """
    Attributes:
        known: (C,), which classes the labels annotate.
        annotated: (C,), the structures with true labels, which pseudo-labels must not replace.
        slices_of: For each structure in the labels, the slices that show it.
        gaze_offset: Where its heatmap is kept, if it has one.
    """

    shape: tuple[int, ...]
    offset: int
    known: Tensor
    annotated: Tensor
    slices_of: tuple[Array, ...] = ()
    gaze_offset: int | None = None


class CaseStore:
    """Past its limit, the store moves to a nameless file, which vanishes with the process."""

    def __init__(self, *, classes: int, memory_limit: int = _MEMORY_LIMIT) -> None:
        self.cases: list[StoredCase] = []
        self._classes = classes
        self._file = SpooledTemporaryFile(memory_limit)  # noqa: SIM115
        self._size = 0
        self._mirror: Tensor | None = None

    @property
    def where(self) -> torch.device:
        """Where `planes` are."""
        return torch.device("cpu") if self._mirror is None else self._mirror.device

    def mirror_on(self, where: torch.device, *, room: int) -> None:
        """Keep a copy on a device, if it takes no more than `room` bytes."""
        self._mirror = None
        if self._size <= room:
            self._mirror = torch.empty(self._size, dtype=torch.uint8, device=where)
            self._file.seek(0)
            for part in self._mirror.split(_CHUNK):
                read = bytearray(self._file.read(len(part)))
                part.copy_(torch.frombuffer(read, dtype=torch.uint8))

    def close(self) -> None:
        self._file.close()
        self._mirror = None

    def digest(self) -> str:
        """Of all that it holds."""
        cases = [(case.shape, case.annotated.tolist(), case.gaze_offset) for case in self.cases]
        digest = hashlib.sha256(repr(cases).encode())
        self._file.seek(0)
        while chunk := self._file.read(_CHUNK):
            digest.update(chunk)
        return digest.hexdigest()

    def add(self, volume: Tensor) -> StoredCase:
        """Store (Z, Y, X) intensities, with labels that annotate nothing."""
        indices = torch.arange(self._classes)
        case = StoredCase(tuple(volume.shape), self._size, indices == 0, annotated=indices < 0)
        self._write(case.offset, volume.half())
        self._write(self._labels_offset(case), torch.zeros(case.shape, dtype=torch.int16))
        self._size += 2 * volume.numel() * _VOXEL_BYTES
        self.cases.append(case)
        return case

    def label(self, case: StoredCase, classes: Tensor, known: Tensor) -> None:
        """Set a case's (Z, Y, X) class indices."""
        self._write(self._labels_offset(case), classes.to(torch.int16))
        shown = np.stack([np.bincount(z.ravel(), minlength=len(known)) for z in classes.numpy()])
        case.known = known
        case.slices_of = tuple(np.flatnonzero(counts) for counts in shown.T[1:] if counts.any())

    def annotate(self, case: StoredCase, classes: Tensor, structures: list[int]) -> None:
        """Give a case true labels for these class indices."""
        case.annotated[structures] = True
        self.label(case, classes, case.known | case.annotated)

    def set_gaze(self, case: StoredCase, heatmap: Tensor) -> None:
        """(Z, Y, X), of which only the proportions count."""
        if case.gaze_offset is None:
            case.gaze_offset = self._size
            self._size += heatmap.numel() * _VOXEL_BYTES
        self._write(case.gaze_offset, (heatmap / heatmap.max().clamp(min=1e-30)).half())

    def gaze(self, case: StoredCase) -> Tensor:
        if case.gaze_offset is None:
            return torch.zeros(case.shape)
        return self._read(case, case.gaze_offset, None, torch.float16).float()

    def volume(self, case: StoredCase) -> Tensor:
        return self._read(case, case.offset, None, torch.float16).float()

    def classes(self, case: StoredCase, slices: Array | None = None) -> Tensor:
        return self._read(case, self._labels_offset(case), slices, torch.int16)

    def planes(self, case: StoredCase, slices: Array) -> tuple[Tensor, Tensor]:
        """Their intensities as float16, and their classes as int16."""
        return (
            self._planes(case, case.offset, slices, torch.float16),
            self._planes(case, self._labels_offset(case), slices, torch.int16),
        )

    def _planes(self, case: StoredCase, offset: int, slices: Array, dtype: torch.dtype) -> Tensor:
        if self._mirror is None:
            return self._read(case, offset, slices, dtype)
        own = self._mirror[offset : offset + math.prod(case.shape) * _VOXEL_BYTES]
        volume = own.view(dtype).view(case.shape)
        return torch.stack([volume[z] for z in slices.tolist()])

    def _labels_offset(self, case: StoredCase) -> int:
        return case.offset + math.prod(case.shape) * _VOXEL_BYTES

    def _write(self, offset: int, values: Tensor) -> None:
        self._file.seek(offset)
        content = values.contiguous().flatten().view(torch.uint8)
        self._file.write(content.numpy().data)
        if self._mirror is not None and offset < len(self._mirror):
            self._mirror[offset : offset + len(content)] = content
        else:
            self._mirror = None

    def _read(
        self, case: StoredCase, offset: int, slices: Array | None, dtype: torch.dtype
    ) -> Tensor:
        wanted = range(case.shape[0]) if slices is None else slices
        values = torch.empty(len(wanted), *case.shape[1:], dtype=dtype)
        for z, plane in zip(wanted, values.numpy(), strict=True):
            self._file.seek(offset + int(z) * plane.nbytes)
            self._file.readinto(plane)
        return values
