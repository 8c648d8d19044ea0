"""Training and scoring, each done once: a result is filed under a digest of all that made it."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from SegmentationCore.errors import InputError
from SegmentationCore.events import Listener, Notice
from SegmentationCore.metrics.results import Evaluation
from SegmentationCore.models.header import SUFFIX, read_description
from SegmentationCore.outputs import write_result
from SegmentationCore.settings import Modality
from SegmentationCore.studies.data import Archive, Cases
from SegmentationCore.studies.plan import TargetData, Training, Verb
from SegmentationCore.studies.simulation import simulated_gaze_csv
from SegmentationCore.verbs.adapt import adapt
from SegmentationCore.verbs.evaluate import evaluate
from SegmentationCore.verbs.pretrain import pretrain
from SegmentationCore.verbs.segment import segment
from SegmentationCore.version import __version__


class Scored(msgspec.Struct, frozen=True):
    evaluation: Evaluation
    predictions: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Steps:
    folder: Path
    archive: Archive
    complete_labels: bool
    device: str
    listener: Listener

    def pretrained(
        self,
        cases: Cases,
        modality: Modality,
        structures: Mapping[int, str],
        template: str,
        training: Training,
        seed: int,
    ) -> Path:
        arguments = {"names": dict(structures), "absent": self._absent(structures)}
        run = partial(
            pretrain,
            images=list(cases.scans.values()),
            labels=list(cases.labels.values()),
            template=self._optional(template),
        )
        # Setting a spacing, even to the preset's own, keeps the grid from being refined.
        fixed = sorted(key for key in training.settings if key.endswith("_spacing"))
        inputs = [self._described(cases, modality), self._digest(template), fixed]
        return self._train("pretrain", run, modality, arguments, inputs, training, seed)

    def adapted(
        self, model: Path, cases: Cases, target: TargetData, training: Training, seed: int
    ) -> Path:
        """Labels in `cases` serve only to simulate gaze."""
        gaze = self._optional(target.gaze)
        if target.simulate_gaze:
            names = read_description(model).names
            content = simulated_gaze_csv(cases, names, target.looked_at or None, seed)
            gaze = self.folder / "simulated_gaze" / f"{_key(content)}.csv"
            write_result(gaze, content)
        run = partial(
            adapt,
            model=model,
            images=list(cases.scans.values()),
            gaze=gaze,
            template=self._optional(target.template),
        )
        scans = Cases(cases.scans, {}).fingerprints
        inputs = [scans, *map(self.archive.digest, (model, gaze)), self._digest(target.template)]
        arguments = {"looked_at": target.looked_at} if gaze and target.looked_at else {}
        return self._train("adapt", run, target.modality, arguments, inputs, training, seed)

    def scored(self, model: Path, cases: Cases, target: TargetData) -> Scored:
        absent = self._absent(read_description(model).names)
        inputs = [self._described(cases, target.modality), self._digest(target.template)]
        key = _key([self.archive.digest(model), inputs, target.modality, absent])
        folder = self.folder / "predictions" / key
        if not (record := folder / "scores.json").is_file():
            result = segment(
                model=model,
                images=list(cases.scans.values()),
                out=folder,
                modality=target.modality,
                template=self._optional(target.template),
                device=self.device,
                overwrite=True,
                listener=self.listener,
            )
            if errors := [case.error for case in result.cases.values() if case.error]:
                raise InputError(*errors)
            files = {name: case.path for name, case in result.cases.items() if case.path}
            evaluation = evaluate(
                predictions=files,
                labels=list(cases.labels.values()),
                modality=target.modality,
                absent=absent,
                listener=self.listener,
            )
            places = {name: f.relative_to(self.folder).as_posix() for name, f in files.items()}
            write_result(record, msgspec.json.encode(Scored(evaluation, places)))
        return msgspec.json.decode(record.read_bytes(), type=Scored)

    def minutes(self, model: Path) -> float | None:
        """How long its training took, if that was here."""
        record = self.folder / "models" / f"{model.stem}.summary.json"
        return msgspec.json.decode(record.read_bytes())["minutes"] if record.is_file() else None

    def _train(
        self,
        verb: Verb,
        run: Callable[..., object],
        modality: Modality,
        arguments: Mapping[str, Any],
        inputs: list[Any],
        training: Training,
        seed: int,
    ) -> Path:
        key = _key([modality, arguments, inputs, training.resolved(verb, modality), seed])
        model = self.folder / "models" / f"{verb}-{key}{SUFFIX}"
        if model.is_file():
            self.listener(Notice(f"Already trained: {model.name}"))
            return model
        run(
            **arguments,
            modality=modality,
            out=model,
            preset=training.preset,
            settings=training.settings,
            seed=seed,
            device=self.device,
            listener=self.listener,
        )
        return model

    def _described(self, cases: Cases, modality: Modality) -> list[Any]:
        contents = (self.archive.contents(each, modality) for each in cases.labels.values())
        return [cases.fingerprints, [(list(each.sizes), each.names) for each in contents]]

    def _absent(self, structures: Mapping[int, str]) -> list[tuple[str, str]]:
        return [("", name) for name in structures.values()] if self.complete_labels else []

    def _optional(self, text: str) -> Path | None:
        return self.archive.path(text) if text else None

    def _digest(self, text: str) -> str:
        return self.archive.digest(self._optional(text))


def _key(parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode([__version__, parts])).hexdigest()[:16]
