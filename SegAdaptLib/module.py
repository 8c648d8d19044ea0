"""What makes a Slicer module of a logic and a panel. It needs no package that may be missing."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import slicer
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

if TYPE_CHECKING:
    from SegAdaptLib.logic import Logic as Logic

_LEAST_SAMPLE_DICE = 0.5


def make_logic(module_name: str, *, echo: bool) -> "Logic":
    from SegAdaptLib.installer import require_packages

    require_packages()
    from SegAdaptLib.echo_logic import EchoLogic
    from SegAdaptLib.logic import Logic

    return (EchoLogic if echo else Logic)(module_name)


class Module(ScriptedLoadableModule):
    title: str
    summary: str

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = self.title
        parent.categories = ["Segmentation"]
        parent.dependencies = ["Segmentations", "Sequences"]
        parent.contributors = ["The SegAdapt contributors"]
        parent.helpText = (
            f"{self.summary} To try it, press Load sample data and then Apply. "
            "For research only: it is not a medical device, so check every result."
        )
        parent.acknowledgementText = (
            "The starter models were trained on CHAOS (Kavur et al., 2021) and CAMUS "
            "(Leclerc et al., 2019), and are under CC BY-NC-SA 4.0."
        )


class ModuleWidget(ScriptedLoadableModuleWidget):
    """Offers to install what is missing, and then shows the panel."""

    make_logic: Callable[[], Any]

    def setup(self) -> None:
        from SegAdaptLib import installer

        super().setup()
        self.logic: Any = None
        self.panel: Any = None
        if installer.missing():
            from SegAdaptLib.panels.installing import InstallPage

            self.install_page = InstallPage(self._show_panel)
            self.layout.addWidget(self.install_page.widget)
        else:
            self._show_panel()

    def enter(self) -> None:
        if self.panel:
            self.panel.refresh()

    def cleanup(self) -> None:
        if self.panel:
            self.panel.close()

    def _show_panel(self) -> None:
        from SegAdaptLib.panels.panel import Panel

        self.logic = self.make_logic()
        self.panel = Panel(self.logic)
        self.layout.addWidget(self.panel.widget)


class ModuleTest(ScriptedLoadableModuleTest):
    """The self-test, which runs in the application."""

    def setUp(self) -> None:
        slicer.mrmlScene.Clear(0)

    def segment_sample(self, logic: "Logic", **options: Any) -> None:
        volume, reference = logic.load_sample()
        result = logic.segment(images=volume, **options).wait()
        scores = logic.evaluate(predictions=result.segmentation, labels=reference).wait().scores
        assert (scores.mean.dice or 0) > _LEAST_SAMPLE_DICE, scores.labels
