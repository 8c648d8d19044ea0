"""Every setting, with its limits and its default."""

import re
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from SegmentationCore.errors import InputError

Modality = Literal["mr", "ct", "echo"]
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
CropSize = Annotated[float, Meta(ge=0, le=1000)]
Crop = tuple[CropSize, CropSize, CropSize]
Levels = Annotated[tuple[Annotated[int, Meta(ge=0, le=4)], ...], Meta(min_length=1)]
Family = Literal["unet", "residual"]


def _about(text: str) -> Meta:
    return Meta(description=text)


class TrainingSettings(msgspec.Struct, frozen=True, kw_only=True):
    """What every kind of training has. Subclasses change defaults, and inherit descriptions."""

    steps: Annotated[Count, _about("Optimiser steps.")] = 5000
    epochs: Annotated[
        int, Meta(ge=0), _about("Passes over the slices or frames. Above 0, it sets `steps`.")
    ] = 0
    learning_rate: Annotated[Positive, _about("Peak learning rate.")] = 6e-3
    schedule: Annotated[Literal["cycle", "constant"], _about("Of the learning rate.")] = "cycle"
    batch_size: Annotated[Count, _about("Slices or frames in each step.")] = 8
    optimiser: Annotated[
        Literal["muon", "adamw", "rmsprop"], _about("Muon leaves the small weights to AdamW.")
    ] = "muon"
    weight_decay: Annotated[Weight, _about("Weight decay.")] = 0.05
    precision: Annotated[Precision, _about("auto is 16-bit where the device is built for it.")] = (
        "auto"
    )
    random_appearance: Annotated[Share, _about("Share of samples given a random contrast.")] = 0.85
    on_structure: Annotated[Share, _about("Share of slices chosen for showing a structure.")] = 0.65
    swelling: Annotated[Share, _about("Share of samples in which one structure is resized.")] = 0.45
    removal: Annotated[Share, _about("Share of samples with one structure painted out.")] = 0.12
    rotation: Annotated[Weight, _about("Largest random rotation, in degrees.")] = 15.0
    zoom: Annotated[float, Meta(ge=1, le=4), _about("Largest random zoom, in or out.")] = 1.3
    stretch: Annotated[Share, _about("Largest random stretch along one axis.")] = 0.12
    shift: Annotated[Share, _about("Largest random shift, as a share of the window.")] = 0.1
    warp: Annotated[Weight, _about("Typical elastic displacement, as a share of the window.")] = (
        0.03
    )


class SourceSettings(TrainingSettings, frozen=True, kw_only=True):
    """What `pretrain` has for any modality."""

    window: Annotated[tuple[Pixels, Pixels], _about("Rows and columns of a training sample.")] = (
        128,
        160,
    )
    widths: Annotated[Widths, _about("Channels at each level of the network.")] = (
        24,
        48,
        64,
        96,
        128,
    )
    licence: Annotated[str, _about("Licence of the model, recorded in its file.")] = "unspecified"

    @property
    def multiple(self) -> int:
        """By how much the network shrinks an image."""
        return 1 << len(self.widths)

    def __post_init__(self) -> None:
        multiple = self.multiple
        if any(size % multiple or size == multiple for size in self.window):
            raise InputError(
                f"Setting window={self.window[0]},{self.window[1]} does not suit "
                f"{len(self.widths)} widths: give multiples of {multiple}, from {2 * multiple} up."
            )


class SelfTrainingSettings(TrainingSettings, frozen=True, kw_only=True):
    """What `adapt` has for any modality."""

    rounds: Annotated[Count, _about("How many times the pseudo-labels are remade.")] = 3
    teacher_memory: Annotated[Share, _about("Span of the teacher's average, in rounds.")] = 0.25
    anchor: Annotated[
        Share, _about("Share of the teacher that stays as it began. More with few scans.")
    ] = 0.0
    repair: Annotated[bool, _about("Average several views and repair the pseudo-labels.")] = True
    keep: Annotated[Literal["best", "last"], _about("Which round's weights to keep.")] = "best"


class PretrainSettings(SourceSettings, frozen=True, kw_only=True):
    network: Annotated[Family, _about("residual is the paper's, which has no skips.")] = "unet"
    scanner_effects: Annotated[bool, _about("Random blur, gamma, shading and noise.")] = True
    translation_batch_size: Annotated[
        Count, _about("How many slices of each step also pass through the generator.")
    ] = 2
    pixel_spacing: Annotated[Millimetres, _about("In-plane spacing of the working grid, mm.")] = 2.0
    slice_spacing: Annotated[Millimetres, _about("Slice spacing of the working grid, mm.")] = 4.0
    slice_gap: Annotated[
        SliceGap, _about("Slices from a slice to the two seen with it. 0 shows it alone.")
    ] = 2
    ct_window: Annotated[tuple[float, float], _about("CT is clipped to this range, HU.")] = (
        -125.0,
        275.0,
    )
    crop: Annotated[
        Crop, _about("Height, depth and width that are kept, mm. 0 keeps the whole body.")
    ] = (0.0, 0.0, 0.0)
    bias_correction: Annotated[bool, _about("Correct MRI's shading with N4.")] = False
    signed_intensities: Annotated[bool, _about("Scale to -1..1 instead of 0..1.")] = False
    restoring_encoder: Annotated[
        bool, _about("Also train an encoder that undoes random contrasts, for Et to start from.")
    ] = False
    dice_weight: Annotated[Weight, _about("Dice, beside the cross-entropy (eq. 4).")] = 1.0
    small_structure_weight: Annotated[
        float, Meta(ge=1, le=1e6), _about("Most weight of a tiny structure in the cross-entropy.")
    ] = 10.0
    reconstruction_weight: Annotated[Weight, _about("Restoring the clean slice (eq. 1).")] = 4.0
    adversarial_weight: Annotated[Weight, _about("Fooling the discriminator (eq. 3).")] = 0.1

    @property
    def multiple(self) -> int:
        return 1 << (len(self.widths) - (self.network == "residual"))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.ct_window[0] < self.ct_window[1]:
            raise InputError("Setting ct_window is empty: give the lower value first.")


class AdaptSettings(SelfTrainingSettings, frozen=True, kw_only=True):
    steps: Count = 1000
    learning_rate: Positive = 5e-4
    random_appearance: Share = 0.5
    removal: Share = 0.37
    anchor: Share = 0.5
    restoring_start: Annotated[
        bool, _about("Start Et from the restoring encoder if the model has one, instead of Es.")
    ] = True
    route: Annotated[
        Literal["direct", "translated"], _about("Segment by S(Et(x)), or by S(Es(Gs(Et(x)))).")
    ] = "direct"
    scanner_effects: Annotated[bool, _about("Random blur, gamma, shading and noise.")] = True
    enhancement: Annotated[Share, _about("Largest random change of a structure's brightness.")] = (
        0.25
    )
    translation_batch_size: Annotated[
        Count, _about("How many slices of each step also pass through the generators.")
    ] = 1
    intensity_evidence: Annotated[
        float, Meta(ge=0, le=8), _about("Weight of an organ's own intensity in label repair.")
    ] = 1.0
    pseudo_label_weight: Annotated[Weight, _about("Dice and cross-entropy on the labels.")] = 1.0
    reconstruction_weight: Annotated[Weight, _about("Target reconstruction (eq. 5).")] = 0.05
    patch_nce_weight: Annotated[Weight, _about("PatchNCE (eq. 6).")] = 0.02
    prototype_weight: Annotated[Weight, _about("Prototype alignment (eq. 8).")] = 0.05
    adversarial_weight: Annotated[Weight, _about("Fooling the discriminator (eq. 10).")] = 0.05
    identity_weight: Annotated[Weight, _about("Identity of the translation (eq. 12).")] = 0.05
    entropy_weight: Annotated[Weight, _about("Entropy minimisation, a baseline.")] = 0.0
    discriminator_levels: Annotated[Levels, _about("Which of D0 to D4 judge in eq. 10.")] = (
        1,
        2,
        3,
        4,
    )
    patch_nce_reduction: Annotated[
        Literal["mean", "sum"], _about("Over patches and levels. Eq. 6 sums, and CUT averages.")
    ] = "mean"
    patch_nce_temperature: Annotated[Positive, _about("Tau in eq. 7.")] = 0.07
    patch_nce_patches: Annotated[Count, _about("Patches compared at each level.")] = 64
    patch_nce_levels: Annotated[Count, _about("Encoder levels compared, finest first.")] = 3
    prototype_temperature: Annotated[Positive, _about("Omega in eq. 9.")] = 1.0


class EchoPretrainSettings(SourceSettings, frozen=True, kw_only=True):
    steps: Count = 3000
    swelling: Share = 0.0
    removal: Share = 0.0
    stretch: Share = 0.2
    shift: Share = 0.08
    window: tuple[Pixels, Pixels] = (128, 128)


class EchoAdaptSettings(SelfTrainingSettings, frozen=True, kw_only=True):
    steps: Count = 300
    rounds: Count = 1
    learning_rate: Positive = 1e-3
    swelling: Share = 0.0
    removal: Share = 0.0
    stretch: Share = 0.2
    shift: Share = 0.08
    dice_weight: Annotated[Weight, _about("Dice on the pseudo-labels (eq. 3).")] = 1.0
    cross_entropy_weight: Annotated[Weight, _about("Cross-entropy on them (eq. 3).")] = 1.0
    gaze_alignment_weight: Annotated[Weight, _about("Gaze Augment Alignment (eq. 1).")] = 0.0
    gaze_balance_weight: Annotated[Weight, _about("Gaze Balance Loss (eq. 2).")] = 0.0
    gaze_likelihood_weight: Annotated[Weight, _about("The gaze likelihood.")] = 0.7
    heatmap_width: Annotated[
        Share, _about("Blur of the heatmap in eq. 1 and 2, as a share of the window.")
    ] = 0.04
    heatmap_floor: Annotated[Share, _about("The weight w in eq. 2 where nobody looked.")] = 0.5
    calibrate_gaze: Annotated[
        bool, _about("Remove a constant offset, and leave out misplaced gaze.")
    ] = True
    gaze_error: Annotated[
        Share, _about("Scatter of gaze, as a share of the window. 0 estimates it.")
    ] = 0.0
    gaze_strays: Annotated[
        float, Meta(ge=0, lt=1), _about("Share of gaze that is on nothing. 0 estimates it.")
    ] = 0.0


def descriptions(kind: type[TrainingSettings]) -> dict[str, str]:
    """What each setting means."""
    return {
        field.name: meta.description
        for base in reversed(kind.__mro__)
        if issubclass(base, TrainingSettings)
        for field in msgspec.structs.fields(base)
        for meta in getattr(field.type, "__metadata__", ())
        if meta.description
    }


def check_device(name: str) -> None:
    """Only its form: whether the device exists takes torch to tell."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise InputError(f"There is no device '{name}': choose auto, cpu, cuda or cuda:N.")
