"""Stand-ins for the application and its views. The slice logics behind them are real."""

import sys

import slicer
from PySide6 import QtCore, QtWidgets

VIEW_SIZE = (400, 320)


class qMRMLSliceView(QtWidgets.QWidget):
    pass


class qMRMLSliceWidget:
    def __init__(self, name):
        self._logic = slicer.vtkMRMLSliceLogic()
        self._logic.Register(None)
        self._logic.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self._logic.AddSliceNode(name)
        self._view = qMRMLSliceView()
        self._view.setGeometry(200, 100, *VIEW_SIZE)
        self._view.show()
        self.resize()
        slicer.mrmlScene.AddObserver(
            slicer.mrmlScene.EndBatchProcessEvent, lambda *_: self.resize()
        )

    def resize(self):
        self._logic.ResizeSliceNode(*(size * self._view.devicePixelRatioF() for size in VIEW_SIZE))

    def sliceLogic(self):
        return self._logic

    def sliceView(self):
        return self._view

    def mrmlSliceNode(self):
        return self._logic.GetSliceNode()

    def mrmlSliceCompositeNode(self):
        return self._logic.GetSliceCompositeNode()


class qMRMLThreeDView:
    def resetFocalPoint(self):
        pass


class qMRMLThreeDWidget:
    def threeDView(self):
        return qMRMLThreeDView()


class qSlicerLayoutManager:
    def __init__(self):
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(slicer.mrmlScene)
        self._slices = {name: qMRMLSliceWidget(name) for name in ("Red", "Yellow", "Green")}

    def setLayout(self, layout):
        self.layout = layout

    def sliceViewNames(self):
        return tuple(self._slices)

    def sliceWidget(self, name):
        return self._slices[name]

    def threeDWidget(self, number):
        return qMRMLThreeDWidget()


class qSlicerApplication(QtWidgets.QApplication):
    def __init__(self, logic):
        super().__init__([])
        # The offscreen platform complains of this at every change of layout.
        QtCore.qInstallMessageHandler(
            lambda kind, context, text: "propagateSizeHints" in text or print(text, file=sys.stderr)
        )
        self._logic, self.layouts = logic, None

    def applicationLogic(self):
        return self._logic

    def layoutManager(self):
        return self.layouts


class qSlicerSequencesModule:
    def __init__(self, logic):
        self._logic = logic

    def logic(self):
        return self._logic

    def showSequenceBrowser(self, browser):
        self.shown = browser


class qMRMLSegmentEditorWidget:
    def setSegmentationNode(self, node):
        self.segmentation = node

    def setSourceVolumeNode(self, node):
        self.volume = node


class qSlicerScriptedLoadableModule:
    pass
