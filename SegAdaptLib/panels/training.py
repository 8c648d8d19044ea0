"""The Pre-train and Adapt steps."""

import tempfile
import uuid
from collections.abc import Callable
from typing import Any

from SegAdaptLib.logic import Logic
from SegAdaptLib.panels.advanced import setting_rows
from SegAdaptLib.panels.case_table import CaseTable
from SegAdaptLib.panels.form import Field, Form
from SegAdaptLib.panels.shared_rows import (
    MODEL_FILES,
    choose_model,
    device_row,
    modality_row,
    model_rows,
)
from SegAdaptLib.panels.wording import count_of_cases, table_text
from SegmentationCore import InputError, tables
from SegmentationCore.events import Checked
from SegmentationCore.models.header import SUFFIX
from SegmentationCore.presets import PRESETS, SETTINGS_FOR
from SegmentationCore.results import TrainingResult

_INTRODUCTIONS = {
    "adapt": "Fit a model to your own scans. They need no labels.",
    "pretrain": "Train a new model on scans that all have labels.",
}


class TrainingStep:
    """The form's prefix is the verb."""

    def __init__(self, form: Form, logic: Logic) -> None:
        self._form, self._logic, self._verb = form, logic, form.prefix
        self._getters: dict[str, Callable[[], Any]] = {}
        is_adapt, kind = self._verb == "adapt", SETTINGS_FOR[self._verb, logic.echo]
        form.note(_INTRODUCTIONS[self._verb])
        if is_adapt:
            self._getters["model"] = model_rows(form, echo=logic.echo)
        self._cases = CaseTable(form, echo=logic.echo)
        self._getters["modality"] = modality_row(form, echo=logic.echo)
        if not is_adapt:
            tip = "Names of the label values in rising order, or VALUE=NAME, with commas between."
            self._optional("names", form.text("names", "Names", tip, "as in the labels"))
        elif logic.echo:
            tip = "Optional: the heatmaps that the Gaze tab wrote."
            self._optional("gaze", form.path("gaze", "Gaze", tip, "folder"))
            tip = "The structure that the reader looked at."
            self._optional("looked_at", form.text("looked_at", "Looked at", tip, "the wall"))
        presets = {"": "fast on a CPU, full on a GPU"} | {name: name for name in PRESETS[kind]}
        preset = form.choice("preset", "Preset", "How large and how long the training is.", presets)
        self._optional("preset", preset)
        self._getters["device"] = device_row(form).value
        tip = "Take about this long, instead of the preset's number of steps."
        minutes = form.text("minutes", "Minutes", tip, "as long as the preset takes")
        tip = "The file to write. A report with pictures of the scans goes beside it."
        self._out = form.path("out", "Save model as", tip, "new file", MODEL_FILES)
        self._overwrite = form.overwrite("a model of that name")
        form.buttons(
            ("Check cases", "Look for problems, without training.", self._check),
            ("Adapt" if is_adapt else "Pre-train", "Check the cases, and train.", self._train),
        )

        self._advanced = advanced = form.section(
            "Advanced", "Every other setting. Empty means as in the preset."
        )
        seed = advanced.text("seed", "Seed", "Seed of all randomness.", "0")
        tip = "Structures that are absent where they are not labelled, as NAME or CASE:NAME."
        self._optional("absent", advanced.text("absent", "Absent", tip))
        for key, noun in (
            {} if is_adapt else {"val_images": "scans", "val_labels": "labels"}.items()
        ):
            tip = f"Optional: {noun} on which to score the finished model."
            self._optional(key, advanced.path(key, f"Validation {noun}", tip, "folder"))
        self._getters["minutes"] = lambda: minutes.number(float)
        self._getters["seed"] = lambda: seed.number(int)
        self._getters["settings"] = setting_rows(advanced, kind, preset.value)

    def refresh(self) -> None:
        self._cases.refresh()

    def _optional(self, name: str, field: Field) -> None:
        self._getters[name] = lambda: field.value() or None

    def _arguments(self, out: str) -> dict[str, Any]:
        given = {name: value for name, get in self._getters.items() if (value := get()) is not None}
        given |= self._cases.arguments()
        return given | {"out": out if out.endswith(SUFFIX) else out + SUFFIX}

    def _check(self) -> None:
        # Cases can be checked before the model has a name. A check writes nothing.
        arguments = self._arguments(self._out.value() or f"{tempfile.gettempdir()}/{uuid.uuid4()}")
        job = self._logic.check(self._verb, **arguments, overwrite=self._overwrite.value())
        self._form.runner.run(job, self._checked, self._cases.listen)

    def _checked(self, checked: Checked) -> None:
        problems = [problem for case in checked.cases.values() for problem in case.problems]
        if problems := [*checked.other_problems, *problems]:
            raise InputError(*problems)
        self._form.runner.say(f"No problems in {count_of_cases(len(checked.cases))}.")

    def _train(self) -> None:
        job = getattr(self._logic, self._verb)(
            **self._arguments(self._out.required()), overwrite=self._overwrite.value()
        )
        self._overwrite.widget.checked = False
        # The progress is shown below it.
        self._advanced.widget.collapsed = True
        self._form.runner.run(job, self._trained, self._cases.listen)

    def _trained(self, result: TrainingResult) -> None:
        runner = self._form.runner
        for step in ("segment", "worklist") + ("adapt",) * (self._verb == "pretrain"):
            choose_model(self._form.choices, step, str(result.model))
        lines = [*runner.notices, f"Saved {result.model.name}. Segment now uses it."]
        if result.validation:
            lines.append(table_text(tables.scores(result.validation, "Validation")))
        runner.say("\n".join(lines), result.report)
