"""Where things are on the screen, in the physical pixels that an eye tracker uses."""

from typing import NamedTuple

import numpy as np
import qt
import slicer

from SegAdaptLib.scene.scans import Node, Scan

# In screen pixels, how far a frame's corner may lie from an upright rectangle's.
_LARGEST_SKEW = 1.5


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


def on_screen(widget: Node, point: Node) -> tuple[float, float]:
    """Qt's global point, from the top left of the widget's own monitor."""
    corner, ratio = widget.screen().geometry.topLeft(), widget.devicePixelRatioF()
    return (point.x() - corner.x()) * ratio, (point.y() - corner.y()) * ratio


def widget_box(widget: Node) -> Box:
    ratio = widget.devicePixelRatioF()
    left, top = on_screen(widget, widget.mapToGlobal(qt.QPoint(0, 0)))
    return Box(left, top, widget.width * ratio, widget.height * ratio)


def frame_in_view(scan: Scan, slice_node: Node, view: Box) -> tuple[int, Box] | None:
    """Which frame the view shows, and all of it on the screen. None unless it is upright."""
    count, rows, columns = scan.shape
    ras_to_xy = np.linalg.inv(slicer.util.arrayFromVTKMatrix(slice_node.GetXYToRAS()))
    to_world = scan.ijk_to_world
    slice_origin = slice_node.GetXYToRAS().MultiplyPoint((0, 0, 0, 1))[:3]
    k = round(to_world.GetInverse().TransformPoint(slice_origin)[2])
    if not 0 <= k < (1 if scan.sequence else count):
        return None
    corners = [(i - 0.5, j - 0.5, k) for j in (0, rows) for i in (0, columns)]
    xy = np.array([(*to_world.TransformPoint(corner), 1) for corner in corners]) @ ras_to_xy.T
    # The view's own y runs upwards.
    width, height = slice_node.GetDimensions()[:2]
    x = view.left + xy[:, 0] * view.width / width
    y = view.top + (height - xy[:, 1]) * view.height / height
    skew = np.abs([x[2] - x[0], x[3] - x[1], y[1] - y[0], y[3] - y[2]]).max()
    box = Box(*(round(float(each), 1) for each in (x[0], y[0], x[3] - x[0], y[3] - y[0])))
    if skew > _LARGEST_SKEW or box.width <= 0 or box.height <= 0:
        return None
    return scan.shown_frame if scan.sequence else k, box
