"""Working a module's panel as a person does: by what is visible and enabled."""

import time

import slicer
from PySide6 import QtCore, QtWidgets

from . import widgets
from .pythonqt import unwrap, wrap


class User:
    def __init__(self, module):
        self.window = QtWidgets.QWidget()
        QtWidgets.QVBoxLayout(self.window)
        self.module = getattr(module, f"{module.__name__}Widget")(wrap(self.window))
        self.module.setup()
        self.window.resize(470, 300)
        self.window.show()
        self.module.enter()

    def close(self):
        self.module.cleanup()
        self.window.deleteLater()
        QtCore.QCoreApplication.sendPostedEvents(None, QtCore.QEvent.DeferredDelete)

    def visible(self, kind):
        return [each for each in self.window.findChildren(kind) if each.isVisible()]

    def named(self, name):
        found = self.window.findChildren(QtWidgets.QWidget, name)
        return next((each for each in found if each.isVisible()), found[0])

    def button(self, text):
        (button,) = (b for b in self.visible(QtWidgets.QAbstractButton) if b.text() == text)
        return button

    def open(self, title):
        (tabs,) = self.visible(QtWidgets.QTabWidget)
        tabs.setCurrentIndex([tabs.tabText(n) for n in range(tabs.count())].index(title))

    def field(self, title):
        (label,) = (each for each in self.visible(QtWidgets.QLabel) if each.text() == f"{title}:")
        layout = label.parent().layout()
        return layout.itemAt(layout.getWidgetPosition(label)[0], layout.ItemRole.FieldRole).widget()

    def fill(self, values):
        for title, value in values.items():
            match self.field(title):
                case widgets.qMRMLNodeComboBox() as box:
                    box.activate(value)
                case widgets.ctkPathLineEdit() as edit:
                    edit.currentPath = str(value)
                case QtWidgets.QComboBox() as box:
                    index = box.findText(value, QtCore.Qt.MatchStartsWith)
                    assert index >= 0, f"{title} has no {value}"
                    box.setCurrentIndex(index)
                    box.activated.emit(index)
                case QtWidgets.QCheckBox() as box:
                    box.setChecked(value)
                case QtWidgets.QSlider() as slider:
                    slider.setValue(value)
                case edit:
                    edit.setText(str(value))

    def press(self, text, *, wait=True):
        """Returns the message that is shown afterwards."""
        assert self.button(text).isEnabled(), f"{text} is disabled"
        self.button(text).click()
        if wait and self.module.panel:
            self.wait_until(lambda: not self.module.panel.runner.is_busy)
        return self.message

    @property
    def message(self):
        return "".join(
            e.text() for e in self.visible(QtWidgets.QLabel) if e.objectName() == "message"
        )

    def table(self):
        (table,) = self.visible(QtWidgets.QTableWidget)

        def text(row, column):
            box = table.cellWidget(row, column)
            return box.currentText() if box else table.item(row, column).text()

        return [[text(r, c) for c in range(table.columnCount())] for r in range(table.rowCount())]

    def wait_until(self, condition, seconds=300):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "It never happened."
            unwrap(slicer.app).processEvents()
            time.sleep(0.005)
