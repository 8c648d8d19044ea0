"""Finding the checkpoint of an earlier try at the same run."""

import glob
import hashlib
import time
from pathlib import Path

import msgspec

from SegmentationCore.events import Losses, Notice, RoundScored
from SegmentationCore.outputs import hidden_path
from SegmentationCore.runs.request import TrainingRequest
from SegmentationCore.training.checkpoint import Checkpoint, State
from SegmentationCore.training.loop import TRAINER, Position
from SegmentationCore.version import __version__

_PART, _ENDING = "run", ".checkpoint"


class _Saved(msgspec.Struct, frozen=True):
    steps: int
    seconds: float
    curves: list[Losses | RoundScored]


class Resumption:
    """`weights` and `beginning` are all that training depends on, besides the request."""

    def __init__(self, request: TrainingRequest, weights: bytes, beginning: object) -> None:
        facts = msgspec.json.encode([__version__, request.seed, request.minutes, beginning])
        key = hashlib.sha256(weights + facts).hexdigest()[:16]
        self._request, self.path = request, hidden_path(request.out, f".{key}{_ENDING}")
        self.checkpoint = Checkpoint(self.path)
        self._saved = self.checkpoint.facts(_PART, _Saved)

    @property
    def seconds(self) -> float:
        """Of all tries so far."""
        earlier = self._saved.seconds if self._saved else 0
        return earlier + time.perf_counter() - self._request.started

    @property
    def step(self) -> int:
        position = self.checkpoint.facts(TRAINER, Position)
        return position.step if position else 0

    def resume(self) -> int | None:
        """Retell the earlier try, and give the steps that it was to take."""
        tell = self._request.tell
        if not self._saved:
            if self._all_checkpoints():
                tell(Notice("An unfinished run had other inputs or settings: starting anew."))
            return None
        tell(Notice(f"Resuming from step {self.step} of {self._saved.steps}."))
        for event in self._saved.curves:
            tell(event)
        return self._saved.steps

    def begin(self, steps: int) -> Checkpoint:
        def state() -> State:
            curves = [e for e in self._request.history if isinstance(e, Losses | RoundScored)]
            return {}, _Saved(steps, self.seconds, curves)

        self.checkpoint.join(_PART, state)
        return self.checkpoint

    def end(self) -> None:
        for path in self._all_checkpoints():
            path.unlink()

    def _all_checkpoints(self) -> list[Path]:
        start = hidden_path(self._request.out, ".")
        return list(start.parent.glob(f"{glob.escape(start.name)}{'?' * 16}{_ENDING}"))
