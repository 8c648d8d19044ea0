"""Stands in for `slicer.ScriptedLoadableModule`."""

import unittest

import slicer


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        pass


class ScriptedLoadableModuleLogic:
    def getParameterNode(self):
        kind, scene = "vtkMRMLScriptedModuleNode", slicer.mrmlScene
        if not (node := scene.GetSingletonNode(self.moduleName, kind)):
            node = getattr(slicer, kind)()
            node.SetSingletonTag(self.moduleName)
            node = scene.AddNode(node)
        return node


class ScriptedLoadableModuleTest(unittest.TestCase):
    def runTest(self):
        for name in filter(lambda name: name.startswith("test"), dir(self)):
            self.setUp()
            getattr(self, name)()
