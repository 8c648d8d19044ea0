"""Simulated gaze for a study, drawn from true labels."""

from collections.abc import Mapping

from SegmentationCore.images.echo_phantoms import simulated_gaze
from SegmentationCore.images.placing import place_labels
from SegmentationCore.images.reading import read_labels, read_scan
from SegmentationCore.images.structures import looked_at_value
from SegmentationCore.reports.cases_csv import Row, csv_bytes
from SegmentationCore.studies.data import Cases

# As a share of the frame's height.
_ERROR = 0.022


def simulated_gaze_csv(
    cases: Cases, structures: Mapping[int, str], looked_at: str | None, seed: int
) -> bytes:
    value = looked_at_value(looked_at, structures)
    rows: list[Row] = []
    for number, (name, source) in enumerate(cases.scans.items()):
        labels, scan = cases.labels[name], read_scan(source, "echo")
        masks = (
            place_labels(read_labels(labels, echo=True)[0], labels, scan, source).voxels == value
        )
        for frame, mask in enumerate(masks):
            if mask.any():
                points = simulated_gaze(mask, [seed, number, frame], error=_ERROR * len(mask))
                place: Row = {"image": name, "frame": frame}
                rows += [place | {"x": x, "y": y} for x, y in points.round(1).tolist()]
    return csv_bytes(rows)
