"""From a model and a scan to labels on the scan's own grid."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from SegmentationCore.device import Device
from SegmentationCore.events import Listener, Notice
from SegmentationCore.geometry.image import Array, Image
from SegmentationCore.geometry.volume_grid import VolumeGrid
from SegmentationCore.geometry.working_grid import working_grid
from SegmentationCore.images.reading import read_scan
from SegmentationCore.images.source import Source
from SegmentationCore.inference.cut_off import cut_off_classes
from SegmentationCore.inference.quality import CUT_OFF
from SegmentationCore.inference.segmenter import Segmenter
from SegmentationCore.models.weights import load_model
from SegmentationCore.networks.blocks import fold_batch_norms_
from SegmentationCore.reports.page import CaseFigure
from SegmentationCore.results import CaseResult, measured
from SegmentationCore.runs.figures import case_figure
from SegmentationCore.settings import Modality

_MR_RANGE = (0.0, 1000.0)


class SegmentationRun:
    def __init__(
        self,
        model: Path,
        modality: Modality,
        template: Image | None,
        device: str,
        listener: Listener,
    ) -> None:
        loaded = load_model(model)
        fold_batch_norms_(loaded.networks)
        self._description, self._modality = loaded.description, modality
        self._template = template
        self.device = Device.choose(device)
        if self.device.trouble:
            listener(Notice(self.device.trouble))
        self._segmenter = Segmenter(loaded, modality, self.device)

    def segment(
        self, source: Source, *, translated: bool
    ) -> tuple[CaseResult, Callable[[], CaseFigure]]:
        """The result, and a function that draws it for the report."""
        scan = read_scan(source, self._modality)
        working = working_grid(scan, self._modality, self._segmenter.stage.grid, self._template)
        # From here on only its geometry counts, and its voxels may be half of all the memory.
        scan = scan.with_voxels(np.broadcast_to(np.uint8(0), scan.voxels.shape))
        prediction = self._segmenter.predict(working.volume)
        classes = working.classes_to_native(prediction.probabilities)

        names, flags = self._description.names, scan.doubts + prediction.quality.flags
        if isinstance(working, VolumeGrid):
            # On the working grid, an oblique scan's ends and any scan's sides are not in sight.
            flags += tuple(
                f"{[*names.values()][n - 1]}: {CUT_OFF}" for n in cut_off_classes(classes)
            )
        elif shown := self._segmenter.wrong_way_round(working.volume):
            flags += (f"seems to be shown {shown}",)
        result = replace(
            measured(source.name, scan, classes, names),
            quality=prediction.quality.score,
            qualities=dict(zip(names.values(), prediction.quality.scores, strict=True)),
            flags=tuple(dict.fromkeys(flags)),
        )
        if translated and isinstance(working, VolumeGrid):
            result = replace(result, translated=scan.with_voxels(self._translate(working)))

        def draw() -> CaseFigure:
            figure = case_figure(source.name, working.volume, self._segmenter, prediction)
            if result.areas:
                from SegmentationCore.reports.curves import area_curves

                figure.pictures["Areas over time"] = area_curves(result)
            return replace(figure, flags=result.flags)

        return result, draw

    def _translate(self, working: VolumeGrid) -> Array:
        source_is_ct = self._description.source_modality == "ct"
        low, high = working.spec.ct_window if source_is_ct else _MR_RANGE
        native = working.intensities_to_native(self._segmenter.translation(working.volume))
        native *= high - low
        native += low
        return np.rint(native, out=native).astype(np.int16)
