"""Reading a study file. Needs no torch."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from SegmentationCore.errors import InputError, Problems
from SegmentationCore.presets import SETTINGS_FOR, resolve
from SegmentationCore.settings import Count, Modality, TrainingSettings
from SegmentationCore.tracking.text_table import read_text

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("files").glob("*.toml"))}

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]

Paths = str | list[str]
Verb = Literal["pretrain", "adapt"]


class _Table(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class SourceData(_Table, frozen=True, kw_only=True):
    images: Paths
    labels: Paths
    modality: Modality
    names: list[str] = []
    cases: str = ""
    template: str = ""


class TargetData(_Table, frozen=True, kw_only=True):
    """Without `images`, each of the test set's two folds is adapted on to score the other."""

    modality: Modality
    images: Paths = ""
    cases: str = ""
    template: str = ""
    gaze: str = ""
    simulate_gaze: bool = False
    looked_at: str = ""


class ScoredData(_Table, frozen=True, kw_only=True):
    images: Paths
    labels: Paths
    cases: str = ""
    patient: str = ""
    first_fold: str = ""


class Training(_Table, frozen=True, kw_only=True):
    preset: str = "fast"
    settings: dict[str, Any] = {}

    def resolved(self, verb: Verb, modality: Modality) -> TrainingSettings:
        return resolve(SETTINGS_FOR[verb, modality == "echo"], self.preset, self.settings)


class Variant(_Table, frozen=True, kw_only=True):
    """The study's own tables, with the variant's laid over them."""

    method: Literal["adapt", "source", "supervised"] = "adapt"
    model: str = ""
    source: SourceData | None = None
    target: TargetData
    pretrain: Training = Training()
    adapt: Training = Training()


class Shared(_Table, frozen=True, kw_only=True):
    """What no variant can change, because all are compared on it."""

    test: ScoredData
    seeds: Annotated[list[Annotated[int, Meta(ge=0)]], Meta(min_length=1)] = msgspec.field(
        default_factory=lambda: [0]
    )
    reference: str = ""
    ignore: list[Count] = []
    complete_labels: bool = False
    note: str = ""


@dataclass(frozen=True)
class Plan:
    name: str
    path: Path
    shared: Shared
    variants: dict[str, Variant]

    @property
    def reference(self) -> str:
        return self.shared.reference or next(iter(self.variants))


def read_plan(path: Path) -> Plan:
    table = _read_table(path, ())
    own = table.pop("variants", None)
    if not (own and isinstance(own, dict) and all(isinstance(v, dict) for v in own.values())):
        raise InputError(f'{path} has no variants: add a table such as [variants."Default"].')
    shared = {key: table.pop(key) for key in Shared.__struct_fields__ if key in table}
    try:
        place, variants = "", {}
        common = msgspec.convert(shared, Shared)
        for name, changes in own.items():
            place = f" in variant '{name}'"
            variants[name] = msgspec.convert(_laid_over(table, changes), Variant)
    except msgspec.ValidationError as error:
        cause = str(error).replace("`$.", "`")
        raise InputError(f"{path} has a mistake{place} ({cause}): correct it.") from error
    plan = Plan(path.stem, path, common, variants)
    _check(plan)
    return plan


def _read_table(path: Path, extending: tuple[Path, ...]) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(
            f"{path} does not exist: give a study file, or one of {', '.join(SHIPPED)}."
        )
    if path.resolve() in extending:
        raise InputError(f"{path} extends itself: remove that from `extends`.")
    try:
        table = tomllib.loads(read_text(path, cp_isolation=_ENCODINGS, threshold=1))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not TOML ({error}): correct it. Paths with backslashes need single quotes."
        ) from error
    bases, merged = table.pop("extends", []), dict[str, Any]()
    for base in map(str, bases if isinstance(bases, list) else [bases]):
        found = SHIPPED.get(base) or path.parent / base
        merged = _laid_over(merged, _read_table(found, (*extending, path.resolve())))
    return _laid_over(merged, table)


def _laid_over(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = base | changes
    for key, change in changes.items():
        if isinstance(change, dict) and isinstance(base.get(key), dict):
            merged[key] = _laid_over(base[key], change)
    return merged


def _check(plan: Plan) -> None:
    problems, test = Problems(), plan.shared.test
    patterns = [test.cases, test.patient, test.first_fold]
    if plan.reference not in plan.variants:
        problems.add(f"{plan.path} has no variant '{plan.reference}': correct `reference`.")
    if len({variant.target.modality for variant in plan.variants.values()}) > 1:
        problems.add(f"{plan.path} has several target modalities for one test set: give one.")
    for name, variant in plan.variants.items():
        where, source, target = f"{plan.path}, variant '{name}'", variant.source, variant.target
        patterns += [target.cases, source.cases if source else ""]
        if not (variant.model or source):
            problems.add(f"{where} has nothing to start from: give `model` or [source].")
        if target.simulate_gaze and (target.images or target.gaze or target.modality != "echo"):
            problems.add(
                f"{where} cannot simulate gaze, which is for echo and comes from the test set's "
                "other fold: leave out target.images and target.gaze."
            )
        trained_on = source if source and variant.method != "supervised" else target
        try:
            variant.pretrain.resolved("pretrain", trained_on.modality)
            variant.adapt.resolved("adapt", target.modality)
        except InputError as error:
            for problem in error.problems:
                problems.add(f"{where}: {problem}")
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error:
            problems.add(
                f"{plan.path} has '{pattern}', which is no regular expression: correct it."
            )
    problems.refuse_if_any()
