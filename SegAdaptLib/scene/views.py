"""What the slice views show. Without a main window there are none, and nothing happens."""

import numpy as np
import slicer

from SegAdaptLib.scene.scans import Node, Scan
from SegmentationCore.geometry.image import Array

_HEATMAP_OPACITY = 0.6
_STRIDE = 4


def show(scan: Scan) -> None:
    slicer.util.setSliceViewerLayers(background=scan.node, foreground=None)
    if not (layouts := slicer.app.layoutManager()):
        return
    if scan.echo:
        layouts.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView)
        _view("Red").mrmlSliceNode().SetOrientationToAxial()
        _view("Red").mrmlSliceNode().RotateToVolumePlane(scan.node)
    if scan.browser:
        slicer.modules.sequences.showSequenceBrowser(scan.browser)
    for name in layouts.sliceViewNames():
        _view(name).sliceLogic().FitSliceToAll()


def show_beside(scan: Scan, translated: Node) -> None:
    """Two linked views: the scan, which fades into the other volume, and that volume."""
    if not (layouts := slicer.app.layoutManager()):
        return
    layouts.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutSideBySideView)
    for name, back, front in (("Red", scan.node, translated), ("Yellow", translated, None)):
        layers = _view(name).mrmlSliceCompositeNode()
        layers.SetBackgroundVolumeID(back.GetID())
        layers.SetForegroundVolumeID(front and front.GetID())
        layers.SetForegroundOpacity(0)
        layers.SetLinkedControl(True)
        layers.SetHotLinkedControl(True)
        _view(name).mrmlSliceNode().SetOrientationToAxial()
        _view(name).sliceLogic().FitSliceToAll()


def show_3d() -> None:
    layouts = slicer.app.layoutManager()
    layouts.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
    layouts.threeDWidget(0).threeDView().resetFocalPoint()


def fade(share: float) -> None:
    """From the scan at 0 to what lies over it at 1."""
    if slicer.app.layoutManager():
        _view("Red").mrmlSliceCompositeNode().SetForegroundOpacity(share)


def centre_on(scan: Scan, labels: Array) -> None:
    """Move the slices of a volume to a place among its structures, small ones counting alike."""
    coarse = labels[:, ::_STRIDE, ::_STRIDE]
    centres = [np.argwhere(coarse == value).mean(axis=0) for value in np.unique(coarse) if value]
    if centres and not scan.echo:
        k, j, i = (np.mean(centres, axis=0) * (1, _STRIDE, _STRIDE)).round()
        middle = scan.ijk_to_world.TransformPoint(i, j, k)
        slices = slicer.vtkMRMLSliceNode
        slices.JumpAllSlices(slicer.mrmlScene, *middle, slices.OffsetJumpSlice)


def show_heatmap(heatmap: Node) -> None:
    """Values from 0 to 255 in colour over the scan, and clear where nobody looked."""
    display = heatmap.GetDisplayNode()
    display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeIron")
    display.SetAutoWindowLevel(False)
    display.SetWindowLevelMinMax(0, 255)
    display.SetThreshold(20, 255)
    display.SetApplyThreshold(True)
    slicer.util.setSliceViewerLayers(foreground=heatmap, foregroundOpacity=_HEATMAP_OPACITY)


def _view(name: str) -> Node:
    return slicer.app.layoutManager().sliceWidget(name)
