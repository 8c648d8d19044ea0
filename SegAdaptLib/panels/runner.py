"""The part of a panel that runs one job at a time, and shows how it goes and how it ends."""

import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import qt

from SegAdaptLib.errors import JobCancelled, JobFailed
from SegAdaptLib.jobs import Job
from SegAdaptLib.panels import widgets
from SegAdaptLib.panels.loss_plot import loss_plot
from SegAdaptLib.panels.widgets import Widget
from SegAdaptLib.panels.wording import in_panel_words, table_text, time_left
from SegAdaptLib.worker import explained
from SegmentationCore import InputError, TrainingError, tables
from SegmentationCore.events import (
    CaseTable,
    Event,
    GazeTally,
    Listener,
    Losses,
    Notice,
    Preview,
    Progress,
    RoundScored,
    ignore,
)

Result = TypeVar("Result")

_POLL_MS = 100
_PROBLEMS_SHOWN = 4
_PICTURE_HEIGHT = 150


class Runner:
    """
    Attributes:
        notices: What the last job had to say.
    """

    def __init__(self) -> None:
        self.notices: list[str] = []
        self._buttons: list[Widget] = []
        self._job: Job[Any] | None = None
        self._losses: list[Losses] = []
        self._begun: dict[str, tuple[float, int]] = {}
        self._report: Path | None = None
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._poll)

        self._message, self._stage = widgets.text_label(), widgets.text_label()
        self._message.objectName, self._stage.objectName = "message", "stage"
        self._bar, self._log = qt.QProgressBar(), widgets.log_view()
        self._plot, self._preview = qt.QLabel(), qt.QLabel()
        self._plot.objectName, self._preview.objectName = "losses", "preview"
        self._plot.toolTip = "Each loss over the steps so far, on a scale of its own."
        self._preview.toolTip = "What the network makes of the first case at the moment."
        cancel = widgets.button("Cancel", "Stop this work. Finished files stay.", self.cancel)
        self._running = widgets.side_by_side(self._bar, cancel)
        self._pictures = widgets.side_by_side(self._plot, self._preview)
        self._open = widgets.button("Open report", "Show it in the browser.", self._open_report)
        log = widgets.collapsible("Log", "What has been done so far.")
        qt.QVBoxLayout(log).addWidget(self._log)
        self.widget = qt.QWidget()
        layout = qt.QVBoxLayout(self.widget)
        for widget in (self._stage, self._running, self._message, self._open, self._pictures):
            layout.addWidget(widget)
            widget.hide()
        layout.addWidget(log)

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def button(self, text: str, tip: str, action: Callable[[], object]) -> Widget:
        self._buttons.append(widgets.button(text, tip, lambda: self.attempt(action)))
        return self._buttons[-1]

    def attempt(self, action: Callable[[], object]) -> None:
        """Do it, and show the cause and the remedy if it fails."""
        try:
            action()
        except JobCancelled as error:
            self.say(str(error))
        except InputError as error:
            self._refuse(error.problems)
        except (TrainingError, JobFailed) as error:
            self._refuse([str(error)])
        except Exception as error:
            self._log.appendPlainText(traceback.format_exc())
            self._refuse([explained(error)])

    def run(
        self, job: Job[Result], done: Callable[[Result], None], listener: Listener = ignore
    ) -> None:
        self._job, self._done, self._listener = job, done, listener
        self._losses, self._begun, self.notices = [], {}, []
        self.say("")
        self._pictures.hide()
        self._plot.text = self._preview.text = ""
        self._stage.text, self._bar.maximum = "Starting", 0
        self._set_busy(True)
        self._timer.start(_POLL_MS)

    def say(self, text: str, report: Path | None = None) -> None:
        widgets.show_message(self._message, text)
        self._report, self._open.visible = report, report is not None
        if text:
            self._log.appendPlainText(text)

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()
            self._poll()

    def forget(self) -> None:
        """Cancel, and clear whatever shows a patient."""
        self.cancel()
        self.say("")
        self._pictures.hide()
        self._log.clear()

    def _poll(self) -> None:
        job, plotted = self._job, len(self._losses)
        if job is None:
            return
        is_over = job.poll(self._listen)
        if len(self._losses) > plotted:
            self._show_picture(self._plot, loss_plot(self._losses, _PICTURE_HEIGHT))
        if is_over:
            self._job = None
            self._timer.stop()
            self._set_busy(False)
            self.attempt(lambda: self._done(job.wait()))

    def _listen(self, event: Event) -> None:
        self._listener(event)
        match event:
            case Progress():
                self._advance(event)
            case Losses():
                self._losses.append(event)
            case Preview():
                self._show_picture(self._preview, event.picture)
            case Notice():
                self.notices.append(in_panel_words(event.text))
                self._log.appendPlainText(self.notices[-1])
            case RoundScored():
                self._log.appendPlainText(f"Round {event.round}: score {event.score:.3f}")
            case CaseTable():
                self._log.appendPlainText(table_text(tables.labelled_sizes(event)))
            case GazeTally():
                self._log.appendPlainText(table_text(tables.gaze_use(event)))

    def _advance(self, event: Progress) -> None:
        now = time.monotonic()
        if not event.done:
            self._begun.pop(event.stage, None)
        since, first = self._begun.setdefault(event.stage, (now, event.done))
        left = time_left(now - since, event.done - first, event.total - event.done)
        self._stage.text = f"{event.stage}: {event.done} of {event.total}{left}"
        self._bar.maximum = event.total if event.total > 1 else 0
        self._bar.value = event.done

    def _show_picture(self, label: Widget, uri: str) -> None:
        label.text = f'<img src="{uri}" height="{_PICTURE_HEIGHT}">'
        self._pictures.show()

    def _refuse(self, problems: Sequence[str]) -> None:
        lines = [in_panel_words(problem) for problem in problems]
        self.say("\n".join(lines))
        if (more := len(lines) - _PROBLEMS_SHOWN) > 0:
            lines[_PROBLEMS_SHOWN:] = [f"The log has {more} more."]
        widgets.show_message(self._message, "\n".join(lines), is_failure=True)

    def _set_busy(self, is_busy: bool) -> None:
        self._stage.visible = self._running.visible = is_busy
        for button in self._buttons:
            button.enabled = not is_busy

    def _open_report(self) -> None:
        if self._report:
            qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(self._report.resolve())))
