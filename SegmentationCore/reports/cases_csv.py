"""`cases.csv`: a row for each case that was segmented into a folder."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from SegmentationCore.outputs import is_own_result, write_result
from SegmentationCore.results import CaseResult

_FIRST_COLUMNS = ["case", "status", "quality", "flags", "error"]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_cases_csv(path: Path, cases: Sequence[CaseResult]) -> None:
    """Rows of earlier runs stay, as their results do."""
    rows = {}
    if is_own_result(path):
        with path.open(encoding="utf-8", newline="") as earlier:
            rows = {row["case"]: row for row in csv.DictReader(earlier)}
    rows |= {row["case"]: row for row in map(_row, cases)}
    text = io.StringIO()
    columns = dict.fromkeys([*_FIRST_COLUMNS, *(column for row in rows.values() for column in row)])
    writer = csv.DictWriter(text, list(columns))
    writer.writeheader()
    writer.writerows(rows.values())
    write_result(path, text.getvalue().encode(errors="replace"))


def _row(case: CaseResult) -> dict[str, str]:
    return {
        "case": _as_text(case.name),
        "status": case.status,
        "quality": "" if case.quality is None else f"{case.quality:.3f}",
        "flags": _as_text("; ".join(case.flags)),
        "error": _as_text(case.error),
        **{_as_text(f"{name}_ml"): f"{volume:.2f}" for name, volume in case.volumes_ml.items()},
    }


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell
