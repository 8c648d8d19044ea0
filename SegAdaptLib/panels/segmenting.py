"""The Segment step."""

import qt
import slicer

from SegAdaptLib.logic import Logic, Segmented
from SegAdaptLib.panels.form import Form
from SegAdaptLib.panels.shared_rows import device_row, modality_row, model_rows
from SegAdaptLib.scene import views
from SegAdaptLib.scene.scans import Node
from SegAdaptLib.scene.segmentations import scan_node_of
from SegmentationCore import InputError, tables

_FADE_STEPS = 100


class SegmentStep:
    def __init__(self, form: Form, logic: Logic) -> None:
        self._form, self._logic, self._choices = form, logic, form.choices
        noun = "frame or cine" if logic.echo else "MRI or CT volume"
        self._scan = form.node(
            "scan", "Scan", f"The {noun} to outline.", "vtkMRMLScalarVolumeNode", optional=False
        )
        form.buttons(("Load sample data", "Add a generated scan with true labels.", self._sample))
        self._model = model_rows(form, echo=logic.echo)
        self._modality, self._device = modality_row(form, echo=logic.echo), device_row(form)
        tip = "Also show the scan as the model's source modality would. It is synthetic."
        self._translated = form.check("translated", "Source-like volume", tip, default=True)
        self._translated.set_visible(not logic.echo)
        form.buttons(("Apply", "Outline the structures in this scan.", self._apply))

        self._slider = qt.QSlider(qt.Qt.Horizontal)
        self._slider.maximum = _FADE_STEPS
        self._slider.connect("valueChanged(int)", lambda value: views.fade(value / _FADE_STEPS))
        tip = "Fade the left view from the scan to the source-like volume."
        self._fade = form.row("fade", "Fade", tip, self._slider, bool)
        actions = [("Correct in Segment Editor", "Open the result there.", self._edit)]
        if not logic.echo:
            actions.append(("Show in 3D", "Make surfaces of the result.", self._show_in_3d))
        self._result_buttons = form.buttons(*actions)
        self._choices.watchers.append(self._show)

    def refresh(self) -> None:
        self._show()

    def _show(self) -> None:
        self._result_buttons.visible = self._choices.node("segment.result") is not None
        self._fade.set_visible(self._choices.node("segment.translation") is not None)

    def _sample(self) -> None:
        volume, reference = self._logic.load_sample()
        self._choices.set_node("segment.scan", volume)
        self._choices.set_node("evaluate.labels", reference)
        self._form.runner.say(
            "Press Apply. The sample is a phantom, so a model of real patients may miss parts."
        )

    def _apply(self) -> None:
        job = self._logic.segment(
            images=self._scan.value(),
            model=self._model(),
            modality=self._modality(),
            device=self._device.value(),
            translated=self._translated.value() and not self._logic.echo,
        )
        self._form.runner.run(job, self._done)

    def _done(self, result: Segmented) -> None:
        for key in ("segment.result", "evaluate.predictions"):
            self._choices.set_node(key, result.segmentation)
        self._choices.set_node(
            "segment.translation", next(iter(result.translations.values()), None)
        )
        self._slider.value = 0
        (case,) = result.cases.values()
        sizes = tables.segmented_sizes([case])
        named = zip(case.sizes, sizes.rows[0][2:], strict=False)
        lines = [
            f"Quality {case.quality:.2f} of 1, judged without labels.",
            ", ".join(f"{name} {size} {case.unit}" for name, size in named) + ".",
            *(f"Check {flag}." for flag in case.flags),
        ]
        self._form.runner.say("\n".join(lines + self._form.runner.notices))

    def _edit(self) -> None:
        open_segment_editor(self._choices.node("segment.result"))

    def _show_in_3d(self) -> None:
        self._choices.node("segment.result").CreateClosedSurfaceRepresentation()
        views.show_3d()


def open_segment_editor(segmentation: Node) -> None:
    if segmentation is None:
        raise InputError("There is nothing to correct: open a case first.")
    slicer.util.selectModule("SegmentEditor")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor.setSegmentationNode(segmentation)
    editor.setSourceVolumeNode(scan_node_of(segmentation))
