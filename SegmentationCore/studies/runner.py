"""Running a study's variants over its seeds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from SegmentationCore.errors import InputError, Problems
from SegmentationCore.events import Notice
from SegmentationCore.images.structures import gather_structures
from SegmentationCore.models.header import read_description
from SegmentationCore.models.starters import STARTERS
from SegmentationCore.studies.data import Cases, patient_of, two_folds
from SegmentationCore.studies.plan import Plan, Variant
from SegmentationCore.studies.steps import Scored, Steps


@dataclass(frozen=True)
class Run:
    """One variant with one seed, on the whole test set or on one fold of it."""

    variant: str
    seed: int
    model: Path
    scored: Scored


class Runner:
    """Making one checks all that can be known before the first training."""

    def __init__(self, plan: Plan, steps: Steps) -> None:
        self._plan, self._steps, self._archive = plan, steps, steps.archive
        test, reference = plan.shared.test, plan.variants[plan.reference]
        self.modality, self.structures = reference.target.modality, self._structures(reference)
        found = self._archive.cases(test.images, test.labels, self.modality, test.cases)
        self.test = self._archive.numbered_as(found, self.modality, self.structures)
        self.patients = {case: patient_of(case, test.patient) for case in self.test.scans}
        self._shown = {
            case: set(self._archive.values(labels, self.modality, self.structures).values())
            for case, labels in found.labels.items()
        }
        self.notes: list[str] = []
        problems = Problems()
        for name, variant in plan.variants.items():
            with problems.gather():
                self._check(name, variant)
        problems.refuse_if_any()

    def runs(self) -> Iterator[Run]:
        for seed in dict.fromkeys(self._plan.shared.seeds):
            for name, variant in self._plan.variants.items():
                self._steps.listener(Notice(f"Variant '{name}', seed {seed}"))
                for training, scoring in self._splits(variant):
                    model = self._model(variant, training, seed)
                    yield Run(name, seed, model, self._steps.scored(model, scoring, variant.target))

    def _splits(self, variant: Variant) -> list[tuple[Cases, Cases]]:
        """What to train on in the target domain, and what then to score."""
        target = variant.target
        if variant.method == "source":
            return [(Cases({}, {}), self.test)]
        if variant.method == "adapt" and target.images:
            return [
                (self._archive.cases(target.images, "", self.modality, target.cases), self.test)
            ]
        one, other = map(
            self.test.only, two_folds(self.patients, self._plan.shared.test.first_fold)
        )
        return [(one, other), (other, one)]

    def _model(self, variant: Variant, cases: Cases, seed: int) -> Path:
        steps, source, target = self._steps, variant.source, variant.target
        if variant.method == "supervised":
            shown = self._shown_in(cases)
            names = {value: name for value, name in self.structures.items() if value in shown}
            return steps.pretrained(
                cases, self.modality, names, target.template, variant.pretrain, seed
            )
        if variant.model or source is None:
            model = self._given_model(variant)
        else:
            model = steps.pretrained(
                self._source_cases(variant),
                source.modality,
                self.structures,
                source.template,
                variant.pretrain,
                seed,
            )
        if variant.method == "source":
            return model
        return steps.adapted(model, cases, target, variant.adapt, seed)

    def _shown_in(self, cases: Cases) -> set[int]:
        return set[int]().union(*(self._shown[case] for case in cases.scans))

    def _given_model(self, variant: Variant) -> Path:
        return STARTERS.get(variant.model) or self._archive.path(variant.model)

    def _source_cases(self, variant: Variant) -> Cases:
        if variant.model or (source := variant.source) is None:
            return Cases({}, {})
        return self._archive.cases(source.images, source.labels, source.modality, source.cases)

    def _structures(self, variant: Variant) -> dict[int, str]:
        if variant.model or (source := variant.source) is None:
            return read_description(self._given_model(variant)).names
        labels = self._source_cases(variant).labels.values()
        contents = [self._archive.contents(each, source.modality) for each in labels]
        return gather_structures(contents, source.names or None)

    def _check(self, name: str, variant: Variant) -> None:
        target, source = variant.target, variant.source
        if self._structures(variant) != self.structures:
            raise InputError(
                f"{self._plan.path}, variant '{name}', has other structures than the reference: "
                "give all variants the same names and values."
            )
        extras = [target.gaze, target.template, source.template if source else ""]
        for path in map(self._archive.path, filter(None, extras)):
            if not path.exists():
                raise InputError(f"{path} does not exist: check the path.")
        tested = {scan.fingerprint for scan in self.test.scans.values()}
        for scan in self._source_cases(variant).scans.values():
            if scan.fingerprint in tested:
                raise InputError(f"{scan.origin} is in both source and test: take it out of one.")
        notes = []
        for training, scoring in self._splits(variant):
            if variant.method == "supervised" and self._shown_in(scoring) - self._shown_in(
                training
            ):
                raise InputError(
                    f"{self._plan.path}, variant '{name}', has a structure that only one fold "
                    "labels: change test.first_fold, or list its value under `ignore`."
                )
            seen = {scan.fingerprint for scan in training.scans.values()}
            if any(scan.fingerprint in seen for scan in scoring.scans.values()):
                notes.append("Some test scans were also trained on.")
        if variant.method == "adapt" and (target.simulate_gaze or "simulated" in target.gaze):
            notes.append("The gaze is simulated from true labels, so it is weak supervision.")
        self.notes = list(dict.fromkeys(self.notes + notes))
