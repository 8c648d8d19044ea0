"""The core's tables as table nodes."""

import slicer
import vtk

from SegAdaptLib.scene.scans import Node, free_name
from SegmentationCore.tables import Table


def table_node(table: Table, node: Node = None) -> Node:
    """A new node, or the given one with its content replaced."""
    if node is None or not slicer.mrmlScene.IsNodePresent(node):
        name = free_name(table.title)
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTableNode", name)
    content = vtk.vtkTable()
    for number, heading in enumerate(table.header):
        column = vtk.vtkStringArray()
        column.SetName(heading)
        for row in table.rows:
            column.InsertNextValue(row[number])
        content.AddColumn(column)
    node.SetAndObserveTable(content)
    node.SetUseColumnTitleAsColumnHeader(True)
    node.SetDescription("\n".join(table.notes))
    return node
