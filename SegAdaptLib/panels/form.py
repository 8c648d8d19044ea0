"""Rows of controls, each with a tooltip and tied to a choice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import qt
import slicer

from SegAdaptLib.panels import widgets
from SegAdaptLib.panels.choices import Choices
from SegAdaptLib.panels.runner import Runner
from SegAdaptLib.panels.widgets import PathKind, Widget
from SegmentationCore import InputError


@dataclass(frozen=True)
class Field:
    title: str
    widget: Widget
    caption: Widget
    value: Callable[[], Any]

    def required(self) -> Any:
        if not (value := self.value()):
            raise InputError(f'"{self.title}" is empty: fill it in.')
        return value

    def number(self, kind: type[int] | type[float]) -> float | None:
        try:
            return kind(self.value().replace(",", ".")) if self.value() else None
        except ValueError as error:
            wanted = "a whole number" if kind is int else "a number"
            raise InputError(f'"{self.title}" is not {wanted}: correct it.') from error

    def set_visible(self, visible: bool) -> None:
        self.widget.visible = self.caption.visible = visible


class Form:
    """Choices are stored as `prefix.key`, or under the key alone if it has a dot of its own."""

    def __init__(
        self, prefix: str, choices: Choices, runner: Runner, widget: Widget = None
    ) -> None:
        self.prefix, self.choices, self.runner = prefix, choices, runner
        self.widget = qt.QWidget() if widget is None else widget
        self._layout = qt.QFormLayout(self.widget)
        self._layout.fieldGrowthPolicy = qt.QFormLayout.AllNonFixedFieldsGrow

    def add(self, widget: Widget) -> Widget:
        self._layout.addRow(widget)
        return widget

    def note(self, text: str = "") -> Widget:
        return self.add(widgets.text_label(text))

    def section(self, title: str, tip: str, *, collapsed: bool = True) -> "Form":
        section = self.add(widgets.collapsible(title, tip, collapsed=collapsed))
        return Form(self.prefix, self.choices, self.runner, section)

    def group(self) -> "Form":
        """Rows that can be hidden together."""
        group = Form(self.prefix, self.choices, self.runner)
        group._layout.setContentsMargins(0, 0, 0, 0)
        self.add(group.widget)
        return group

    def buttons(self, *actions: tuple[str, str, Callable[[], object]]) -> Widget:
        """Each has a text, a tooltip and what it does. They wait while a job runs."""
        return self.add(widgets.side_by_side(*(self.runner.button(*action) for action in actions)))

    def row(
        self, key: str, title: str, tip: str, widget: Widget, value: Callable[[], Any]
    ) -> Field:
        caption = qt.QLabel(f"{title}:")
        widget.objectName, widget.toolTip, caption.toolTip = self._key(key), tip, tip
        self._layout.addRow(caption, widget)
        return Field(title, widget, caption, value)

    def text(self, key: str, title: str, tip: str, placeholder: str = "") -> Field:
        edit = qt.QLineEdit()
        edit.placeholderText = placeholder
        self._tie(key, edit, "text", "textChanged(QString)")
        return self.row(key, title, tip, edit, lambda: edit.text.strip())

    def path(
        self, key: str, title: str, tip: str, kind: PathKind, patterns: Sequence[str] = ()
    ) -> Field:
        edit = widgets.path_edit(kind, patterns)
        # Its own signal leaves out an emptied path, and one without the expected ending.
        self._tie(key, edit, "currentPath", "editTextChanged(QString)", sender=edit.comboBox())
        # Windows puts quotes around a copied path.
        return self.row(key, title, tip, edit, lambda: edit.currentPath.strip().strip('"'))

    def choice(self, key: str, title: str, tip: str, options: Mapping[str, str]) -> Field:
        """`options` has each value's text. The first is the default."""
        box, values = qt.QComboBox(), list(options)
        box.addItems(list(options.values()))
        self._tie(
            key,
            box,
            "currentIndex",
            "currentIndexChanged(int)",
            to_text=values.__getitem__,
            from_text=lambda text: values.index(text) if text in values else 0,
        )
        return self.row(key, title, tip, box, lambda: values[box.currentIndex])

    def check(self, key: str, title: str, tip: str, *, default: bool = False) -> Field:
        box = qt.QCheckBox()
        self._tie(
            key, box, "checked", "toggled(bool)", from_text=lambda t: t == "True" if t else default
        )
        return self.row(key, title, tip, box, lambda: box.checked)

    def overwrite(self, what: str) -> Field:
        """A tick that no saved scene can bring along. Clear it once a run has used it."""
        box, tip = qt.QCheckBox(), f"Replace {what}, in the next run only."
        return self.row("overwrite", "Overwrite", tip, box, lambda: box.checked)

    def node(self, key: str, title: str, tip: str, kind: str, *, optional: bool = True) -> Field:
        box, full_key = slicer.qMRMLNodeComboBox(), self._key(key)
        box.nodeTypes = [kind]
        box.hideChildNodeTypes = ["vtkMRMLLabelMapVolumeNode"]
        box.noneEnabled, box.addEnabled, box.removeEnabled = optional, False, False
        box.setMRMLScene(slicer.mrmlScene)
        # Not for every change: it also picks a node by itself, as when a scene is loaded.
        box.connect(
            "nodeActivated(vtkMRMLNode*)", lambda node: self.choices.set_node(full_key, node)
        )

        def show() -> None:
            if (node := self.choices.node(full_key)) or optional:
                box.setCurrentNodeID(node.GetID() if node else "")

        self.choices.watchers.append(show)
        return self.row(key, title, tip, box, box.currentNode)

    def _key(self, key: str) -> str:
        return key if "." in key else f"{self.prefix}.{key}"

    def _tie(
        self,
        key: str,
        widget: Widget,
        name: str,
        signal: str,
        *,
        sender: Widget = None,
        to_text: Callable[[Any], str] = str,
        from_text: Callable[[str], object] = str,
    ) -> None:
        """Keep the widget's property of this name, and the choice, the same."""
        key = self._key(key)
        sender = widget if sender is None else sender
        sender.connect(signal, lambda value: self.choices.set_text(key, to_text(value)))

        def show() -> None:
            if (value := from_text(self.choices.text(key))) != getattr(widget, name):
                setattr(widget, name, value)

        self.choices.watchers.append(show)
