import re
from pathlib import Path

import msgspec
import pytest

from SegmentationCore.presets import PRESETS, resolve
from SegmentationCore.settings import descriptions

TITLES = ["pretrain, MRI and CT", "adapt, MRI and CT", "pretrain, echo", "adapt, echo"]


def as_typed(value):
    return (
        ",".join(map(as_typed, value))
        if isinstance(value, tuple)
        else re.sub(r"\.0$", "", str(value)).lower()
    )


def table(kind):
    presets = {name: resolve(kind, name, {}) for name in PRESETS[kind]}
    lines = [f"| Setting | {' | '.join(presets)} | Meaning |", "|---" * (len(presets) + 2) + "|"]
    for field in msgspec.structs.fields(kind):
        fast, *others = (as_typed(getattr(each, field.name)) for each in presets.values())
        values = " | ".join([fast, *("" if value == fast else value for value in others)])
        lines.append(f"| `{field.name}` | {values} | {descriptions(kind)[field.name]} |")
    return "\n".join(lines)


@pytest.mark.parametrize(("title", "kind"), list(zip(TITLES, PRESETS, strict=True)))
def test_the_manual_has_every_setting_as_it_is(title, kind):
    manual = (Path(__file__).parents[1] / "docs" / "settings.md").read_text(encoding="utf-8")
    assert f"## {title}\n\n{table(kind)}\n" in manual, table(kind)


@pytest.mark.parametrize("kind", PRESETS)
def test_the_manuals_values_can_be_typed(kind):
    typed = {name: as_typed(value) for name, value in msgspec.structs.asdict(kind()).items()}
    assert resolve(kind, "fast", typed) == kind()
