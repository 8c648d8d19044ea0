"""What each preset changes, and how a user's own settings are laid over it."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from SegmentationCore.errors import InputError, Problems
from SegmentationCore.settings import (
    AdaptSettings,
    EchoAdaptSettings,
    EchoPretrainSettings,
    PretrainSettings,
    TrainingSettings,
)

Settings = TypeVar("Settings", bound=TrainingSettings)

# By verb, and whether it is for echo.
SETTINGS_FOR: dict[tuple[str, bool], type[TrainingSettings]] = {
    ("pretrain", False): PretrainSettings,
    ("adapt", False): AdaptSettings,
    ("pretrain", True): EchoPretrainSettings,
    ("adapt", True): EchoAdaptSettings,
}

# What a paper does not name, its preset does not do.
_PLAIN = {
    "learning_rate": 1e-5,
    "schedule": "constant",
    "random_appearance": 0.0,
    "swelling": 0.0,
    "removal": 0.0,
    "rotation": 0.0,
    "zoom": 1.0,
    "stretch": 0.0,
    "shift": 0.0,
    "warp": 0.0,
}
_ONE_PLAIN_ROUND = {
    "rounds": 1,
    "teacher_memory": 0.0,
    "anchor": 0.0,
    "repair": False,
    "keep": "last",
}
_ECHO_PAPER = _PLAIN | {
    "epochs": 200,
    "batch_size": 32,
    "optimiser": "rmsprop",
    "weight_decay": 0.0,
}
_ABDOMEN_PAPER = _PLAIN | {
    "batch_size": 1,
    "translation_batch_size": 1,
    "optimiser": "adamw",
    "weight_decay": 0.01,
    "on_structure": 0.0,
    "scanner_effects": False,
    "reconstruction_weight": 1.0,
    "adversarial_weight": 1.0,
}

PRESETS: dict[type[TrainingSettings], dict[str, dict[str, Any]]] = {
    PretrainSettings: {
        "fast": {},
        "full": {
            "steps": 8000,
            "pixel_spacing": 1.5,
            "slice_spacing": 3.0,
            "slice_gap": 3,
            "window": (192, 256),
            # On a finer grid, five levels would see too little of a large organ at once.
            "widths": (24, 48, 64, 96, 128, 160),
        },
        "paper": _ABDOMEN_PAPER
        | {
            "epochs": 100,
            "network": "residual",
            "widths": (64, 128, 256, 512),
            "pixel_spacing": 1.0,
            "slice_spacing": 1.0,
            "slice_gap": 0,
            "window": (240, 320),
            "crop": (216.0, 240.0, 320.0),
            "bias_correction": True,
            "signed_intensities": True,
            "rotation": 15.0,
            "shift": 0.1,
            "dice_weight": 0.0,
            "small_structure_weight": 1.0,
        },
    },
    AdaptSettings: {
        "fast": {},
        "full": {"steps": 1500},
        "paper": _ABDOMEN_PAPER
        | _ONE_PLAIN_ROUND
        | {
            "epochs": 20,
            # The paper picks its checkpoint too, but with target labels.
            "rounds": 20,
            "keep": "best",
            "route": "translated",
            "enhancement": 0.0,
            "pseudo_label_weight": 0.0,
            "patch_nce_weight": 10.0,
            "prototype_weight": 10.0,
            "identity_weight": 1.0,
            "patch_nce_temperature": 0.7,
        },
    },
    EchoPretrainSettings: {
        "fast": {},
        "full": {
            "steps": 12000,
            "batch_size": 16,
            "window": (192, 192),
            "widths": (32, 48, 64, 96, 128, 192),
        },
        "paper": _ECHO_PAPER | {"window": (256, 256), "widths": (64, 128, 256, 512, 1024)},
    },
    EchoAdaptSettings: {
        "fast": {},
        "full": {"batch_size": 32},
        "paper": _ECHO_PAPER
        | _ONE_PLAIN_ROUND
        | {
            "calibrate_gaze": False,
            "gaze_alignment_weight": 1.0,
            "gaze_balance_weight": 1.0,
            "gaze_likelihood_weight": 0.0,
        },
    },
}


def resolve(kind: type[Settings], preset: str, overrides: Mapping[str, object]) -> Settings:
    """Apply a preset and then the user's overrides, which may be text as typed after `--set`."""
    if preset not in PRESETS[kind]:
        choices = " or ".join(PRESETS[kind])
        raise InputError(f"There is no preset '{preset}' for this modality: choose {choices}.")
    values: dict[str, Any] = PRESETS[kind][preset] | ({"epochs": 0} if "steps" in overrides else {})
    types = {field.name: field.type for field in msgspec.structs.fields(kind)}
    problems = Problems()
    for key, value in overrides.items():
        if key not in types:
            problems.add(f"There is no setting '{key}': choose from {', '.join(sorted(types))}.")
            continue
        is_list = isinstance(getattr(kind(), key), tuple)
        typed = value.split(",") if is_list and isinstance(value, str) else value
        try:
            values[key] = msgspec.convert(typed, types[key], strict=False)
        except msgspec.ValidationError as error:
            problems.add(f"Setting {key}={value} is not allowed ({error}): give another value.")
    problems.refuse_if_any()
    return kind(**values)
