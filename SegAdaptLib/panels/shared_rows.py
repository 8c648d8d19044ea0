"""Rows that several steps have."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import SegmentationCore as core
from SegAdaptLib.panels import widgets
from SegAdaptLib.panels.choices import Choices
from SegAdaptLib.panels.form import Field, Form
from SegmentationCore.models.header import SUFFIX
from SegmentationCore.models.starters import STARTERS, model_path

MODEL_FILES = [f"SegAdapt models (*{SUFFIX})"]
_OWN = "file"


def model_rows(form: Form, *, echo: bool) -> Callable[[], str]:
    """A starter model or a file, with what it outlines and its licence."""
    suited = [name for name in STARTERS if (core.info(name).modality == "echo") == echo]
    options = {name: f"{name} (starter model)" for name in suited} | {_OWN: "From a file"}
    source = form.choice(
        "model", "Model", "A model that comes with SegAdapt, or your own.", options
    )
    tip = "A file that Pre-train or Adapt wrote."
    file, about = form.path("model_file", "Model file", tip, "file", MODEL_FILES), form.note()

    def chosen() -> Field:
        return file if source.value() == _OWN else source

    def show() -> None:
        file.set_visible(source.value() == _OWN)
        path = model_path(chosen().value())
        text = _about(path, path.stat().st_mtime) if path.is_file() else ""
        widgets.show_message(about, text)

    form.choices.watchers.append(show)
    return lambda: str(chosen().required())


def choose_model(choices: Choices, step: str, model: str) -> None:
    choices.set_text(f"{step}.model", model if model in STARTERS else _OWN)
    if model not in STARTERS:
        choices.set_text(f"{step}.model_file", model)


def modality_row(form: Form, *, echo: bool) -> Callable[[], str]:
    if echo:
        return lambda: "echo"
    options = {"auto": "Tell from the scan's values", "ct": "CT", "mr": "MRI"}
    return form.choice("modality", "Modality", "What kind of scans these are.", options).value


def device_row(form: Form) -> Field:
    options = {"auto": "GPU if there is one", "cpu": "CPU", "cuda": "GPU (NVIDIA)"}
    return form.choice("all.device", "Device", "Where the networks run.", options)


@lru_cache(maxsize=16)
def _about(path: Path, changed_at: float) -> str:
    try:
        description = core.info(path)
    except core.InputError as error:
        return str(error)
    return f"Outlines {', '.join(description.names.values())}. Licence: {description.licence}."
