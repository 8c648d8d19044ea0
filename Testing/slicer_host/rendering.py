"""A slice view with its overlays, as a picture."""

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy


def render_slice(name):
    """(rows, columns, 3), through Slicer's own slice logic and segmentation display."""
    logic = slicer.app.layoutManager().sliceWidget(name).sliceLogic()
    width, height, _ = logic.GetSliceNode().GetDimensions()
    window, renderer, mapper = vtk.vtkRenderWindow(), vtk.vtkRenderer(), vtk.vtkImageMapper()
    window.SetOffScreenRendering(True)
    window.SetSize(width, height)
    window.AddRenderer(renderer)
    interactor = vtk.vtkGenericRenderWindowInteractor()
    window.SetInteractor(interactor)
    mapper.SetColorWindow(255)
    mapper.SetColorLevel(127.5)
    mapper.SetInputConnection(logic.GetImageDataConnection())
    actor = vtk.vtkActor2D()
    actor.SetMapper(mapper)
    renderer.AddViewProp(actor)
    factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
    factory.SetMRMLApplicationLogic(slicer.app.applicationLogic())
    if not factory.IsDisplayableManagerRegistered(
        manager := "vtkMRMLSegmentationsDisplayableManager2D"
    ):
        factory.RegisterDisplayableManager(manager)
    group = factory.InstantiateDisplayableManagers(renderer)
    group.SetMRMLDisplayableNode(logic.GetSliceNode())
    window.Render()
    grab = vtk.vtkWindowToImageFilter()
    grab.SetInput(window)
    grab.Update()
    pixels = np.array(vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars()))
    group.SetMRMLDisplayableNode(None)
    return pixels.reshape(height, width, -1)[::-1, :, :3]
