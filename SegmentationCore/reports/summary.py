"""What a run did, without pictures, paths or the names of cases, and so fit to share."""

import platform
import statistics
from collections import Counter
from collections.abc import Sequence

import msgspec

from SegmentationCore.events import Event, GazeTally, Losses
from SegmentationCore.metrics.results import Evaluation
from SegmentationCore.models.description import ModelDescription
from SegmentationCore.results import CaseResult
from SegmentationCore.version import __version__


def training_summary(
    model: ModelDescription, history: Sequence[Event], minutes: float, validation: Evaluation | None
) -> bytes:
    return _summary(
        lineage=model.lineage,
        minutes=round(minutes, 2),
        last_losses=[event.values for event in history if isinstance(event, Losses)][-1],
        validation=validation and validation.labels,
    )


def segmentation_summary(model: ModelDescription, cases: Sequence[CaseResult]) -> bytes:
    done = [case for case in cases if case.status == "ok"]
    structures = {
        name: {
            "median_quality": round(statistics.median(case.qualities[name] for case in done), 3),
            "flagged": sum(any(f.startswith(f"{name}: ") for f in case.flags) for case in done),
        }
        for name in model.names.values()
    }
    statuses = Counter(case.status for case in cases)
    return _summary(lineage=model.lineage, cases=statuses, structures=structures)


def gaze_summary(tally: GazeTally) -> bytes:
    return _summary(unit=tally.unit, used=tally.used, unused=tally.unused, cases=tally.cases)


def _summary(**facts: object) -> bytes:
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return msgspec.json.format(
        msgspec.json.encode({"version": __version__, "system": system} | facts)
    )
