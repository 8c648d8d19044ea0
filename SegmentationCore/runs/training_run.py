"""The steps that pre-training and adaptation share, before and after the loop."""

import copy
import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Generic

import msgspec
import torch
from msgspec.structs import replace

from SegmentationCore import tables
from SegmentationCore.device import Device
from SegmentationCore.errors import TrainingError
from SegmentationCore.events import CaseTable, GazeTally, Notice, ignore
from SegmentationCore.geometry.grid_spec import GridSpec
from SegmentationCore.images.cases import Case
from SegmentationCore.metrics.results import Evaluation
from SegmentationCore.models.description import TrainingRecord
from SegmentationCore.models.header import SUFFIX
from SegmentationCore.models.model import Model
from SegmentationCore.models.weights import model_bytes
from SegmentationCore.outputs import write_result
from SegmentationCore.presets import Settings, resolve
from SegmentationCore.reports.curves import training_curves
from SegmentationCore.reports.page import CaseFigure, report_bytes
from SegmentationCore.reports.summary import training_summary
from SegmentationCore.results import TrainingResult
from SegmentationCore.runs.loading import load_cases
from SegmentationCore.runs.request import TrainingRequest
from SegmentationCore.runs.resuming import Resumption
from SegmentationCore.settings import SourceSettings
from SegmentationCore.team import TEAM
from SegmentationCore.training.budget import steps_within
from SegmentationCore.training.case_store import CaseStore, StoredCase
from SegmentationCore.training.checkpoint import Checkpoint
from SegmentationCore.training.loop import TRAINER, WEIGHTS, Position, Recipe, Trainer
from SegmentationCore.training.parallel import with_batches_times
from SegmentationCore.training.self_training import Outcome
from SegmentationCore.version import __version__

_MOST_FIGURES = 60


class TrainingRun(Generic[Settings]):
    def __init__(self, request: TrainingRequest, kind: type[Settings]) -> None:
        self._request = request
        preset = request.preset or ("full" if Device.choose(request.device).is_gpu else "fast")
        self._processes = TEAM.size
        whole = resolve(kind, preset, request.overrides)
        self.settings: Settings = with_batches_times(whole, Fraction(1, TEAM.size))
        self.device = Device.choose(request.device, self.settings.precision)
        precision = str(self.device.dtype).removeprefix("torch.")
        request.tell(Notice(f"Preset {preset}, on {self.device.where} in {precision}."))
        if TEAM.size > 1:
            each = self.settings.batch_size
            request.tell(Notice(f"{TEAM.size} processes take batches of {each} each."))
        if self.device.trouble:
            request.tell(Notice(self.device.trouble))

    def load(
        self, cases: Sequence[Case], grid: GridSpec, store: CaseStore
    ) -> list[dict[int, StoredCase]]:
        return load_cases(
            cases,
            self._request.modality,
            grid,
            store,
            template=self._request.template,
            labelled_only=isinstance(self.settings, SourceSettings),
            listener=self._request.tell,
        )

    @contextmanager
    def seeded(self) -> Iterator[None]:
        """For making new networks, without disturbing the caller's random numbers."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self._request.seed)
            yield

    @contextmanager
    def training(
        self,
        model: Model,
        recipe: Callable[[Model, Settings], Recipe],
        store: CaseStore,
        other_seconds: Callable[[], float],
        evidence: object = None,
    ) -> Iterator[Checkpoint]:
        """Settles `steps`, and gives the checkpoint of any run that had the same beginning.

        `evidence` is whatever else training depends on, besides the store and the request.
        """
        beginning = [self.settings, TEAM.gather(store.digest())[0], evidence, TEAM.size]
        self._resumption = Resumption(self._request, model_bytes(model), beginning)
        TEAM.check_same(
            [self.settings, [case.shape for case in store.cases], self._resumption.step]
        )
        if steps := self._resumption.resume():
            self.settings = replace(self.settings, epochs=0, steps=steps)
        else:
            self._fit_budget(model, recipe, store, other_seconds)
        try:
            yield self._resumption.begin(self.settings.steps)
        except TrainingError as error:
            TEAM.disband()
            raise TrainingError(f"{error}{self._rescue(model, store)}") from error
        TEAM.disband()

    def _fit_budget(
        self,
        model: Model,
        recipe: Callable[[Model, Settings], Recipe],
        store: CaseStore,
        other_seconds: Callable[[], float],
    ) -> None:
        """Replace `steps` by what fits in the requested minutes or epochs, if there are any."""
        request, settings = self._request, self.settings
        self.settings = replace(settings, epochs=0)
        if request.minutes is None:
            if settings.epochs:
                slices = sum(case.shape[0] for case in store.cases)
                batches = math.ceil(slices / settings.batch_size / TEAM.size)
                self.settings = replace(self.settings, steps=settings.epochs * batches)
            return
        spare = Trainer(
            recipe(copy.deepcopy(model), self.settings),
            store,
            grid=model.description.stages[0].grid,
            settings=self.settings,
            seed=request.seed,
            device=self.device,
            listener=ignore,
        )
        deadline = request.started + 60 * request.minutes - other_seconds()
        steps = min(TEAM.gather(steps_within(deadline, spare)))
        self.settings = replace(self.settings, steps=steps)
        request.tell(Notice(f"{request.minutes:g} minutes allow {steps} steps."))

    def to_show(self, count: int) -> range:
        """Which cases the report has pictures of."""
        shown = range(0, count, math.ceil(count / _MOST_FIGURES))
        if len(shown) < count:
            self._request.tell(Notice(f"The report shows {len(shown)} of the {count} cases."))
        return shown

    def recorded(
        self, model: Model, store: CaseStore, outcome: Outcome | None = None, **changes: int
    ) -> Model:
        """With this run in its lineage. `changes` are to settings that training could not keep."""
        settings = with_batches_times(replace(self.settings, **changes), Fraction(self._processes))
        record = TrainingRecord(
            verb="pretrain" if isinstance(self.settings, SourceSettings) else "adapt",
            modality=self._request.modality,
            cases=len(store.cases),
            labelled_cases=sum(bool(case.annotated.any()) for case in store.cases),
            gazed_cases=sum(case.gaze_offset is not None for case in store.cases),
            seed=self._request.seed,
            settings=msgspec.json.decode(msgspec.json.encode(settings)),
            version=__version__,
            round_scores=outcome.scores if outcome else (),
            kept_round=outcome.kept_round if outcome else None,
        )
        lineage = (*model.description.lineage, record)
        return Model(replace(model.description, lineage=lineage), model.networks)

    def finish(
        self,
        title: str,
        model: Model,
        figures: Sequence[CaseFigure],
        validation: Evaluation | None = None,
    ) -> TrainingResult:
        request, history = self._request, self._request.history
        shown = [tables.scores(validation, "Validation")] if validation else []
        shown += [tables.labelled_sizes(e) for e in history if isinstance(e, CaseTable)]
        shown += [tables.gaze_use(e) for e in history if isinstance(e, GazeTally)]
        page = report_bytes(
            title,
            model.description,
            notes=[event.text for event in history if isinstance(event, Notice)],
            tables=shown,
            figures=figures,
            curves=training_curves(history),
        )
        minutes = self._resumption.seconds / 60
        summary = training_summary(model.description, history, minutes, validation)
        write_result(request.report, page)
        write_result(request.summary, summary)
        # Last, because the same command refuses to run again once the model is there.
        write_result(request.out, model_bytes(model))
        self._resumption.end()
        return TrainingResult(request.out, request.report, model.description, validation)

    def _rescue(self, model: Model, store: CaseStore) -> str:
        """Write the last checkpoint's weights as a model, and say so."""
        last = Checkpoint(self._resumption.path)
        position = last.facts(TRAINER, Position)
        if position is None:
            return ""
        model.networks.load_state_dict(last.tensors(TRAINER, WEIGHTS), strict=False)
        content = model_bytes(self.recorded(model, store, steps=position.step))
        digest = hashlib.sha256(content).hexdigest()[:8]
        path = self._request.out.with_suffix(f".last-good-{digest}{SUFFIX}")
        write_result(path, content)
        return f" The weights of step {position.step} are in {path}."
