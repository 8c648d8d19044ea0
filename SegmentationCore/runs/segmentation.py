"""From a model and a scan to labels on the scan's own grid."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from SegmentationCore.device import Device
from SegmentationCore.geometry.image import Array
from SegmentationCore.geometry.volume_grid import VolumeGrid
from SegmentationCore.geometry.working_grid import working_grid
from SegmentationCore.images.reading import read_scan
from SegmentationCore.images.sources import Source
from SegmentationCore.images.structures import renumber
from SegmentationCore.inference.segmenter import Segmenter
from SegmentationCore.models.weights import load_model
from SegmentationCore.reports.page import CaseFigure
from SegmentationCore.results import CaseResult
from SegmentationCore.runs.figures import case_figure
from SegmentationCore.settings import Modality

_MR_RANGE = (0.0, 1000.0)


class SegmentationRun:
    def __init__(self, model: Path, modality: Modality, device: str) -> None:
        loaded = load_model(model)
        self._description, self._modality = loaded.description, modality
        self._segmenter = Segmenter(loaded, modality, Device.choose(device))

    def segment(
        self, source: Source, *, translated: bool
    ) -> tuple[CaseResult, Callable[[], CaseFigure]]:
        """The result, and a function that draws it for the report."""
        scan = read_scan(source, self._modality)
        working = working_grid(scan, self._modality, self._segmenter.stage.grid)
        prediction = self._segmenter.predict(working.volume)
        classes = working.classes_to_native(prediction.probabilities)

        names = self._description.names
        by_slice = scan.voxel_size * np.stack(
            [np.bincount(plane[plane != 0], minlength=len(names) + 1)[1:] for plane in classes]
        )
        sizes = by_slice.sum(axis=0) if scan.kind == "volume" else by_slice.mean(axis=0)
        is_loop = scan.kind == "cine" and len(classes) > 1
        values = renumber(classes, dict(enumerate(names, start=1)))
        result = CaseResult(
            source.name,
            "ok",
            quality=prediction.quality.score,
            qualities=dict(zip(names.values(), prediction.quality.scores, strict=True)),
            flags=scan.doubts + prediction.quality.flags,
            sizes=dict(zip(names.values(), sizes.tolist(), strict=True)),
            unit=scan.size_unit,
            areas=dict(zip(names.values(), by_slice.T.tolist(), strict=True)) if is_loop else {},
            frame_ms=scan.frame_ms,
            labels=scan.with_voxels(values, names=names).as_stored(),
        )
        if translated and isinstance(working, VolumeGrid):
            result = replace(result, translated=scan.with_voxels(self._translate(working)))

        def draw() -> CaseFigure:
            figure = case_figure(source.name, working.volume, self._segmenter, prediction)
            if is_loop:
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
