"""Segmenting many scans, with no core left idle. Needs no torch if all are up to date."""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from SegmentationCore.errors import NO_MEMORY, InputError, Skipped, as_refusal
from SegmentationCore.events import Listener, Progress
from SegmentationCore.geometry.image import Image
from SegmentationCore.images.source import Source
from SegmentationCore.results import CaseResult
from SegmentationCore.runs.result_folder import ResultFolder

if TYPE_CHECKING:
    from SegmentationCore.runs.segmentation import SegmentationRun

# Half of a case's work runs on one core only. Each further case adds its memory.
_CASES_AT_ONCE = 2


def segment_cases(
    sources: Sequence[Source],
    start: Callable[[], "SegmentationRun"],
    folder: ResultFolder | None,
    translated: bool,
    listener: Listener,
) -> list[tuple[CaseResult, bool]]:
    """Each result, and whether it was kept from an earlier run."""
    results: list[tuple[CaseResult, bool]] = []

    def add(case: CaseResult, is_kept: bool) -> None:
        results.append((case, is_kept))
        listener(Progress("Segmenting", len(results), len(sources)))

    listener(Progress("Segmenting", 0, len(sources)))
    needed = []
    for source in sources:
        if folder and (earlier := folder.up_to_date(source)):
            add(earlier, True)
        else:
            needed.append(source)
    if not needed:
        return results
    # Readers change the warning filters, which threads may put back in the wrong order.
    with warnings.catch_warnings(), ExitStack() as stack:
        pool = ThreadPoolExecutor(_CASES_AT_ONCE)
        stack.callback(pool.shutdown, cancel_futures=True)
        first = needed[0] = _read_ahead(needed[0], pool)
        if folder and first.path:
            pool.submit(lambda: first.fingerprint)
        run = start()
        at_once = stack.enter_context(run.device.shared_by(min(len(needed), _CASES_AT_ONCE)))
        work = partial(_segment_case, run, folder, translated)
        # In this thread, a lone case can be interrupted.
        cases, crowded_out = pool.map(work, needed) if at_once > 1 else map(work, needed), []
        for source, case in zip(needed, cases, strict=True):
            if at_once > 1 and NO_MEMORY in case.error:
                crowded_out.append(source)
            else:
                add(case, False)
    for source in crowded_out:
        add(work(source), False)
    return results


def _read_ahead(source: Source, pool: ThreadPoolExecutor) -> Source:
    """Reading a scan takes about as long as importing torch."""
    waiting = [pool.submit(source.load)]

    def load() -> Image:
        return waiting.pop().result() if waiting else source.load()

    return replace(source, load=load)


def _segment_case(
    run: "SegmentationRun", folder: ResultFolder | None, translated: bool, source: Source
) -> CaseResult:
    try:
        with as_refusal(source.origin):
            case, draw = run.segment(source, translated=translated)
            case = replace(case, series=source.series)
            return folder.write_case(source, case, draw()) if folder else case
    except InputError as error:
        text = str(error)
        if folder and folder.labels(source).exists():
            text += f" {folder.labels(source)} is from an earlier run."
        status: Literal["skipped", "failed"] = "skipped" if isinstance(error, Skipped) else "failed"
        return CaseResult(source.name, status, error=text, series=source.series)
