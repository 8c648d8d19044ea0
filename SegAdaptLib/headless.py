"""For scripts that Slicer runs without a window."""

import sys
import traceback
from collections.abc import Callable

import slicer

from SegAdaptLib.errors import JobFailed
from SegmentationCore.errors import FAILED, InputError, TrainingError, exit_status
from SegmentationCore.events import Event, Notice, Progress


def exit_after(main: Callable[[], int]) -> None:
    """Run it, and close Slicer, which would stay open, with the command line's exit status."""
    status = FAILED
    try:
        status = main()
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except (InputError, TrainingError, JobFailed, OSError) as error:
        print(error, file=sys.stderr)
        status = exit_status(error)
    except Exception:
        traceback.print_exc()
    slicer.util.exit(status)


def print_progress(event: Event) -> None:
    """A listener that prints notices, and each tenth of a stage."""
    if isinstance(event, Notice):
        print(event.text, flush=True)
    elif isinstance(event, Progress) and event.done % max(1, event.total // 10) == 0:
        print(f"{event.stage} {event.done}/{event.total}", flush=True)
