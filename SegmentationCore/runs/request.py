"""What `pretrain` and `adapt` are both asked for. Needs no torch."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from SegmentationCore.errors import Problems
from SegmentationCore.events import Checked, CheckedCase, Event, Listener, Preview, Progress
from SegmentationCore.geometry.image import Image
from SegmentationCore.images.cases import Case
from SegmentationCore.models.header import SUFFIX
from SegmentationCore.outputs import check_outputs, claimed
from SegmentationCore.presets import SETTINGS_FOR, resolve
from SegmentationCore.settings import Modality, check_device
from SegmentationCore.team import TEAM


@dataclass(frozen=True, kw_only=True)
class TrainingRequest:
    modality: Modality
    out: Path
    template: Image | None
    preset: str | None
    minutes: float | None
    seed: int
    device: str
    overrides: Mapping[str, object]
    overwrite: bool
    listener: Listener
    started: float = field(default_factory=time.perf_counter)
    history: list[Event] = field(default_factory=list)

    @property
    def report(self) -> Path:
        return self.out.with_suffix(".html")

    @property
    def summary(self) -> Path:
        return self.out.with_suffix(".summary.json")

    @contextmanager
    def claim_output(self) -> Iterator[None]:
        with claimed(self.out) if TEAM.leads else nullcontext():
            # Another run may have finished during this one's checks.
            self.check_outputs([], problems := Problems())
            problems.refuse_if_any()
            yield

    def tell(self, event: Event) -> None:
        """Pass an event to the listener, and keep it for the report."""
        if not isinstance(event, Progress | Preview):
            self.history.append(event)
        self.listener(event)

    def check(self, verb: str, problems: Problems) -> None:
        with problems.gather():
            resolve(
                SETTINGS_FOR[verb, self.modality == "echo"], self.preset or "fast", self.overrides
            )
        with problems.gather():
            check_device(self.device)
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            problems.add(f"--minutes {self.minutes:g} is no time to train in: give more than 0.")
        if self.minutes is not None and {"steps", "epochs"} & set(self.overrides):
            problems.add("--minutes and --set both set the length of training: give one.")
        if not 0 <= self.seed < 2**63:
            problems.add(f"--seed {self.seed} is out of range: give a whole number from 0 up.")

    def conclude_checks(self, cases: list[Case], problems: Problems) -> None:
        rows = {
            case.scan.name: CheckedCase(
                case.shape, bool(case.labels), bool(case.gaze), problems.of(case.scan.name)
            )
            for case in cases
        }
        self.tell(Checked(rows, problems.of(None)))
        problems.refuse_if_any()

    def check_outputs(
        self, cases: list[Case], problems: Problems, model: Path | None = None
    ) -> None:
        if self.out.suffix != SUFFIX:
            problems.add(f"{self.out} is not a model's file name: end it with {SUFFIX}.")
            return
        sources = [source for case in cases for source in (case.scan, case.labels) if source]
        outputs = {self.report: "", self.summary: ""}
        if self.out.is_file() and not self.overwrite:
            problems.add(f"{self.out} exists: choose another name, or pass --overwrite.")
        else:
            outputs[self.out] = ""
        inputs = [model, *(source.path for source in sources)]
        check_outputs(outputs, inputs=inputs, overwrite=self.overwrite, problems=problems)
