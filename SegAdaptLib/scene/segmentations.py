"""Segmentation nodes as the core's label maps, and back."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from SegAdaptLib.scene.scans import Node, Scan, browser_of, holder_of
from SegAdaptLib.scene.terminology import terminology
from SegmentationCore import Image, InputError
from SegmentationCore.colours import class_colour
from SegmentationCore.geometry.image import Array
from SegmentationCore.images.structures import name_key

_LABELMAP = "Binary labelmap"
_SCAN_ROLE = slicer.vtkMRMLSegmentationNode.GetReferenceImageGeometryReferenceRole()
# On a model's result: a digest of its segments' sizes, by which a later edit shows.
_AS_PREDICTED = "SegAdapt.AsPredicted"
_STRUCTURES = "SegAdapt.Structures"


def add_segmentation(labels: Image, scan: Scan, name: str, *, predicted: bool) -> Node:
    """A segment for each of `labels.names`, even if it is empty."""
    parts = np.split(labels.voxels.reshape(scan.shape), len(scan.parts))
    affine = scan.affine
    node = scan.add_companion([_segmentation(p, affine, labels.names or {}) for p in parts], name)
    node.SetNodeReferenceID(_SCAN_ROLE, scan.node.GetID())
    if predicted:
        holder_of(node).SetAttribute(_AS_PREDICTED, _digest(node))
        holder_of(node).SetAttribute(_STRUCTURES, json.dumps(labels.names or {}))
    return node


def segmentations_of(scan: Scan) -> list[Node]:
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return [node for node in nodes if scan_node_of(node) is scan.node]


def scan_node_of(segmentation: Node) -> Node:
    """The volume that it was drawn on, if it says."""
    return segmentation.GetNodeReference(_SCAN_ROLE)


def is_prediction(node: Node) -> bool:
    return bool(holder_of(node).GetAttribute(_AS_PREDICTED))


def predicted_structures(node: Node) -> dict[int, str]:
    """The names by value that the model looked for, if the node is a model's result."""
    stored = json.loads(holder_of(node).GetAttribute(_STRUCTURES) or "{}")
    return {int(value): name for value, name in stored.items()}


def is_corrected(node: Node) -> bool:
    return is_prediction(node) and holder_of(node).GetAttribute(_AS_PREDICTED) != _digest(node)


def labels_image(node: Node, scan: Scan, known: Mapping[int, str] | None = None) -> Image:
    """On the scan's grid. The `known` names keep their values, and are listed even if empty."""
    if node is None or not node.IsA("vtkMRMLSegmentationNode"):
        raise InputError(f"No segmentation is chosen for {scan.name}: choose one.")
    names, voxels = dict(known or {}), np.zeros(scan.shape, np.uint16)
    targets = np.split(voxels, len(scan.parts))
    for part, volume, target in zip(_parts(node, scan), scan.parts, targets, strict=True):
        if part is None or not part.GetSegmentation().GetNumberOfSegments():
            continue
        part.CreateBinaryLabelmapRepresentation()
        for layer in range(part.GetSegmentation().GetNumberOfLayers(_LABELMAP)):
            found = _layer(part, layer, volume, names)
            if layer and len(both := np.flatnonzero((found > 0) & (target > 0))):
                one, other = (names[int(each.flat[both[0]])] for each in (found, target))
                raise InputError(
                    f"{node.GetName()} has segments that overlap ('{one}' and '{other}'): "
                    "subtract one from the other in Segment Editor."
                )
            target |= found
    _refuse_copied_frames(node, scan, voxels)
    return replace(scan.with_voxels(voxels), names=names)


def shown_names(labels: Image) -> dict[int, str]:
    """Of the structures that have voxels."""
    shown = np.unique(labels.voxels[labels.voxels != 0])
    return {value: name for value, name in (labels.names or {}).items() if value in shown}


def erased_structures(node: Node, labels: Image) -> list[str]:
    """What a corrected result lacks. In any other, an empty segment may just not be drawn yet."""
    if not is_corrected(node):
        return []
    shown = set(map(name_key, shown_names(labels).values()))
    return [name for name in predicted_structures(node).values() if name_key(name) not in shown]


def _refuse_copied_frames(node: Node, scan: Scan, voxels: Array) -> None:
    """By default, a browser that saves edits copies an outline to each frame that is visited."""
    browser, sequence = scan.browser, holder_of(node)
    if not (browser and browser.GetSaveChanges(sequence)):
        return
    if browser.GetMissingItemMode(sequence) != browser.MissingItemCreateFromPrevious:
        return
    for frame in range(1, len(voxels)):
        if voxels[frame].any() and np.array_equal(voxels[frame], voxels[frame - 1]):
            raise InputError(
                f"{node.GetName()} is the same in frames {frame - 1} and {frame}, probably because "
                "playing copied it: in the Sequences module, set its missing items to be created "
                "from the default, and delete the frames that you did not draw."
            )


def _parts(node: Node, scan: Scan) -> list[Node]:
    if not scan.sequence:
        return [node]
    if browser_of(node) is not scan.browser:
        raise InputError(
            f"{node.GetName()} does not play with the cine {scan.name}, so its frame is unknown: "
            "add it to the cine's browser in the Sequences module."
        )
    return [holder_of(node).GetDataNodeAtValue(value, True) for value in scan.index_values]


def _layer(node: Node, layer: int, volume: Node, names: dict[int, str]) -> Array:
    """Its voxels on the volume's grid. New names are added to `names`."""
    segmentation, ids, values = node.GetSegmentation(), vtk.vtkStringArray(), vtk.vtkIntArray()
    for segment_id in segmentation.GetSegmentIDsForLayer(layer, _LABELMAP):
        segment = segmentation.GetSegment(segment_id)
        name, own = segment.GetName(), segment.GetLabelValue()
        value = next((each for each in names if name_key(names[each]) == name_key(name)), None)
        if value is None:
            names[value := max(names) + 1 if own in names else own] = name
        ids.InsertNextValue(segment_id)
        values.InsertNextValue(value)
    merged = slicer.vtkOrientedImageData()
    slicer.vtkSlicerSegmentationsModuleLogic.GenerateMergedLabelmapInReferenceGeometry(
        node, volume, ids, slicer.vtkSegmentation.EXTENT_REFERENCE_GEOMETRY, merged, values
    )
    shape = volume.GetImageData().GetDimensions()[::-1]
    if merged.IsEmpty():
        return np.zeros(shape, np.uint16)
    return np.asarray(_voxels(merged).astype(np.uint16).reshape(shape))


def _segmentation(voxels: Array, affine: Array, names: Mapping[int, str]) -> Node:
    """All segments share one label map, which is many times faster than importing each."""
    labelmap = slicer.vtkOrientedImageData()
    labelmap.SetDimensions(voxels.shape[::-1])
    labelmap.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(affine))
    narrow = voxels.astype(np.min_scalar_type(max(names, default=0)), copy=False)
    labelmap.GetPointData().SetScalars(numpy_to_vtk(narrow.ravel(), deep=True))
    node, converter = slicer.vtkMRMLSegmentationNode(), slicer.vtkSegmentationConverter
    node.GetSegmentation().SetConversionParameter(
        converter.GetReferenceImageGeometryParameterName(),
        converter.SerializeImageGeometry(labelmap),
    )
    for index, (value, name) in enumerate(names.items(), start=1):
        segment = slicer.vtkSegment()
        segment.SetName(name)
        segment.SetColor(class_colour(index))
        segment.SetTerminology(terminology(name))
        segment.SetLabelValue(value)
        segment.AddRepresentation(_LABELMAP, labelmap)
        node.GetSegmentation().AddSegment(segment, f"Segment_{value}")
    return node


def _digest(node: Node) -> str:
    """Of voxel counts, which saving, cropping, renaming and empty segments leave as they are."""
    holder, counts = holder_of(node), []
    frames = range(holder.GetNumberOfDataNodes()) if holder is not node else ()
    for frame, part in enumerate([holder.GetNthDataNode(frame) for frame in frames] or [node]):
        for segment_id in sorted(part.GetSegmentation().GetSegmentIDs()):
            segment = part.GetSegmentation().GetSegment(segment_id)
            labelmap = segment.GetRepresentation(_LABELMAP)
            if labelmap is None or labelmap.IsEmpty():
                continue
            if count := np.count_nonzero(_voxels(labelmap) == segment.GetLabelValue()):
                counts.append(f"{frame} {segment_id} {count}")
    return hashlib.sha256("\n".join(counts).encode()).hexdigest()


def _voxels(labelmap: Node) -> Array:
    return np.asarray(vtk_to_numpy(labelmap.GetPointData().GetScalars()))
