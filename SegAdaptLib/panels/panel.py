"""A module's whole panel: a tab for each step, above the job that is running."""

from typing import Any

import qt
import slicer

from SegAdaptLib.echo_logic import EchoLogic
from SegAdaptLib.jobs import remove_abandoned_folders
from SegAdaptLib.logic import Logic
from SegAdaptLib.panels.choices import Choices
from SegAdaptLib.panels.evaluating import EvaluateStep
from SegAdaptLib.panels.form import Form
from SegAdaptLib.panels.gazing import GazeStep
from SegAdaptLib.panels.reviewing import WorklistStep
from SegAdaptLib.panels.runner import Runner
from SegAdaptLib.panels.segmenting import SegmentStep
from SegAdaptLib.panels.training import TrainingStep
from SegAdaptLib.panels.widgets import side_by_side
from SegAdaptLib.scene.scans import Node

_SETTLE_MS = 100


class Panel:
    def __init__(self, logic: Logic) -> None:
        remove_abandoned_folders()
        self.choices, self.runner = Choices(logic), Runner()
        self._tabs = qt.QTabWidget()
        self._forms: list[Form] = []
        self._steps: list[Any] = [SegmentStep(self._tab("segment", "Segment"), logic)]
        self.worklist = WorklistStep(self._tab("worklist", "Worklist"), logic, self._open_adapt)
        self._steps.append(self.worklist)
        self.gaze = None
        if isinstance(logic, EchoLogic):
            self.gaze = GazeStep(self._tab("gaze", "Gaze"), logic)
            self._steps.append(self.gaze)
        self._steps += [
            TrainingStep(self._tab("adapt", "Adapt"), logic),
            TrainingStep(self._tab("pretrain", "Pre-train"), logic),
            EvaluateStep(self._tab("evaluate", "Evaluate"), logic),
        ]
        self.widget = qt.QWidget()
        layout = qt.QVBoxLayout(self.widget)
        layout.addWidget(self._tabs)
        layout.addWidget(self.runner.widget)
        layout.addStretch(1)

        self._tabs.connect("currentChanged(int)", lambda _: self.refresh())
        # Loading adds many nodes at once, and adds each before it has its voxels.
        self._soon = qt.QTimer()
        self._soon.connect("timeout()", self.refresh)
        self._observers, scene = slicer.util.VTKObservationMixin(), slicer.mrmlScene
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent):
            self._observers.addObserver(scene, event, self._scene_changed)
        self._observers.addObserver(scene, scene.StartCloseEvent, self._scene_closing)
        self.refresh()

    def refresh(self) -> None:
        self._soon.stop()
        if not self.choices.is_users_turn:
            self._soon.start(_SETTLE_MS)
            return
        self.choices.show()
        current = self._tabs.currentIndex
        for number, form in enumerate(self._forms):
            # Or else every tab would be as tall as the tallest.
            form.widget.visible = number == current
        self._steps[current].refresh()

    def close(self) -> None:
        self._observers.removeObservers()
        self.choices.close()
        self.runner.cancel()
        self.runner.attempt(self.worklist.abandon)
        if self.gaze:
            self.gaze.close()
        self._soon.stop()

    def _tab(self, prefix: str, title: str) -> Form:
        self._forms.append(Form(prefix, self.choices, self.runner))
        self._tabs.addTab(side_by_side(self._forms[-1].widget), title)
        return self._forms[-1]

    def _open_adapt(self) -> None:
        self._tabs.currentIndex = [form.prefix for form in self._forms].index("adapt")

    def _scene_changed(self, caller: Node, event: str) -> None:
        self._soon.start(_SETTLE_MS)

    def _scene_closing(self, caller: Node, event: str) -> None:
        self.runner.forget()
        self.runner.attempt(self.worklist.abandon)
