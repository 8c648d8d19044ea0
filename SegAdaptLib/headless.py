"""For scripts that Slicer runs without a window.

Importing this needs no package that may be missing, or the error would leave Slicer open.
"""

import sys
import traceback
from collections.abc import Callable

import slicer

from SegAdaptLib.errors import JobFailed
from SegAdaptLib.installer import require_packages


def exit_after(main: Callable[[], object]) -> None:
    """Close Slicer with the exit status that suits what `main` returns or raises."""
    status = 1
    try:
        require_packages()
        status = _status_of(main)
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except JobFailed as error:
        print(error, file=sys.stderr)
    except Exception:
        traceback.print_exc()
    slicer.util.exit(status)


def print_progress(event: object) -> None:
    """A listener that prints notices, and each tenth of a stage."""
    from SegmentationCore.events import Notice, Progress

    if isinstance(event, Notice):
        print(event.text, flush=True)
    elif isinstance(event, Progress) and event.done % max(1, event.total // 10) == 0:
        print(f"{event.stage} {event.done}/{event.total}", flush=True)


def _status_of(main: Callable[[], object]) -> int:
    from SegmentationCore.errors import SOME_CASES_FAILED, InputError, TrainingError, exit_status

    try:
        return SOME_CASES_FAILED if getattr(main(), "failed", None) else 0
    except (InputError, TrainingError, OSError) as error:
        print(error, file=sys.stderr)
        return exit_status(error)
