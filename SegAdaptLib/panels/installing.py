"""The page of a first use. Needs no package that may be missing."""

from collections.abc import Callable

import qt

from SegAdaptLib import installer
from SegAdaptLib.errors import JobFailed
from SegAdaptLib.panels import widgets


class InstallPage:
    def __init__(self, installed: Callable[[], None]) -> None:
        self._installed = installed
        self.widget = qt.QWidget()
        names = ", ".join(requirement.name for requirement in installer.missing())
        self._wheels = widgets.path_edit("folder")
        self._wheels.toolTip = (
            "Without internet: a folder of wheels (.whl). Otherwise leave it empty."
        )
        self._button = widgets.button(
            "Install", "Install these into Slicer's Python.", self._install
        )
        self._bar, self._message, self._log = (
            qt.QProgressBar(),
            widgets.text_label(),
            widgets.log_view(),
        )
        self._bar.maximum, self._message.objectName = 0, "message"
        self._bar.hide()
        layout = qt.QFormLayout(self.widget)
        layout.addRow(
            widgets.text_label(
                f"SegAdapt needs these Python packages: {names}. Installing them takes a few "
                "minutes, and leaves Slicer's own packages as they are."
            )
        )
        layout.addRow("Offline folder:", self._wheels)
        for widget in (self._button, self._bar, self._message, self._log):
            layout.addRow(widget)

    def _install(self) -> None:
        self._button.enabled, self._bar.visible = False, True
        widgets.show_message(self._message, "")
        try:
            installer.install(self._wheels.currentPath or None, self._log.appendPlainText)
        except (JobFailed, OSError) as error:
            widgets.show_message(self._message, str(error), is_failure=True)
        else:
            self.widget.hide()
            self._installed()
        finally:
            self._button.enabled, self._bar.visible = True, False
