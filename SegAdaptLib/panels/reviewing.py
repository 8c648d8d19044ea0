"""The Worklist step."""

from collections.abc import Callable
from contextlib import suppress

from SegAdaptLib.errors import JobFailed
from SegAdaptLib.logic import Logic, Segmented
from SegAdaptLib.panels import widgets
from SegAdaptLib.panels.form import Form
from SegAdaptLib.panels.segmenting import open_segment_editor
from SegAdaptLib.panels.shared_rows import choose_model, device_row, modality_row, model_rows
from SegAdaptLib.panels.wording import count_of_cases
from SegAdaptLib.worklist import Worklist
from SegmentationCore import InputError


class WorklistStep:
    def __init__(self, form: Form, logic: Logic, open_adapt: Callable[[], None]) -> None:
        self._form, self._logic, self._open_adapt = form, logic, open_adapt
        self.worklist: Worklist | None = None
        form.note("Segment a whole folder, then check the cases, most doubtful first.")
        self._images = form.path("images", "Scans", "Scans, or DICOM folders.", "folder")
        self._out = form.path("out", "Results", "The folder for results and corrections.", "folder")
        self._model = model_rows(form, echo=logic.echo)
        self._modality, self._device = modality_row(form, echo=logic.echo), device_row(form)
        self._overwrite = form.overwrite("files that are not SegAdapt's results for these scans")
        form.buttons(
            ("Segment folder", "Segment every scan. Corrections stay.", self._segment),
            ("Open results", "Go on with results from before.", self._open),
        )
        self._review = review = form.group()
        self._table = review.add(widgets.table_view("Double-click a case to open it."))
        self._table.objectName = "worklist.cases"
        self._table.connect("cellDoubleClicked(int,int)", self._open_row)
        review.buttons(
            ("Previous", "Save any edits, and open the case before.", lambda: self._step(-1)),
            ("Next", "Save any edits, and open the next case.", lambda: self._step(1)),
        )
        review.buttons(
            ("Correct in Segment Editor", "Open this case there.", self._edit),
            ("Save as correct", "Keep this case, edited or not, as true labels.", self._save),
        )
        tip = "Go to Adapt, with these scans and with the saved cases as their labels."
        review.buttons(("Adapt with corrections", tip, self._hand_over))
        review.widget.hide()

    def refresh(self) -> None:
        self._review.widget.visible = self.worklist is not None
        if self.worklist:
            summary, current = self.worklist.summary(), self.worklist.current
            widgets.fill(self._table, summary.header, summary.rows)
            if current:
                self._table.selectRow(self.worklist.cases.index(current.name))

    def close(self) -> None:
        """Keep any edits, and let go of the worklist."""
        if self.worklist:
            self.worklist.close()
        self.worklist = None
        self.refresh()

    def abandon(self) -> None:
        """The scene is going, so the user gets no second try at saving."""
        try:
            self.close()
        except (InputError, OSError) as error:
            worklist, self.worklist = self._opened, None
            self.refresh()
            with suppress(OSError):
                if path := worklist.rescue():
                    raise JobFailed(f"The open case is kept in {path}, because: {error}") from error
            raise JobFailed(f"The edits to the open case could not be saved: {error}") from error

    @property
    def _opened(self) -> Worklist:
        assert self.worklist
        return self.worklist

    def _segment(self) -> None:
        self.close()
        images, out = self._images.required(), self._out.required()
        job = self._logic.segment(
            images=images,
            out=out,
            model=self._model(),
            modality=self._modality(),
            device=self._device.value(),
            overwrite=self._overwrite.value(),
        )
        self._overwrite.widget.checked = False

        def done(result: Segmented) -> None:
            self._begin(images, out)
            failed = f" {len(result.failed)} failed: see the table." if result.failed else ""
            text = (
                f"Segmented {count_of_cases(len(self._opened.cases))}.{failed} {self._about_case()}"
            )
            self._form.runner.say("\n".join([text, *self._form.runner.notices]), result.report)

        self._form.runner.run(job, done)

    def _open(self) -> None:
        self.close()
        self._begin(self._images.required(), self._out.required())

    def _begin(self, images: str, out: str) -> None:
        self.worklist = self._logic.worklist(images=images, out=out)
        self.refresh()
        self._step(0)

    def _step(self, by: int) -> None:
        self._opened.step(by)
        self._show_case()

    def _open_row(self, row: int, column: int) -> None:
        def open_it() -> None:
            self._opened.open(self._table.item(row, 0).text())
            self._show_case()

        self._form.runner.attempt(open_it)

    def _show_case(self) -> None:
        self.refresh()
        self._form.runner.say(self._about_case())

    def _about_case(self) -> str:
        cases, current = self._opened.cases, self._opened.current
        place = cases.index(current.name) if current else 0
        flags = self._opened.summary().rows[place][-1]
        check = "".join(f"\nCheck {flag}." for flag in flags.split("; ") if flag)
        return f"Case {place + 1} of {len(cases)} is open: {cases[place]}.{check}"

    def _edit(self) -> None:
        open_segment_editor(self._opened.current and self._opened.current.segmentation)

    def _save(self) -> None:
        self._opened.save()
        self.refresh()
        self._form.runner.say(f"Saved in {self._opened.corrections}.")

    def _hand_over(self) -> None:
        worklist, choices = self._opened, self._form.choices
        worklist.save(only_if_edited=True)
        if not worklist.corrections.is_dir():
            raise InputError("No case is saved yet: correct one, or press Save as correct.")
        folders = {"source": "folder", "images": worklist.images, "labels": worklist.corrections}
        for key, value in (folders | {"modality": self._modality()}).items():
            choices.set_text(f"adapt.{key}", str(value))
        choose_model(choices, "adapt", self._model())
        self._open_adapt()
