"""Everything in a model file except the weights. Reading it needs no torch."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.grid_spec import FrameGridSpec, GridSpec
from SegmentationCore.settings import Count, Family, Modality, Widths

FORMAT_VERSION = 1

SOURCE_ENCODER = "source_encoder"
SOURCE_GENERATOR = "source_generator"
RESTORING_ENCODER = "restoring_encoder"
TARGET_ENCODER = "target_encoder"
TARGET_GENERATOR = "target_generator"
ENCODER = "encoder"
SEGMENTER = "segmenter"
DISCRIMINATOR = "discriminator"

Route = tuple[str, ...]


class Structure(msgspec.Struct, frozen=True, kw_only=True):
    """A labelled structure, with statistics over all source cases that show it.

    Attributes:
        value: Its value in label files.
        size: Its median volume in mL or, for echo, its median area in per cent of the window.
        small_size: The size that nine in ten cases reach.
        pieces: How many connected pieces it comes in, or None if it is scattered.
        thickness: In mm, its median of twice the volume over the surface. None for echo.
    """

    name: str
    value: Annotated[int, Meta(ge=1, lt=2**32)]
    size: Annotated[float, Meta(gt=0)]
    small_size: Annotated[float, Meta(gt=0)] | None = None
    pieces: Count | None
    thickness: Annotated[float, Meta(gt=0)] | None = None


class NetworkSpec(msgspec.Struct, frozen=True, kw_only=True):
    """`channels` is what an encoder or discriminator takes, or what a decoder gives."""

    kind: Literal["encoder", "decoder", "discriminator"]
    family: Family = "unet"
    channels: Annotated[int, Meta(ge=1, le=4096)]
    widths: Widths

    @property
    def levels(self) -> range:
        """The halvings after which an encoder or discriminator gives a map."""
        first = 0 if self.family == "residual" else 1
        return range(first, first + len(self.widths))


class Stage(msgspec.Struct, frozen=True, kw_only=True):
    """A pass over a scan. Each route names the networks that a slice goes through, in order.

    Echo has no translation, and so an empty `translation_route`.
    """

    grid: GridSpec
    route: Route
    translation_route: Route = ()


class TrainingRecord(msgspec.Struct, frozen=True, kw_only=True):
    """One run in a model's lineage. For echo, each frame counts as a case.

    `kept_round` is 0 where adaptation changed nothing.
    """

    verb: Literal["pretrain", "adapt"]
    modality: Modality
    cases: int
    labelled_cases: int
    gazed_cases: int = 0
    seed: int
    settings: dict[str, Any]
    version: str
    round_scores: tuple[float, ...] = ()
    kept_round: int | None = None

    @property
    def summary(self) -> str:
        gaze = f", {self.gazed_cases} with gaze" if self.gazed_cases else ""
        kept = f", kept round {self.kept_round} of {len(self.round_scores) - 1}"
        return (
            f"{'Pre-trained' if self.verb == 'pretrain' else 'Adapted'} on {self.cases} "
            f"{'echo frames' if self.modality == 'echo' else f'{self.modality.upper()} scans'} "
            f"({self.labelled_cases} labelled{gaze}): "
            f"{self.settings.get('steps')} steps, seed {self.seed}"
            f"{kept if self.round_scores else ''}, SegAdapt {self.version}."
        )


class ModelDescription(msgspec.Struct, frozen=True, kw_only=True):
    """Class `n` of the segmenter is `structures[n - 1]`."""

    format_version: int
    modality: Modality
    source_modality: Modality
    structures: Annotated[tuple[Structure, ...], Meta(min_length=1, max_length=1000)]
    networks: Annotated[dict[str, NetworkSpec], Meta(max_length=32)]
    stages: Annotated[tuple[Stage, ...], Meta(min_length=1, max_length=1)]
    lineage: tuple[TrainingRecord, ...]
    licence: str

    def __post_init__(self) -> None:
        routes = [(*stage.route, *stage.translation_route) for stage in self.stages]
        is_echo = isinstance(self.stages[0].grid, FrameGridSpec)
        if is_echo != (self.modality == "echo"):
            raise ValueError("the grid does not fit the modality")
        others = {ENCODER} if is_echo else {SOURCE_ENCODER, SOURCE_GENERATOR, DISCRIMINATOR}
        needed = others.union([SEGMENTER], *routes)
        if not needed <= set(self.networks):
            raise ValueError("a network is missing")
        if self.networks[SEGMENTER].channels != len(self.names) + 1:
            raise ValueError("the segmenter does not fit the structures")
        if len({structure.value for structure in self.structures}) < len(self.structures):
            raise ValueError("two structures share a value")
        self._check_networks_fit(self.stages[0])

    def _check_networks_fit(self, stage: Stage) -> None:
        grid, segmenter = stage.grid, self.networks[SEGMENTER]
        possible = [Stage(grid=grid, route=(ENCODER, SEGMENTER))]
        multiple = 1 << segmenter.levels[-1]
        fits = not any(size % multiple for size in grid.window)
        if not isinstance(grid, FrameGridSpec):
            encoders = (SOURCE_ENCODER, TARGET_ENCODER)
            possible = [translated_stage(grid), *(direct_stage(grid, each) for each in encoders)]
            fits = grid.multiple == multiple and grid.ct_window[0] < grid.ct_window[1]
        for name, spec in self.networks.items():
            kind = "encoder" if name.endswith(ENCODER) else "decoder"
            channels = segmenter.channels if name == SEGMENTER else len(grid.offsets)
            wanted = msgspec.structs.replace(segmenter, kind=kind, channels=channels)
            is_judge = name.endswith(DISCRIMINATOR) and spec.kind == "discriminator"
            fits &= spec.channels == channels if is_judge else spec == wanted
        if stage not in possible or not fits:
            raise ValueError("the networks do not fit each other or the grid")

    @property
    def names(self) -> dict[int, str]:
        return {structure.value: structure.name for structure in self.structures}

    def check_serves(self, modality: Modality, path: Path) -> None:
        if (modality == "echo") != (self.modality == "echo"):
            raise InputError(
                f"{path} is a model for {self.modality}, and cannot take {modality}: echo and "
                "volumes each need a model that was pre-trained on their kind."
            )

    def stage_for(self, modality: Modality) -> Stage:
        """A target encoder serves its own modality. Any other goes through the source encoder."""
        stage = self.stages[0]
        return stage if modality == self.modality else direct_stage(stage.grid, SOURCE_ENCODER)


def translated_stage(grid: GridSpec) -> Stage:
    translation = (TARGET_ENCODER, SOURCE_GENERATOR)
    route = (*translation, SOURCE_ENCODER, SEGMENTER)
    return Stage(grid=grid, route=route, translation_route=translation)


def direct_stage(grid: GridSpec, encoder: str) -> Stage:
    return Stage(
        grid=grid, route=(encoder, SEGMENTER), translation_route=(encoder, SOURCE_GENERATOR)
    )
