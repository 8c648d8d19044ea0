"""All that a stopped run needs to go on, in one safetensors file."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import msgspec
import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from SegmentationCore.outputs import write_whole

Facts = TypeVar("Facts")
# Tensors in named groups, and whatever else msgspec can encode.
State = tuple[Mapping[str, Mapping[str, Tensor]], object]

_EVERY_SECONDS = 10
_SHARE_OF_TIME = 0.01


class Checkpoint:
    """Each part of a run joins under a name, and gets back what it last saved.

    Without a path, nothing is saved.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path, self._due = path, 0.0
        self._parts: dict[str, Callable[[], State]] = {}
        self._tensors: dict[str, Tensor] = {}
        self._facts: dict[str, str] = {}
        if path and path.is_file():
            try:
                # Not mapped, because Windows cannot replace a mapped file.
                self._tensors = safetensors.torch.load(path.read_bytes())
                with safetensors.safe_open(path, framework="pt") as file:
                    self._facts = file.metadata()
            except SafetensorError:
                self._tensors = {}

    def facts(self, part: str, kind: type[Facts]) -> Facts | None:
        return msgspec.json.decode(self._facts[part], type=kind) if part in self._facts else None

    def tensors(self, part: str, group: str) -> dict[str, Tensor]:
        prefix = f"{part}/{group}/"
        return {k.removeprefix(prefix): v for k, v in self._tensors.items() if k.startswith(prefix)}

    def join(self, part: str, state: Callable[[], State]) -> None:
        self._parts[part] = state

    def save_if_due(self) -> None:
        started = time.monotonic()
        if self._path is None or started < self._due:
            return
        tensors, facts = {}, {}
        for part, state in self._parts.items():
            groups, own = state()
            facts[part] = msgspec.json.encode(own).decode()
            for group, members in groups.items():
                for name, tensor in members.items():
                    tensors[f"{part}/{group}/{name}"] = tensor.to("cpu", copy=True).contiguous()
        # The step after the last finite loss may already have spoilt the weights.
        if all(tensor.isfinite().all() for tensor in tensors.values()):
            write_whole(self._path, safetensors.torch.save(tensors, facts))
            took = time.monotonic() - started
            self._due = started + max(_EVERY_SECONDS, took / _SHARE_OF_TIME)
