"""One case as every variant outlined it, side by side."""

from collections.abc import Mapping
from pathlib import Path

from SegmentationCore.geometry.grid_spec import FrameGridSpec, GridSpec
from SegmentationCore.geometry.working_grid import working_grid
from SegmentationCore.images.cases import Case
from SegmentationCore.images.reading import read_scan
from SegmentationCore.images.source import Source
from SegmentationCore.images.sources import find_sources
from SegmentationCore.recipes.pretraining import source_grid
from SegmentationCore.reports.page import CaseFigure
from SegmentationCore.reports.pictures import picture, telling_frames, telling_slices
from SegmentationCore.settings import EchoPretrainSettings, Modality, PretrainSettings


def side_by_side(
    source: Source,
    labels: Source,
    predictions: Mapping[str, Path],
    modality: Modality,
    structures: Mapping[int, str],
) -> CaseFigure:
    """On the default grid, whichever each variant worked on."""
    is_echo, scan = modality == "echo", read_scan(source, modality)
    spec: GridSpec = source_grid(PretrainSettings())
    if is_echo:
        spec = FrameGridSpec(window=EchoPretrainSettings().window)
    working = working_grid(scan, modality, spec)
    classes = {value: index for index, value in enumerate(structures, start=1)}
    files = [find_sources(path, modality=modality)[0] for path in predictions.values()]
    maps = []
    for file in (labels, *files):
        native = Case(source, file, classes=classes).read_classes(scan)
        assert native is not None
        maps.append(working.classes_from_native(native).numpy())
    slices = telling_frames(maps[0]) if is_echo else telling_slices(maps[0])
    shown = working.volume[slices].numpy()
    captions = ["True labels", *predictions]
    pictures = {c: picture(shown, m[slices]) for c, m in zip(captions, maps, strict=True)}
    return CaseFigure(source.name, None, (), pictures)
