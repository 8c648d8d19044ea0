"""Stand-ins for the widgets of Slicer and CTK that the panels use."""

import slicer
from PySide6 import QtCore, QtGui, QtWidgets


class ctkCollapsibleButton(QtWidgets.QAbstractButton):
    _HEADER = 24

    def __init__(self):
        super().__init__()
        self.setContentsMargins(0, self._HEADER, 0, 0)
        self.clicked.connect(lambda: setattr(self, "collapsed", not self.collapsed))

    @property
    def collapsed(self):
        return self.maximumHeight() == self._HEADER

    @collapsed.setter
    def collapsed(self, collapsed):
        self.setMinimumHeight(self._HEADER if collapsed else 0)
        self.setMaximumHeight(self._HEADER if collapsed else 2**24 - 1)

    def paintEvent(self, event):
        with QtGui.QPainter(self) as painter:
            header = QtCore.QRect(0, 0, self.width(), self._HEADER)
            painter.fillRect(header, self.palette().midlight())
            text = f"  {'▸' if self.collapsed else '▾'} {self.text()}"
            painter.drawText(header, QtCore.Qt.AlignVCenter, text)


class ctkPathLineEdit(QtWidgets.QWidget):
    Dirs, Files, Writable, AdjustToMinimumContentsLength = 0x1, 0x2, 0x20, 2

    def __init__(self):
        super().__init__()
        self._box, layout = QtWidgets.QComboBox(editable=True), QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._box, 1)
        layout.addWidget(QtWidgets.QToolButton(text="...", toolTip="Open a dialog"))

    def comboBox(self):
        return self._box

    currentPath = property(
        lambda self: self._box.currentText(), lambda self, path: self._box.setEditText(path)
    )


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """As the real one, it takes the first node by itself unless None may be chosen."""

    nodeActivated = QtCore.Signal(object)

    def __init__(self):
        super().__init__()
        self.nodeTypes, self.hideChildNodeTypes, self.noneEnabled = [], [], False
        self._nodes, self._current = [], None
        self._box, layout = QtWidgets.QComboBox(), QtWidgets.QHBoxLayout(self)
        self._box.activated.connect(lambda index: self.activate(self._nodes[index]))
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._box)

    def setMRMLScene(self, scene):
        events = (scene.NodeAddedEvent, scene.NodeRemovedEvent)
        tags = [scene.AddObserver(event, lambda *_: self._list()) for event in events]
        self.destroyed.connect(lambda: [scene.RemoveObserver(tag) for tag in tags])
        self._list()

    def currentNode(self):
        return self._current

    def setCurrentNodeID(self, node_id):
        self._list()
        self._choose(next((n for n in self._nodes if n and n.GetID() == node_id), None))

    def activate(self, node):
        self.setCurrentNodeID(node and node.GetID())
        self.nodeActivated.emit(self._current)

    def _list(self):
        self._nodes = [None] * self.noneEnabled + [
            node
            for node in slicer.mrmlScene.GetNodes()
            if any(map(node.IsA, self.nodeTypes)) and not node.GetHideFromEditors()
            if not any(map(node.IsA, self.hideChildNodeTypes))
        ]
        self._box.clear()
        self._box.addItems([node.GetName() if node else "None" for node in self._nodes])
        stays = self._current in self._nodes
        self._choose(self._current if stays else next(iter(self._nodes), None))

    def _choose(self, node):
        self._box.setCurrentIndex(self._nodes.index(node) if node in self._nodes else -1)
        self._current = node
