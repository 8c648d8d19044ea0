"""Volume nodes, and cines that are sequences of them, as the core's images."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import slicer
import vtk

from SegmentationCore import Image, InputError
from SegmentationCore.geometry.image import Array

Node = Any

# Marks volumes that SegAdapt made for viewing, which are no cases.
DERIVED = "SegAdapt.Derived"
# The name that a case has in its folder, for a node that was loaded from there.
_CASE = "SegAdapt.Case"
_UNKNOWN_FPS = 10
_SOFT_TISSUE_HU = (-135, 215)


class Scan:
    """A volume node or, for echo, the whole sequence that it shows one frame of.

    Its geometry is the node's own, without any transform. Results are put under that transform.
    """

    def __init__(self, node: Node, *, echo: bool) -> None:
        if node is None or not node.IsA("vtkMRMLScalarVolumeNode") or not node.GetImageData():
            raise InputError("No scan is chosen: load one, and choose it.")
        self.node, self.echo = node, echo
        is_frame = echo and node.GetImageData().GetDimensions()[2] == 1
        self.browser: Node = browser_of(node) if is_frame else None
        self.sequence: Node = self.browser.GetSequenceNode(node) if self.browser else None

    @property
    def holder(self) -> Node:
        """The node that can keep attributes. A proxy's are replaced with every frame."""
        return self.sequence or self.node

    @property
    def name(self) -> str:
        """Usable as a file name, and different from that of any other scan in the scene."""
        if name := self.holder.GetAttribute(_CASE):
            return str(name)
        name, earlier = _plain_name(self.holder), 0
        for other in all_scans(echo=self.echo):
            if other.node is self.node:
                break
            earlier += _plain_name(other.holder).casefold() == name.casefold()
        return f"{name} ({earlier + 1})" if earlier else name

    @property
    def index_values(self) -> list[str]:
        count = self.sequence.GetNumberOfDataNodes() if self.sequence else 0
        return [self.sequence.GetNthIndexValue(number) for number in range(count)]

    @property
    def parts(self) -> list[Node]:
        """The volume nodes that hold its voxels, in the order of k."""
        return [self.sequence.GetDataNodeAtValue(v) for v in self.index_values] or [self.node]

    @property
    def shape(self) -> tuple[int, int, int]:
        columns, rows, slices = self.node.GetImageData().GetDimensions()
        return (
            slices * (self.sequence.GetNumberOfDataNodes() if self.sequence else 1),
            rows,
            columns,
        )

    @property
    def affine(self) -> Array:
        self.node.GetIJKToRASMatrix(matrix := vtk.vtkMatrix4x4())
        return np.asarray(slicer.util.arrayFromVTKMatrix(matrix))

    @property
    def ijk_to_world(self) -> Node:
        """A VTK transform, through whatever transforms the node is under."""
        transform = vtk.vtkGeneralTransform()
        parent = self.node.GetParentTransformNode()
        slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(parent, None, transform)
        transform.PreMultiply()
        transform.Concatenate(slicer.util.vtkMatrixFromArray(self.affine))
        return transform

    @property
    def shown_frame(self) -> int:
        if not self.sequence:
            return 0
        master = self.browser.GetMasterSequenceNode()
        value = master.GetNthIndexValue(max(0, self.browser.GetSelectedItemNumber()))
        return int(self.sequence.GetItemNumberFromIndexValue(value, False))

    def image(self) -> Image:
        """For a plain volume, the voxels are a view of the node's."""
        if not self.echo and self._is_mirrored():
            raise InputError(
                f"{self.name} is under a transform that swaps left and right: harden the "
                "transform if it shows the patient as they are, and otherwise remove it."
            )
        parts = [slicer.util.arrayFromVolume(part) for part in self.parts]
        if len({part.shape for part in parts}) > 1:
            raise InputError(f"The frames of {self.name} differ in size: give one loop at a time.")
        return self.with_voxels(np.concatenate(parts) if self.sequence else parts[0])

    def with_voxels(self, voxels: Array) -> Image:
        if not self.echo:
            return Image(voxels, self.affine)
        return Image(voxels, self.affine, "cine", frame_ms=self._frame_ms())

    def add_companion(self, parts: Sequence[Node], name: str) -> Node:
        """Add nodes, one for each of `self.parts`, that play and move with the scan."""
        unique = free_name(name)
        if self.sequence:
            sequence = _sequence(parts, unique, self.index_values)
            sequence.SetIndexName(self.sequence.GetIndexName())
            sequence.SetIndexUnit(self.sequence.GetIndexUnit())
            sequence.SetIndexType(self.sequence.GetIndexType())
            node = _play(self.browser, sequence)
            self.browser.SetSaveChanges(sequence, True)
            self.browser.SetMissingItemMode(sequence, self.browser.MissingItemCreateFromDefault)
        else:
            parts[0].SetName(unique)
            node = slicer.mrmlScene.AddNode(parts[0])
        node.CreateDefaultDisplayNodes()
        node.SetAndObserveTransformNodeID(self.node.GetTransformNodeID())
        return node

    def add_volume(self, image: Image, name: str) -> Node:
        """Add another picture of the same scan."""
        parts = np.split(image.voxels, len(self.parts))
        node = self.add_companion([_volume(part, image.affine) for part in parts], name)
        holder_of(node).SetAttribute(DERIVED, self.name)
        return node

    def _is_mirrored(self) -> bool:
        transform, middle = self.ijk_to_world, np.array(self.shape[::-1]) / 2
        centre, *steps = (transform.TransformPoint(middle + step) for step in np.eye(4, 3, -1))
        return bool(np.linalg.det(np.subtract(steps, centre)) * np.linalg.det(self.affine) < 0)

    def _frame_ms(self) -> float | None:
        values = self.index_values
        if len(values) < 2 or self.sequence.GetIndexUnit() != "s":
            return None
        return 1000 * (float(values[-1]) - float(values[0])) / (len(values) - 1)


def browser_of(node: Node) -> Node:
    return slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(node)


def holder_of(node: Node) -> Node:
    browser = browser_of(node)
    return browser.GetSequenceNode(node) if browser else node


def all_scans(*, echo: bool) -> list[Scan]:
    return [
        Scan(node, echo=echo)
        for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
        if node.GetImageData() and not node.GetHideFromEditors()
        if not node.IsA("vtkMRMLLabelMapVolumeNode") and not holder_of(node).GetAttribute(DERIVED)
    ]


def add_scan(image: Image, name: str) -> Scan:
    """Add a volume, a frame, or a cine as a sequence."""
    image = replace(image, voxels=np.array(image.voxels, ndmin=3))
    echo = image.kind != "volume"
    if echo and len(image.voxels) > 1:
        seconds = image.frame_ms / 1000 if image.frame_ms else None
        values = [f"{n * seconds:.6f}" if seconds else str(n) for n in range(len(image.voxels))]
        sequence = _sequence([_volume(f[None], image.affine) for f in image.voxels], name, values)
        sequence.SetIndexName("time" if seconds else "frame")
        sequence.SetIndexUnit("s" if seconds else "")
        browser = slicer.mrmlScene.AddNewNodeByClass(
            "vtkMRMLSequenceBrowserNode", f"{name} browser"
        )
        browser.SetPlaybackRateFps(1 / seconds if seconds else _UNKNOWN_FPS)
        node = _play(browser, sequence)
    else:
        node = _volume(image.voxels, image.affine)
        node.SetName(name)
        slicer.mrmlScene.AddNode(node)
    node.CreateDefaultDisplayNodes()
    if not echo and image.voxels[len(image.voxels) // 2].min() < _SOFT_TISSUE_HU[0]:
        # Slicer's own window takes in air and bone, and so shows little of the organs.
        node.GetDisplayNode().SetAutoWindowLevel(False)
        node.GetDisplayNode().SetWindowLevelMinMax(*_SOFT_TISSUE_HU)
    holder_of(node).SetAttribute(_CASE, name)
    return Scan(node, echo=echo)


def remove(nodes: Iterable[Node]) -> None:
    """Remove nodes with their sequences, and browsers that are left with nothing to play."""
    for node in nodes:
        if not slicer.mrmlScene.IsNodePresent(node):
            continue
        doomed = [node, node.GetDisplayNode(), node.GetStorageNode()]
        if browser := browser_of(node):
            doomed.append(sequence := browser.GetSequenceNode(node))
            if sequence is browser.GetMasterSequenceNode():
                doomed.insert(0, browser)
            else:
                browser.RemoveSynchronizedSequenceNode(sequence.GetID())
        for each in doomed:
            if each and slicer.mrmlScene.IsNodePresent(each):
                slicer.mrmlScene.RemoveNode(each)


def free_name(name: str) -> str:
    """Slicer's own way counts up even when the earlier node is gone."""
    numbered = (f"{name}_{number}" if number else name for number in itertools.count())
    return next(each for each in numbered if not slicer.mrmlScene.GetFirstNodeByName(each))


def _plain_name(node: Node) -> str:
    return re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", node.GetName() or "").strip(" .") or "scan"


def _volume(voxels: Array, affine: Array) -> Node:
    node = slicer.vtkMRMLScalarVolumeNode()
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(affine))
    is_shown = voxels.dtype.kind in "iu" and voxels.itemsize < 8
    slicer.util.updateVolumeFromArray(node, voxels if is_shown else voxels.astype(np.float32))
    return node


def _sequence(parts: Sequence[Node], name: str, index_values: Sequence[str]) -> Node:
    sequence = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode", name)
    for part, value in zip(parts, index_values, strict=True):
        sequence.SetDataNodeAtValue(part, value)
    return sequence


def _play(browser: Node, sequence: Node) -> Node:
    """Have the browser play the sequence, and return the node that shows its current frame."""
    browser.AddSynchronizedSequenceNode(sequence)
    slicer.modules.sequences.logic().UpdateProxyNodesFromSequences(browser)
    node = browser.GetProxyNode(sequence)
    node.SetName(sequence.GetName())
    return node
