"""A finished study's files."""

import hashlib
import math
import platform
import statistics
from collections.abc import Sequence
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from SegmentationCore.models.header import read_description
from SegmentationCore.outputs import write_result
from SegmentationCore.reports.cases_csv import csv_bytes
from SegmentationCore.reports.page import CaseFigure, study_report_bytes
from SegmentationCore.results import StudyResult
from SegmentationCore.studies import tables
from SegmentationCore.studies.comparison import METRICS, compare_variants
from SegmentationCore.studies.pictures import side_by_side
from SegmentationCore.studies.plan import Plan
from SegmentationCore.studies.runner import Run, Runner
from SegmentationCore.studies.steps import Steps
from SegmentationCore.version import __version__

_MOST_FIGURES = 12
_LIBRARIES = ("torch", "numpy", "scipy", "SimpleITK")


def write_study(plan: Plan, runner: Runner, steps: Steps, runs: Sequence[Run]) -> StudyResult:
    rows: list[dict[str, Any]] = [
        {"variant": run.variant, "seed": run.seed, "patient": runner.patients[case], "case": case}
        | {"structure": name, **msgspec.structs.asdict(scores[name])}
        for run in runs
        for name in runner.structures.values()
        for case, scores in run.scored.evaluation.cases.items()
        if name in scores
    ]
    scores = pd.DataFrame(rows).astype(dict.fromkeys(METRICS, float))
    result = StudyResult(
        name=plan.name,
        folder=steps.folder,
        reference=plan.reference,
        figures=compare_variants(scores, plan.reference),
        unit=runs[0].scored.evaluation.distance_unit,
        minutes={name: _minutes(steps, runs, name) for name in plan.variants},
        notes=[note for note in (plan.shared.note, *runner.notes) if note],
    )
    shown = [tables.overview(result), *tables.by_structure(result)]
    figures = _figures(runner, steps.folder, runs)
    page = study_report_bytes(runner.structures.values(), runner.modality, shown, figures)
    contents = (
        csv_bytes([asdict(figure) for figure in result.figures]),
        csv_bytes(rows),
        tables.markdown(shown).encode(errors="replace"),
        msgspec.json.format(msgspec.json.encode(_provenance(plan, steps, runs))),
        page,
    )
    for path, content in zip(StudyResult.files(steps.folder, plan.name), contents, strict=True):
        write_result(path, content)
    return result


def _minutes(steps: Steps, runs: Sequence[Run], variant: str) -> float | None:
    times = [steps.minutes(run.model) for run in runs if run.variant == variant]
    known = [each for each in times if each is not None]
    return statistics.fmean(known) if known else None


def _figures(runner: Runner, folder: Path, runs: Sequence[Run]) -> list[CaseFigure]:
    cases, figures = list(runner.test.scans), []
    for case in cases[:: math.ceil(len(cases) / _MOST_FIGURES)]:
        predictions = {
            run.variant: folder / run.scored.predictions[case]
            for run in runs
            if run.seed == runs[0].seed and case in run.scored.predictions
        }
        scan, labels = runner.test.scans[case], runner.test.labels[case]
        figures.append(side_by_side(scan, labels, predictions, runner.modality, runner.structures))
    return figures


def _provenance(plan: Plan, steps: Steps, runs: Sequence[Run]) -> dict[str, object]:
    versions = {"SegAdapt": __version__, "Python": platform.python_version()}
    return {
        "versions": versions | {name: metadata.version(name) for name in _LIBRARIES},
        "platform": platform.platform(),
        "study": plan.shared,
        "variants": plan.variants,
        "models": [
            {
                "variant": run.variant,
                "seed": run.seed,
                "file": run.model.name,
                "sha256": hashlib.sha256(run.model.read_bytes()).hexdigest(),
                "minutes": steps.minutes(run.model),
                "lineage": read_description(run.model).lineage,
            }
            for run in runs
        ],
    }
