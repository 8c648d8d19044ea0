"""The logic for echo, which adds gaze."""

import csv
import io
import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from SegAdaptLib.jobs import Job
from SegAdaptLib.logic import Cases, Logic
from SegAdaptLib.recording.recorder import Recorder
from SegAdaptLib.scene import scans, views
from SegAdaptLib.scene.scans import Node, Scan
from SegAdaptLib.worker import Task
from SegmentationCore import Image, InputError
from SegmentationCore.geometry.image import without_geometry
from SegmentationCore.images.echo_phantoms import NAMES, echo_phantom
from SegmentationCore.images.reading import read_image
from SegmentationCore.images.sources import find_sources
from SegmentationCore.outputs import PathLike, write_result
from SegmentationCore.results import GazeResult

_HEATMAP_ROLE = "SegAdapt.Heatmap"
_SAMPLE_FRAMES, _SAMPLE_FRAME_MS = 24, 40


class EchoLogic(Logic):
    echo = True

    def gaze(self, *, images: Cases, **options: Any) -> Job[GazeResult]:
        """Write heatmaps for `adapt`. `show_gaze` lays them over their frames."""
        return Job(Task("gaze", {"images": self._images(self._scans(images), images), **options}))

    def show_gaze(self, volume: Node, heatmaps: PathLike | None) -> Node:
        """Show a scan under its heatmap from that folder. Returns the overlay, if it has one."""
        scan = Scan(volume, echo=True)
        self.hide_gaze(volume)
        views.show(scan)
        if heatmaps is None:
            return None
        files = (Path(heatmaps).expanduser() / f"{scan.name}{end}" for end in (".png", ".npy"))
        if not (file := next(filter(Path.is_file, files), None)):
            return None
        maps = read_image(find_sources(file, modality="echo")[0], echo=True).voxels
        if len(maps) != scan.shape[0]:
            raise InputError(f"{file} is not for the frames of {scan.name}: import the gaze again.")
        scale = np.divide(scan.shape, maps.shape)[::-1]
        to_scan = np.diag([*scale, 1])
        to_scan[:3, 3] = (scale - 1) / 2
        overlay = scan.add_volume(Image(maps, scan.affine @ to_scan), f"{scan.name} heatmap")
        scan.holder.SetNodeReferenceID(_HEATMAP_ROLE, overlay.GetID())
        views.show_heatmap(overlay)
        return overlay

    def hide_gaze(self, volume: Node) -> None:
        if overlay := scans.holder_of(volume).GetNodeReference(_HEATMAP_ROLE):
            scans.remove([overlay])

    def points_as_gaze(self, points: Node, volume: Node, out: PathLike) -> Path:
        """Write the visible points to a new file in `out`, as gaze on the frame that is shown.

        They are then hidden, so that they do not count for the next frame too.
        """
        scan = Scan(volume, echo=True)
        to_ijk = scan.ijk_to_world.GetInverse()
        placed = [
            number
            for number in range(points.GetNumberOfControlPoints())
            if points.GetNthControlPointPositionStatus(number) == points.PositionDefined
            if points.GetNthControlPointVisibility(number)
        ]
        if not placed:
            raise InputError("There are no new points: place some on the structure, in Markups.")
        csv.writer(text := io.StringIO()).writerow(("image", "frame", "x", "y"))
        for number in placed:
            x, y, k = to_ijk.TransformPoint(points.GetNthControlPointPositionWorld(number))
            frame = scan.shown_frame if scan.sequence else round(k)
            csv.writer(text).writerow((scan.name, frame, f"{x:.2f}", f"{y:.2f}"))
        paths = (Path(out).expanduser() / f"{scan.name} {n}.csv" for n in itertools.count(1))
        write_result(path := next(p for p in paths if not p.exists()), text.getvalue().encode())
        for number in placed:
            points.SetNthControlPointVisibility(number, False)
        return path

    def record(self, out: PathLike, *, pointer: bool = False) -> Recorder:
        """Start a reading log of the red slice view, in the folder `out`."""
        return Recorder(Path(out).expanduser(), pointer=pointer)

    def load_case(self, images: PathLike, name: str) -> Node:
        """Add one case of a folder to the scene."""
        sources = {source.name: source for source in find_sources(images, modality="echo")}
        if name not in sources:
            raise InputError(f"{images} has no case '{name}': check the name.")
        return scans.add_scan(read_image(sources[name], echo=True), name).node

    def _sample(self) -> tuple[Image, Image]:
        beat = np.sin(np.linspace(0, np.pi, _SAMPLE_FRAMES, endpoint=False)) ** 2
        pairs = [echo_phantom("source", 1, squeeze) for squeeze in beat]
        frames, labels = (
            without_geometry(np.stack([pair[side].voxels for pair in pairs]), kind="cine")
            for side in (0, 1)
        )
        return replace(frames, frame_ms=_SAMPLE_FRAME_MS), replace(labels, names=NAMES)
