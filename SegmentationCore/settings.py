"""Every setting, with its limits, its default and what each preset changes."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Meta

from SegmentationCore.errors import InputError, Problems

Modality = Literal["mr", "ct"]
Preset = Literal["fast", "full"]
Precision = Literal["auto", "fp32", "bf16"]

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Weight = Annotated[float, Meta(ge=0, le=1e6)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]
Millimetres = Annotated[float, Meta(ge=0.2, le=20)]
Pixels = Annotated[int, Meta(ge=32, le=1024)]
Channels = Annotated[int, Meta(ge=1, le=1024)]
Widths = Annotated[tuple[Channels, ...], Meta(min_length=2, max_length=7)]
SliceGap = Annotated[int, Meta(ge=0, le=16)]


def _about(text: str) -> Meta:
    return Meta(description=text)


class TrainingSettings(msgspec.Struct, frozen=True, kw_only=True):
    """What pre-training and adaptation have in common."""

    steps: Annotated[Count, _about("Optimiser steps.")]
    learning_rate: Annotated[Positive, _about("Peak learning rate.")]
    random_appearance: Annotated[Share, _about("Share of samples given a random contrast.")]
    batch_size: Annotated[Count, _about("Slices in each step.")] = 8
    translation_batch_size: Annotated[
        Count, _about("How many of those also pass through the generators.")
    ] = 2
    optimiser: Annotated[Literal["muon", "adamw"], _about("For the hidden convolutions.")] = "muon"
    weight_decay: Annotated[Weight, _about("Decoupled weight decay.")] = 0.05
    swelling: Annotated[Share, _about("Share of samples in which one organ is resized.")] = 0.45
    precision: Annotated[Precision, _about("auto is 16-bit where the device is built for it.")] = (
        "auto"
    )
    rotation: Annotated[Weight, _about("Largest random rotation, in degrees.")] = 15.0
    zoom: Annotated[float, Meta(ge=1, le=4), _about("Largest random zoom, in or out.")] = 1.3
    warp: Annotated[Weight, _about("Typical elastic displacement, as a share of the window.")] = (
        0.03
    )


class PretrainSettings(TrainingSettings, frozen=True, kw_only=True):
    steps: Count = 5000
    learning_rate: Positive = 6e-3
    random_appearance: Share = 0.85
    pixel_spacing: Annotated[Millimetres, _about("In-plane spacing of the working grid, mm.")] = 2.0
    slice_spacing: Annotated[Millimetres, _about("Slice spacing of the working grid, mm.")] = 4.0
    slice_gap: Annotated[SliceGap, _about("Slices from a slice to the two seen with it.")] = 2
    window: Annotated[tuple[Pixels, Pixels], _about("Rows and columns of a training sample.")] = (
        128,
        160,
    )
    widths: Annotated[Widths, _about("Channels at each level of the U-Net.")] = (
        24,
        48,
        64,
        96,
        128,
    )
    ct_window: Annotated[tuple[float, float], _about("CT is clipped to this range, HU.")] = (
        -125.0,
        275.0,
    )
    reconstruction_weight: Annotated[Weight, _about("Restoring the clean slice (eq. 1).")] = 4.0
    adversarial_weight: Annotated[Weight, _about("Fooling the discriminator (eq. 3).")] = 0.1
    licence: Annotated[str, _about("Licence of the model, recorded in its file.")] = "unspecified"

    def __post_init__(self) -> None:
        multiple = 2 ** len(self.widths)
        if any(size % multiple or size == multiple for size in self.window):
            raise InputError(
                f"Setting window={self.window[0]},{self.window[1]} does not suit "
                f"{len(self.widths)} widths: give multiples of {multiple}, from {2 * multiple} up."
            )
        if not self.ct_window[0] < self.ct_window[1]:
            raise InputError("Setting ct_window is empty: give the lower value first.")


class AdaptSettings(TrainingSettings, frozen=True, kw_only=True):
    steps: Count = 1600
    learning_rate: Positive = 5e-4
    random_appearance: Share = 0.5
    translation_batch_size: Count = 1
    rounds: Annotated[Count, _about("How many times the pseudo-labels are remade.")] = 4
    teacher_memory: Annotated[Share, _about("Span of the teacher's average, in rounds.")] = 0.25
    intensity_evidence: Annotated[
        float, Meta(ge=0, le=8), _about("Weight of an organ's own intensity in label repair.")
    ] = 1.0
    pseudo_label_weight: Annotated[Weight, _about("Dice and cross-entropy on the labels.")] = 1.0
    reconstruction_weight: Annotated[Weight, _about("Target reconstruction (eq. 5).")] = 0.05
    patch_nce_weight: Annotated[Weight, _about("PatchNCE (eq. 6).")] = 0.02
    prototype_weight: Annotated[Weight, _about("Prototype alignment (eq. 8).")] = 0.05
    adversarial_weight: Annotated[Weight, _about("Fooling the discriminator (eq. 10).")] = 0.05
    identity_weight: Annotated[Weight, _about("Identity of the translation (eq. 12).")] = 0.05
    patch_nce_temperature: Annotated[Positive, _about("Tau in eq. 7.")] = 0.07
    patch_nce_patches: Annotated[Count, _about("Patches compared at each level.")] = 64
    patch_nce_levels: Annotated[Count, _about("Encoder levels compared, finest first.")] = 3
    prototype_temperature: Annotated[Positive, _about("Omega in eq. 9.")] = 1.0


Settings = TypeVar("Settings", bound=TrainingSettings)

_PRESETS: dict[type[TrainingSettings], dict[Preset, dict[str, Any]]] = {
    PretrainSettings: {
        "fast": {},
        "full": {
            "steps": 20000,
            "batch_size": 16,
            "translation_batch_size": 8,
            "pixel_spacing": 1.5,
            "slice_spacing": 3.0,
            "window": (192, 224),
            "widths": (32, 64, 96, 128, 192),
        },
    },
    AdaptSettings: {
        "fast": {},
        "full": {"steps": 6000, "batch_size": 16, "translation_batch_size": 4},
    },
}


def check_device(name: str) -> None:
    """Only its form: whether the device exists takes torch to tell."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise InputError(f"There is no device '{name}': choose auto, cpu, cuda or cuda:N.")


def resolve(kind: type[Settings], preset: str, overrides: Mapping[str, object]) -> Settings:
    """Apply a preset and then the user's overrides, which may be text as typed after `--set`."""
    if preset not in get_args(Preset):
        raise InputError(f"There is no preset '{preset}': choose {' or '.join(get_args(Preset))}.")
    values = dict(_PRESETS[kind][preset])  # type: ignore[index]
    types = {field.name: field.type for field in msgspec.structs.fields(kind)}
    problems = Problems()
    for key, value in overrides.items():
        if key not in types:
            problems.add(f"There is no setting '{key}': choose from {', '.join(sorted(types))}.")
            continue
        is_list = isinstance(getattr(kind(), key), tuple)  # type: ignore[call-arg]
        typed = value.split(",") if is_list and isinstance(value, str) else value
        try:
            values[key] = msgspec.convert(typed, types[key], strict=False)
        except msgspec.ValidationError as error:
            problems.add(f"Setting {key}={value} is not allowed ({error}): give another value.")
    problems.refuse_if_any()
    return kind(**values)
