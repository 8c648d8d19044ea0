"""A verb that runs in another process, as Slicer sees it."""

import atexit
import os
import pickle
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

import psutil
import slicer

from SegAdaptLib.errors import JobCancelled, JobFailed
from SegAdaptLib.python_slicer import start_python
from SegAdaptLib.worker import EVENTS, GRACE_SECONDS, OUTCOME, TASK, WANTED, Task
from SegmentationCore.events import Listener, Notice, from_json_line, ignore

Result = TypeVar("Result")

_PREFIX = "segadapt-job-"
_PROGRAM = "import sys; sys.path[0] = sys.argv[1]; from SegAdaptLib.worker import main; main()"


class Job(Generic[Result]):
    """Starts at once. Closing the scene or Slicer cancels it.

    `finish` turns the verb's result into the job's, and may add nodes to the scene.
    """

    def __init__(self, task: Task, finish: Callable[[Any], Result] = lambda result: result) -> None:
        self._finish = finish
        self._outcome: Result | Exception | None = None
        self._last_line = ""
        remove_abandoned_folders()
        with ExitStack() as undo:
            self._folder = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-"))
            undo.callback(shutil.rmtree, self._folder, ignore_errors=True)
            with (self._folder / TASK).open("wb") as file:
                pickle.dump(task, file, pickle.HIGHEST_PROTOCOL)
            for name in (WANTED, EVENTS, "output"):
                (self._folder / name).touch()
            self._events = undo.enter_context((self._folder / EVENTS).open("rb"))
            self._output = undo.enter_context((self._folder / "output").open("rb"))
            self._process = self._start()
            undo.callback(self._stop)
            scene = slicer.mrmlScene
            observer = scene.AddObserver(scene.StartCloseEvent, lambda *_: self.cancel())
            undo.callback(scene.RemoveObserver, observer)
            atexit.register(self.cancel)
            undo.callback(atexit.unregister, self.cancel)
            self._undo = undo.pop_all()

    def poll(self, listener: Listener = ignore) -> bool:
        """Pass on what has happened since the last call, and say whether the job is over."""
        if self._outcome is None:
            has_ended = self._process.poll() is not None
            self._forward(listener)
            if has_ended:
                self._outcome = self._collect()
        return self._outcome is not None

    def wait(self, listener: Listener = ignore) -> Result:
        """The result, or else the job's error is raised. Slicer goes on responding meanwhile."""
        try:
            while not self.poll(listener):
                slicer.app.processEvents()
                time.sleep(0.02)
        finally:
            self.cancel()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        assert self._outcome is not None
        return self._outcome

    def cancel(self) -> None:
        if self._outcome is None:
            self._outcome = JobCancelled("Cancelled.")
            self._undo.close()

    def _start(self) -> "subprocess.Popen[bytes]":
        root, folder = str(Path(__file__).parents[1]), str(self._folder)
        # What libraries put in temporary files then goes when the job's folder does.
        environment = os.environ | {"TMPDIR": folder, "PYTHONIOENCODING": "utf-8"}
        with (self._folder / "output").open("ab") as output:
            arguments = ["-u", "-c", _PROGRAM, root, folder, str(os.getpid())]
            return start_python(arguments, stdout=output, env=environment)

    def _forward(self, listener: Listener) -> None:
        for line in self._events.readlines():
            if line.endswith(b"\n"):
                listener(from_json_line(line))
            else:
                self._events.seek(-len(line), os.SEEK_CUR)
        if text := self._output.read().decode(errors="replace").strip():
            self._last_line = text.splitlines()[-1]
            listener(Notice(text))

    def _collect(self) -> Result | Exception:
        with self._undo:
            if not (self._folder / OUTCOME).exists():
                said = f" Its last words were: {self._last_line}" if self._last_line else ""
                return JobFailed(
                    "The working process ended before it was done, most often for want of memory: "
                    f"close other programs or choose the fast preset, and try again.{said}"
                )
            with (self._folder / OUTCOME).open("rb") as file:
                outcome = pickle.load(file)
        try:
            return outcome if isinstance(outcome, Exception) else self._finish(outcome)
        except Exception as error:
            return error

    def _stop(self) -> None:
        (self._folder / WANTED).unlink(missing_ok=True)
        try:
            self._process.wait(2 * GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            for process in psutil.Process(self._process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self._process.kill()
            self._process.wait()


def remove_abandoned_folders() -> None:
    """Those left when Slicer and its worker died together, as in a power cut."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}[0-9]*-*"):
        if not psutil.pid_exists(int(folder.name.split("-")[2])):
            shutil.rmtree(folder, ignore_errors=True)
