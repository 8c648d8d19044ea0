"""The core's verbs on nodes as well as on paths. Each starts a job, and needs no panel."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from SegAdaptLib.errors import JobFailed
from SegAdaptLib.jobs import Job
from SegAdaptLib.scene import segmentations, views
from SegAdaptLib.scene.scans import Node, Scan, add_scan, free_name
from SegAdaptLib.scene.segmentations import add_segmentation, labels_image
from SegAdaptLib.scene.tables import table_node
from SegAdaptLib.worker import Task
from SegAdaptLib.worklist import Worklist, absent_in_corrections
from SegmentationCore import Image, InputError, tables
from SegmentationCore.events import Checked
from SegmentationCore.images.phantoms import NAMES, phantom
from SegmentationCore.images.reading import volume_modality
from SegmentationCore.images.sources import find_sources
from SegmentationCore.metrics.results import Evaluation
from SegmentationCore.outputs import PathLike
from SegmentationCore.results import SegmentationResult, TrainingResult

# A node, a list of nodes, or whatever the core takes.
Cases = Any


@dataclass(frozen=True)
class Segmented(SegmentationResult):
    """With the nodes that were added to the scene, by case."""

    segmentations: dict[str, Node] = field(default_factory=dict)
    translations: dict[str, Node] = field(default_factory=dict)

    @property
    def segmentation(self) -> Node:
        """The first, or only, case's."""
        return next(iter(self.segmentations.values()))


@dataclass(frozen=True)
class Evaluated:
    scores: Evaluation
    table: Node


class Logic(ScriptedLoadableModuleLogic):
    """For MRI and CT.

    Further keyword arguments are those of the core's verb. `modality` may also be "auto", which
    goes by the first scan's values.
    """

    echo = False

    def __init__(self, module_name: str) -> None:
        super().__init__()
        self.moduleName = module_name

    def segment(self, *, images: Cases, **options: Any) -> Job[Segmented]:
        """Nodes get a segmentation node each, unless results go to the folder `out`."""
        scans = self._scans(images)
        if not scans and options.get("out") is None:
            raise InputError("Results for files need a folder: pass --out.")

        def finish(result: SegmentationResult) -> Segmented:
            made = Segmented(result.cases, result.report)
            for name, case in result.cases.items():
                if case.labels:
                    self._add_result(made, name, scans[name], case.labels, case.translated)
            return made

        return Job(Task("segment", self._arguments(scans, images, options)), finish)

    def pretrain(self, *, images: Cases, labels: Cases, **options: Any) -> Job[TrainingResult]:
        """For nodes, `labels` has a segmentation for each of `images`."""
        return Job(self._training("pretrain", images, labels, options))

    def adapt(self, *, images: Cases, labels: Cases = None, **options: Any) -> Job[TrainingResult]:
        """For nodes, `labels` has a segmentation or None for each of `images`."""
        return Job(self._training("adapt", images, labels, options))

    def check(
        self, verb: str, *, images: Cases, labels: Cases = None, **options: Any
    ) -> Job[Checked]:
        """Only the checks with which `pretrain` or `adapt` begins."""
        return Job(replace(self._training(verb, images, labels, options), check_only=True))

    def evaluate(
        self, *, predictions: Cases, labels: Cases, volume: Node = None, **options: Any
    ) -> Job[Evaluated]:
        """Segmentation nodes are scored on the grid of `volume`, by default their own scan."""
        arguments = {"predictions": predictions, "labels": labels}
        if nodes := {key: each for key, each in arguments.items() if each is None or _nodes(each)}:
            if None in nodes.values():
                raise InputError("A segmentation is missing: choose a result and a reference.")
            own = filter(None, map(segmentations.scan_node_of, nodes.values()))
            scan = Scan(volume or next(own, None), echo=self.echo)
            for key, node in nodes.items():
                known = segmentations.predicted_structures(node)
                arguments[key] = {scan.name: labels_image(node, scan, known)}
        task = Task("evaluate", arguments | self._modality | options)
        return Job(task, lambda scores: Evaluated(scores, table_node(tables.scores(scores))))

    def worklist(self, *, images: PathLike, out: PathLike) -> Worklist:
        """For stepping through what `segment` wrote to `out`."""
        return Worklist(Path(images).expanduser(), Path(out).expanduser(), echo=self.echo)

    def load_sample(self) -> tuple[Node, Node]:
        """A generated scan, and its true segmentation."""
        image, labels = self._sample()
        scan = add_scan(image, free_name("Phantom"))
        reference = add_segmentation(labels, scan, f"{scan.name} reference", predicted=False)
        reference.SetDisplayVisibility(False)
        views.show(scan)
        return scan.node, reference

    def _sample(self) -> tuple[Image, Image]:
        image, labels = phantom("ct", 5)
        return image, replace(labels, names=NAMES)

    @property
    def _modality(self) -> dict[str, str]:
        return {"modality": "echo"} if self.echo else {}

    def _scans(self, images: Cases) -> dict[str, Scan]:
        if images is None or images == []:
            raise InputError("No scan is chosen: load one, and choose it.")
        scans = [Scan(node, echo=self.echo) for node in _nodes(images)]
        by_name = {scan.name: scan for scan in scans}
        if len(by_name) < len(scans):
            raise InputError("A case is given twice: leave one out.")
        return by_name

    def _images(self, scans: dict[str, Scan], images: Cases) -> Cases:
        """As the core takes them."""
        return {name: scan.image() for name, scan in scans.items()} or images

    def _arguments(
        self, scans: dict[str, Scan], images: Cases, options: dict[str, Any]
    ) -> dict[str, Any]:
        given = self._images(scans, images)
        if options.get("modality") == "auto":
            options = options | {"modality": volume_modality(find_sources(given)[0])}
        return {"images": given} | self._modality | options

    def _training(self, verb: str, images: Cases, labels: Cases, options: dict[str, Any]) -> Task:
        scans, absent = self._scans(images), options.get("absent", ())
        absent = [absent] if isinstance(absent, str) else list(absent)
        if nodes := _nodes(labels):
            if len(nodes) != len(scans):
                raise InputError("Give a segmentation, or None, for each volume node.")
            labels = {}
            for (name, scan), node in zip(scans.items(), nodes, strict=True):
                if node is not None:
                    labels[name] = labels_image(node, scan)
                    erased = segmentations.erased_structures(node, labels[name])
                    absent += [(name, structure) for structure in erased]
            if verb == "pretrain" and not labels:
                raise InputError("No scan has labels: choose a segmentation for each.")
        elif isinstance(labels, str | Path):
            absent += absent_in_corrections(Path(labels).expanduser())
        given = {"labels": labels or None, "absent": absent}
        return Task(verb, self._arguments(scans, images, options) | given)

    def _add_result(
        self, made: Segmented, name: str, scan: Scan, labels: Image, translated: Image | None
    ) -> None:
        if not slicer.mrmlScene.IsNodePresent(scan.node):
            raise JobFailed(f"{name} left the scene while it was segmented: load it again.")
        node = add_segmentation(labels, scan, f"{name} segmentation", predicted=True)
        made.segmentations[name] = node
        views.show(scan)
        if translated:
            made.translations[name] = scan.add_volume(translated, f"{name} source-like (synthetic)")
            views.show_beside(scan, made.translations[name])
        views.centre_on(scan, labels.voxels)


def _nodes(cases: Cases) -> Sequence[Node]:
    """Empty unless the cases are nodes, of which some in a list may be None."""
    if isinstance(cases, slicer.vtkMRMLNode):
        return [cases]
    is_list = isinstance(cases, list | tuple)
    is_nodes = is_list and all(isinstance(each, slicer.vtkMRMLNode | None) for each in cases)
    return cases if is_nodes else []
