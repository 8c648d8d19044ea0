"""What the user has chosen, kept in the module's parameter node and so saved with the scene."""

from collections.abc import Callable

import slicer
import vtk

from SegAdaptLib.logic import Logic
from SegAdaptLib.scene.scans import Node


class Choices:
    """Calls each of `watchers` after any change, also one by the console or a loaded scene."""

    def __init__(self, logic: Logic) -> None:
        self.watchers: list[Callable[[], None]] = []
        self._logic, self._node, self._is_showing = logic, None, False
        self._observers = slicer.util.VTKObservationMixin()
        scene = slicer.mrmlScene
        self._observers.addObserver(scene, scene.EndBatchProcessEvent, self._changed)

    def text(self, key: str, default: str = "") -> str:
        node = self._logic.getParameterNode()
        return str(node.GetParameter(key)) if node.HasParameter(key) else default

    def node(self, key: str) -> Node:
        return self._logic.getParameterNode().GetNodeReference(key)

    def set_text(self, key: str, text: str) -> None:
        if self.is_users_turn:
            self._logic.getParameterNode().SetParameter(key, text)

    def set_node(self, key: str, node: Node) -> None:
        if self.is_users_turn:
            self._logic.getParameterNode().SetNodeReferenceID(key, node and node.GetID())

    @property
    def is_users_turn(self) -> bool:
        """Otherwise controls are changing because they are being filled in."""
        return not (self._is_showing or slicer.mrmlScene.IsBatchProcessing())

    def show(self) -> None:
        if not self.is_users_turn:
            return
        if (node := self._logic.getParameterNode()) is not self._node:
            self._node = node
            self._observers.addObserver(node, vtk.vtkCommand.ModifiedEvent, self._changed)
        self._is_showing = True
        try:
            for watcher in self.watchers:
                watcher()
        finally:
            self._is_showing = False

    def close(self) -> None:
        self._observers.removeObservers()

    def _changed(self, caller: Node, event: str) -> None:
        self.show()
