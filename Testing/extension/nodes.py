"""Making and editing nodes as Slicer's own modules do."""

import itertools

import numpy as np
import slicer
import vtk


def load_volume(path):
    return slicer.modules.volumes.logic().AddArchetypeVolume(str(path), path.name.split(".")[0], 0)


def load_segmentation(path, volume):
    node = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(path))
    node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    return node


def put_under(node, degrees, shift=(0, 0, 0)):
    moved = vtk.vtkTransform()
    moved.Translate(shift)
    moved.RotateZ(degrees)
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    transform.SetMatrixTransformToParent(moved.GetMatrix())
    node.SetAndObserveTransformNodeID(transform.GetID())
    return transform


def put_under_warp(node, rise):
    """The volume's centre goes up by so many mm, and its corners stay."""
    node.GetRASBounds(bounds := [0.0] * 6)
    corners = list(itertools.product(*np.reshape(bounds, (3, 2))))
    spline, centre = vtk.vtkThinPlateSplineTransform(), np.mean(corners, axis=0)
    spline.SetBasisToR()
    for setter, by in ((spline.SetSourceLandmarks, 0), (spline.SetTargetLandmarks, rise)):
        setter(points := vtk.vtkPoints())
        for point in [*corners, np.add(centre, [0, 0, by])]:
            points.InsertNextPoint(point)
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    transform.SetAndObserveTransformToParent(spline)
    node.SetAndObserveTransformNodeID(transform.GetID())


def mask(segmentation, name, volume):
    segment = segmentation.GetSegmentation().GetSegmentIdBySegmentName(name)
    return slicer.util.arrayFromSegmentBinaryLabelmap(segmentation, segment, volume) > 0


def label_map(segmentation, names, volume):
    return sum(n * mask(segmentation, name, volume) for n, name in enumerate(names, start=1))


def erase(segmentation, name):
    segment = segmentation.GetSegmentation().GetSegmentIdBySegmentName(name)
    slicer.vtkSlicerSegmentationsModuleLogic.ClearSegment(segmentation, segment)


def reopen_scene(folder):
    assert slicer.mrmlScene.WriteToMRB(path := str(folder / "scene.mrb"))
    slicer.mrmlScene.Clear(0)
    assert slicer.mrmlScene.ReadFromMRB(path, True)


def load_dicom_cine(path, spacing=(1, 1)):
    """A browser and its proxy, with the reader and the geometry of DICOMImageSequencePlugin."""
    reader = slicer.vtkITKArchetypeImageSeriesVectorReaderFile()
    reader.SetArchetype(str(path))
    reader.AddFileName(str(path))
    reader.SetSingleFile(True)
    reader.SetOutputScalarTypeToNative()
    reader.SetDesiredCoordinateOrientationToNative()
    reader.SetDICOMImageIOApproachToGDCM()
    reader.Update()
    loop = reader.GetOutput()
    frames = vtk.util.numpy_support.vtk_to_numpy(loop.GetPointData().GetScalars())
    sequence = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode", "3: US loop")
    sequence.SetIndexName("time")
    sequence.SetIndexUnit("s")
    for number, pixels in enumerate(frames.reshape(*loop.GetDimensions()[::-1], 3)):
        frame = slicer.vtkMRMLVectorVolumeNode()
        frame.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(np.diag([-1, -1, 1, 1])))
        frame.SetSpacing(*spacing, 1)
        slicer.util.updateVolumeFromArray(frame, pixels[None])
        sequence.SetDataNodeAtValue(frame, f"{number * 0.0333:.3f}")
    browser = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode")
    browser.AddSynchronizedSequenceNode(sequence)
    return browser, browser.GetProxyNode(sequence)
