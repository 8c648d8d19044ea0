"""A host for the modules: real MRML from slicer-core, and stand-ins for the application.

It is only for tests, and needs Linux or macOS.
"""

import atexit
import importlib
import os
import shlex
import shutil
import sys
import tempfile
import types
from pathlib import Path

LOGICS = {
    "Colors": "vtkSlicerColorLogic",
    "Volumes": "vtkSlicerVolumesLogic",
    "Terminologies": "vtkSlicerTerminologiesModuleLogic",
    "SubjectHierarchy": "vtkSlicerSubjectHierarchyModuleLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "Sequences": "vtkSlicerSequencesLogic",
    "Markups": "vtkSlicerMarkupsLogic",
}


def start(*, main_window=True):
    """Make `slicer`, `qt` and `ctk` look as they do in the application."""
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    # As on a fine screen, where Qt's pixels are not the physical ones.
    os.environ["QT_SCALE_FACTOR"] = "1.5"
    import slicer

    from . import application, pythonqt, scripted_module, widgets

    scratch = Path(tempfile.mkdtemp(prefix="slicer-host-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    logic, logics = _start_mrml(slicer, scratch)
    slicer.app = pythonqt.wrap(app := application.qSlicerApplication(logic))
    slicer.modules = types.SimpleNamespace(
        sequences=pythonqt.wrap(application.qSlicerSequencesModule(logics.pop("Sequences"))),
        **{n.lower(): types.SimpleNamespace(logic=lambda x=x: x) for n, x in logics.items()},
    )
    app.layouts = application.qSlicerLayoutManager() if main_window else None
    editor = types.SimpleNamespace(editor=pythonqt.wrap(application.qMRMLSegmentEditorWidget()))
    slicer.util.getModuleWidget = {"SegmentEditor": editor}.__getitem__
    slicer.util.selectModule = slicer.util.getModuleWidget
    slicer.qMRMLNodeComboBox = pythonqt.WrappedClass(widgets.qMRMLNodeComboBox)
    sys.modules["qt"], sys.modules["ctk"] = pythonqt.qt_module(), types.ModuleType("ctk")
    for kind in (widgets.ctkCollapsibleButton, widgets.ctkPathLineEdit):
        setattr(sys.modules["ctk"], kind.__name__, pythonqt.WrappedClass(kind))
    sys.modules["slicer.ScriptedLoadableModule"] = scripted_module

    # Like the real one, it is a launcher: Python is its child.
    launcher = scratch / "PythonSlicer"
    launcher.write_text(f'#!/bin/sh\n{shlex.quote(sys.executable)} "$@"\nexit $?\n')
    launcher.chmod(0o700)
    os.environ["PATH"] = f"{scratch}{os.pathsep}{os.environ['PATH']}"


def load_modules(folder):
    """As Slicer does: each file in the folder must be a module with a class of its own name."""
    from . import application, pythonqt

    sys.path.insert(0, str(folder))
    modules = {file.stem: importlib.import_module(file.stem) for file in Path(folder).glob("*.py")}
    for name, module in modules.items():
        getattr(module, name)(pythonqt.wrap(application.qSlicerScriptedLoadableModule()))
    return modules


def _start_mrml(slicer, scratch):
    scene = slicer.mrmlScene = slicer.vtkMRMLScene()
    application = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    application.SetTemporaryPath(str(scratch))
    cache, transfers = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
    cache.SetRemoteCacheDirectory(str(scratch / "cache"))
    transfers.SetCacheManager(cache)
    scene.SetCacheManager(cache)
    scene.SetDataIOManager(transfers)
    logics = {name: getattr(slicer, kind)() for name, kind in LOGICS.items()}
    for each in (scene, application, *logics.values()):
        # Kept for good: at exit, Python would destroy them in an order that crashes.
        each.Register(None)
    for name, logic in logics.items():
        logic.SetMRMLApplicationLogic(application)
        application.SetModuleLogic(name, logic)
        logic.SetMRMLScene(scene)
    application.SetColorLogic(logics["Colors"])
    logics["Colors"].AddDefaultColorNodes()
    return application, logics
