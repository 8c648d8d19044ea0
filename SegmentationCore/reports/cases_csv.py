"""The CSV files of `segment`: a row for each case, and one for each frame of a cine."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from SegmentationCore.outputs import is_own_result, locked, write_result
from SegmentationCore.results import CaseResult

Row = dict[str, str | float | None]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_cases_csv(path: Path, cases: Sequence[CaseResult]) -> None:
    """Rows of earlier runs stay, as their results do."""
    with locked(path.parent):
        rows = read_cases_csv(path) | {case.name: _row(case) for case in cases}
        write_result(path, csv_bytes(list(rows.values())))


def read_cases_csv(path: Path) -> dict[str, dict[str, str]]:
    """The rows by case, or none if the file is not as SegAdapt wrote it."""
    if not is_own_result(path):
        return {}
    with path.open(encoding="utf-8", newline="") as file:
        rows = [
            {_as_written(k): _as_written(v) for k, v in row.items()} for row in csv.DictReader(file)
        ]
    return {row["case"]: row for row in rows}


def areas_csv_bytes(case: CaseResult) -> bytes:
    """A row for each frame of a cine."""
    rows = []
    for frame, areas in enumerate(zip(*case.areas.values(), strict=True)):
        time = {"time_ms": f"{frame * case.frame_ms:.1f}"} if case.frame_ms else {}
        sizes = _sizes(dict(zip(case.areas, areas, strict=True)), case.unit)
        rows.append({"frame": str(frame), **time, **sizes})
    return csv_bytes(rows)


def csv_bytes(rows: Sequence[Mapping[str, str | float | None]]) -> bytes:
    text = io.StringIO()
    rows = [
        {
            _as_text(key): _as_text(cell) if isinstance(cell, str) else cell
            for key, cell in row.items()
        }
        for row in rows
    ]
    writer = csv.DictWriter(text, list(dict.fromkeys(column for row in rows for column in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode(errors="replace")


def _sizes(sizes: dict[str, float], unit: str) -> dict[str, str]:
    return {f"{name}_{unit.lower()}": f"{size:.2f}" for name, size in sizes.items()}


def _row(case: CaseResult) -> dict[str, str]:
    return {
        "case": case.name,
        "status": case.status,
        "quality": "" if case.quality is None else f"{case.quality:.3f}",
        "flags": "; ".join(case.flags),
        "error": case.error,
        **({"series": case.series} if case.series else {}),
        **_sizes(case.sizes, case.unit),
        **_sizes({name: min(areas) for name, areas in case.areas.items()}, f"min_{case.unit}"),
        **_sizes({name: max(areas) for name, areas in case.areas.items()}, f"max_{case.unit}"),
        **{f"{name}_quality": f"{score:.3f}" for name, score in case.qualities.items()},
    }


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell


def _as_written(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell
