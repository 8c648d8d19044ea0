"""The Evaluate step."""

import slicer

from SegAdaptLib.logic import Evaluated, Logic
from SegAdaptLib.panels import widgets
from SegAdaptLib.panels.form import Form
from SegmentationCore import tables

_SEGMENTATION = "vtkMRMLSegmentationNode"


class EvaluateStep:
    def __init__(self, form: Form, logic: Logic) -> None:
        self._runner, self._logic = form.runner, logic
        form.note("Score a result against a reference. Segments are matched by name.")
        self._predictions = form.node("predictions", "Result", "What to score.", _SEGMENTATION)
        self._labels = form.node("labels", "Reference", "The true labels.", _SEGMENTATION)
        tip = "On whose grid to score. Needed only if neither segmentation knows its scan."
        self._volume = form.node("scan", "Scan", tip, "vtkMRMLScalarVolumeNode")
        tip = "Score only these pairs, as REFERENCE=RESULT with commas between, such as 6=liver."
        self._label_map = form.text("label_map", "Label map", tip, "by name")
        form.buttons(("Evaluate", "Put the scores in a new table node.", self._evaluate))
        self._table = form.add(widgets.table_view("The scores. They are also in a table node."))
        self._table.hide()
        self._scored = None

    def refresh(self) -> None:
        if not (self._scored and slicer.mrmlScene.IsNodePresent(self._scored)):
            self._table.hide()

    def _evaluate(self) -> None:
        job = self._logic.evaluate(
            predictions=self._predictions.required(),
            labels=self._labels.required(),
            volume=self._volume.value(),
            label_map=self._label_map.value(),
        )
        self._runner.run(job, self._done)

    def _done(self, result: Evaluated) -> None:
        scores = tables.scores(result.scores)
        widgets.fill(self._table, scores.header, scores.rows)
        self._table.show()
        self._scored = result.table
        where = f'The scores are also in the table node "{result.table.GetName()}".'
        self._runner.say("\n".join([*scores.notes, *self._runner.notices, where]))
