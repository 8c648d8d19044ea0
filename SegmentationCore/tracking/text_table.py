"""Tables of text as trackers and spreadsheets save them."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Array

Columns = Mapping[str, int]

_SEPARATORS = ("\t", ";", ",", "|", " ")
_LINES_SEARCHED = 100
_MAX_BYTES = 2 << 30
_MISSING = ["", ".", "-", "nan", "-nan", "na", "n/a", "#n/a", "null", "none"]
# A pattern that starts with a plain character is found many times faster.
_COMMENT = re.compile(r"#(?<=^#)(?: .*)?$", re.MULTILINE)
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*(e[-+]?\d+)?|nan|\.", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Cells and headings, by the role that each column plays. The index is the line number."""

    path: Path
    cells: pd.DataFrame
    headings: dict[str, str]

    def __contains__(self, role: str) -> bool:
        return role in self.cells

    def text(self, role: str) -> pd.Series:
        return self.cells[role].fillna("").astype(str).str.strip()

    def numbers(self, role: str, part: int = 0, *, mostly_whole: bool = False) -> Array:
        """NaN where missing. Of a pair such as `(0.1, 0.6)`, `part` says which."""
        if self.cells[role].dtype.kind in "iuf":
            return np.array(self.cells[role], float)
        text = self.text(role).str.lower()
        # A lone number in brackets is a spreadsheet's negative one, and is refused below.
        if text.str.match(r"\(.*,.*\)").any():
            text = text.str.strip("()").str.split(",").str[part].fillna("").str.strip()
        text = text.mask(text.isin(_MISSING), "")
        values = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
        unclear = (values.isna() & (text != "")) | _may_be_thousands(text, mostly_whole)
        if unclear.any():
            line = unclear.idxmax()
            raise InputError(
                f"{self.path} has '{self.cells[role][line]}' for {role} in line {line}: "
                "save plain numbers, without units or thousands separators."
            )
        return np.array(values, float)


def read_text(path: Path, **detection: Any) -> str:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(
                f"{path} is too large (the limit is 2 GiB): split it, or drop columns."
            )
        decoded = charset_normalizer.from_bytes(path.read_bytes(), **detection).best()
    except OSError as error:
        raise InputError(f"{path} cannot be opened: check the path.") from error
    if decoded is None:
        raise InputError(f"{path} is not a text file: save it as plain text, such as CSV.")
    # `\r+` means the same, and is found twenty times as slowly.
    return re.sub(r"\r\r*\n?", "\n", str(decoded).lstrip("\ufeff"))


def parse_table(
    path: Path,
    text: str,
    recognise: Callable[[Sequence[str]], Columns | None],
    headless: Callable[[int], Columns | None] = lambda count: None,
) -> Table | None:
    """Find the table below any preamble, or return None.

    Args:
        recognise: Gives the place of each role among a line's cells, if they are the headings.
        headless: Gives the same from the number of columns, for a table without headings.
    """
    lines = text.split("\n", _LINES_SEARCHED)
    for number, line in enumerate(lines[:_LINES_SEARCHED]):
        for separator in _SEPARATORS:
            cells = _cells(line.lstrip("#"), separator)
            if columns := recognise(cells):
                headings = {role: cells[place] for role, place in columns.items()}
                return Table(
                    path, _read(path, lines, number + 1, separator, cells, columns), headings
                )
            if len(cells) > 1 and all(map(_NUMBER.fullmatch, cells)) and line[0] != "#":
                above = [each for each in lines[:number] if each.strip() and each[0] != "#"]
                has_headings = above and len(_cells(above[-1], separator)) == len(cells)
                if has_headings or not (columns := headless(len(cells))):
                    return None
                return Table(path, _read(path, lines, number, separator, cells, columns), {})
    return None


def heading_key(heading: str) -> str:
    return re.sub(r"[\s_]+", "_", heading.strip().casefold())


def place_of(name: str, headings: Sequence[str]) -> int | None:
    """Which heading is `name`, perhaps followed by a unit or a date in brackets."""
    keys, wanted = [heading_key(heading) for heading in headings], heading_key(name)
    bare = [re.sub(r"_?[(\[].*", "", key) for key in keys]
    for candidates in (keys, bare):
        if candidates.count(wanted) == 1:
            return candidates.index(wanted)
    return None


def _cells(line: str, separator: str) -> list[str]:
    line = line[:10_000].strip(" ")
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def _read(
    path: Path, lines: list[str], first: int, separator: str, cells: list[str], columns: Columns
) -> pd.DataFrame:
    width = max(
        len(cells), *(line.count(separator) + 1 for line in lines[first - 1 : first + 1] or [""])
    )
    as_text = [
        p for role, p in columns.items() if separator == ";" or role in ("image", "recording")
    ]
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            table = pd.read_csv(
                io.StringIO(_COMMENT.sub("", "\n".join(lines[first:]))),
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                index_col=False,
                dtype=dict.fromkeys(as_text, str),
                keep_default_na=False,
                na_values=[""],
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
        if table.iloc[:, len(cells) :].notna().any(axis=None):
            raise pd.errors.ParserError
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError(
            f"{path} has rows with more cells than headings, or an unclosed quote: "
            "export it again, with a separator that its values do not contain."
        ) from error
    table.index += first + 1
    return pd.DataFrame({role: table[place] for role, place in columns.items()}).dropna(how="all")


def _may_be_thousands(text: pd.Series, mostly_whole: bool) -> pd.Series:
    """`1.200` among `800` and `1.400`, where no value shows the mark to be a decimal one."""
    grouped = text.str.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}")
    lost = text.isin(["", "0", "-1"])
    small = text.str.fullmatch(r"-?\d{1,3}") & ~lost
    return grouped & (mostly_whole or small.any()) & (grouped | small | lost).all()
