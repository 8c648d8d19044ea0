"""The process in which a verb runs. It imports nothing of Slicer's.

A job's folder is private to the user and holds only what these two processes wrote, so its files
can be pickles.
"""

import _thread
import os
import pickle
import shutil
import signal
import sys
import threading
import time
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

import SegmentationCore as core
from SegAdaptLib.errors import JobFailed
from SegmentationCore.events import Checked, Event, to_json_line

TASK, EVENTS, OUTCOME = "task", "events", "outcome"
# The worker stops when this file is gone. No signal would pass PythonSlicer, which is a launcher.
WANTED = "wanted"
GRACE_SECONDS = 2


@dataclass(frozen=True)
class Task:
    verb: str
    arguments: dict[str, Any]
    check_only: bool = False


class _ChecksDone(Exception):
    pass


def main() -> None:
    folder, slicer = Path(sys.argv[2]), psutil.Process(int(sys.argv[3]))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_watch, args=(folder, slicer), daemon=True).start()
    try:
        with (folder / TASK).open("rb") as file:
            task = pickle.load(file)
        (folder / TASK).unlink()
        with (partial := folder / "partial").open("wb") as file:
            pickle.dump(_outcome(task, folder), file, pickle.HIGHEST_PROTOCOL)
        partial.replace(folder / OUTCOME)
    except KeyboardInterrupt:
        pass
    except Exception:
        traceback.print_exc()
    _leave(folder, slicer)


def _outcome(task: Task, folder: Path) -> object:
    with (folder / EVENTS).open("ab", buffering=0) as events:

        def listen(event: Event) -> None:
            events.write(to_json_line(event))
            if task.check_only and isinstance(event, Checked):
                raise _ChecksDone(event)

        try:
            return getattr(core, task.verb)(**task.arguments, listener=listen)
        except _ChecksDone as done:
            return done.args[0]
        except (core.InputError, core.TrainingError) as error:
            return error
        except Exception as error:
            traceback.print_exc()
            return JobFailed(explained(error))


def explained(error: Exception) -> str:
    cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
    if isinstance(error, MemoryError) or "memory" in cause.lower():
        return (
            "There was not enough memory: close other programs, choose the fast preset or a "
            "smaller batch_size, or run on the CPU."
        )
    if isinstance(error, ImportError):
        return f"A package cannot be loaded ({cause}): restart Slicer, or install it again."
    if isinstance(error, OSError):
        return f"A file could not be used ({cause}): check its permissions and the free space."
    return f"SegAdapt has a fault ({cause}): please report it, with the log."


def _watch(folder: Path, slicer: psutil.Process) -> None:
    while (folder / WANTED).exists() and _is_alive(slicer):
        time.sleep(0.1)
    # First gently, so that a half-written result is removed.
    _thread.interrupt_main()
    time.sleep(GRACE_SECONDS)
    _leave(folder, slicer)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def _leave(folder: Path, slicer: psutil.Process) -> None:
    if not _is_alive(slicer):
        shutil.rmtree(folder, ignore_errors=True)
    # Unloading torch would keep the user waiting for half a second.
    os._exit(0)
