"""Segmentation nodes as the core's label maps, and back."""

import hashlib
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

_LABELMAP = "Binary labelmap"
_SCAN_ROLE = slicer.vtkMRMLSegmentationNode.GetReferenceImageGeometryReferenceRole()
# On a model's result: a digest of its segments' sizes, by which a later edit shows.
_AS_PREDICTED = "SegAdapt.AsPredicted"


def add_segmentation(labels: Image, scan: Scan, name: str, *, predicted: bool) -> Node:
    """A segment for each of `labels.names`, even if it is empty."""
    parts = np.split(labels.voxels.reshape(scan.shape), len(scan.parts))
    affine = scan.affine
    node = scan.add_companion([_segmentation(p, affine, labels.names or {}) for p in parts], name)
    node.SetNodeReferenceID(_SCAN_ROLE, scan.node.GetID())
    if predicted:
        holder_of(node).SetAttribute(_AS_PREDICTED, _digest(node))
    return node


def segmentations_of(scan: Scan) -> list[Node]:
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return [node for node in nodes if scan_node_of(node) is scan.node]


def scan_node_of(segmentation: Node) -> Node:
    """The volume that it was drawn on, if it says."""
    return segmentation.GetNodeReference(_SCAN_ROLE)


def is_prediction(node: Node) -> bool:
    return bool(holder_of(node).GetAttribute(_AS_PREDICTED))


def is_corrected(node: Node) -> bool:
    return is_prediction(node) and holder_of(node).GetAttribute(_AS_PREDICTED) != _digest(node)


def labels_image(node: Node, scan: Scan, known: Mapping[int, str] | None = None) -> Image:
    """On the scan's grid. Segments with the `known` names get those values."""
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
    return replace(scan.with_voxels(voxels), names=names)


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
        if name not in names.values():
            names[max(names) + 1 if own in names else own] = name
        ids.InsertNextValue(segment_id)
        values.InsertNextValue(next(value for value in names if names[value] == name))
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
    """Of names and voxel counts, which saving and cropping leave as they are."""
    holder, counts = holder_of(node), []
    frames = range(holder.GetNumberOfDataNodes()) if holder is not node else ()
    for part in [holder.GetNthDataNode(frame) for frame in frames] or [node]:
        for segment in map(
            part.GetSegmentation().GetSegment, part.GetSegmentation().GetSegmentIDs()
        ):
            labelmap = segment.GetRepresentation(_LABELMAP)
            is_empty = labelmap is None or labelmap.IsEmpty()
            own = 0 if is_empty else _voxels(labelmap) == segment.GetLabelValue()
            counts.append(f"{segment.GetName()} {np.count_nonzero(own)}")
    return hashlib.sha256("\n".join(counts).encode()).hexdigest()


def _voxels(labelmap: Node) -> Array:
    return np.asarray(vtk_to_numpy(labelmap.GetPointData().GetScalars()))
