"""A control for each of the core's settings."""

from collections.abc import Callable

import msgspec
from msgspec import inspect

from SegAdaptLib.panels.form import Form
from SegmentationCore.presets import PRESETS, resolve
from SegmentationCore.settings import TrainingSettings, descriptions


def setting_rows(
    form: Form, kind: type[TrainingSettings], preset: Callable[[], str]
) -> Callable[[], dict[str, str]]:
    """Returns what gives the settings that the user changed, as text."""
    tips, fields, typed = descriptions(kind), {}, {}
    for field in msgspec.structs.fields(kind):
        name, options = field.name, _options(inspect.type_info(field.type))
        if options:
            texts = {"": "As in the preset"} | {option: option for option in options}
            fields[name] = form.choice(f"set_{name}", name, tips[name], texts)
        else:
            fields[name] = typed[name] = form.text(f"set_{name}", name, tips[name])
    values = {name: resolve(kind, name, {}) for name in PRESETS[kind]}

    def show() -> None:
        presets = [values[name] for name in ([preset()] if preset() else ["fast", "full"])]
        for name, field in typed.items():
            texts = dict.fromkeys(_as_typed(getattr(each, name)) for each in presets)
            field.widget.placeholderText = ", or on a GPU ".join(texts)

    form.choices.watchers.append(show)
    return lambda: {name: field.value() for name, field in fields.items() if field.value()}


def _options(info: inspect.Type) -> list[str]:
    match info.type if isinstance(info, inspect.Metadata) else info:
        case inspect.LiteralType(values=values):
            return list(map(str, values))
        case inspect.BoolType():
            return ["true", "false"]
    return []


def _as_typed(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
