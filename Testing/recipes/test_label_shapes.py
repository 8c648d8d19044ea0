import numpy as np
import pytest

from SegmentationCore import Image
from SegmentationCore.recipes.label_shapes import LabelShapes
from SegmentationCore.settings import PretrainSettings
from Testing.helpers import ORIENTATIONS


def shapes_of(sheet_depth, width, spacing=1.0, orientation=ORIENTATIONS[0]):
    """A 30-voxel cube, and a sheet that reaches `width` voxels from right to left."""
    voxels = np.zeros((40, 60, 400), np.uint8)
    voxels[:30, :30, :30], voxels[:, 40 : 40 + sheet_depth, :width] = 1, 2
    shapes = LabelShapes()
    shapes.add(orientation.reorient(Image(voxels, np.diag([spacing] * 3 + [1]))))
    return shapes


def test_thickness_is_in_millimetres():
    sheet = 2 * (40 * 3 * 100) / (2 * (40 * 3 + 40 * 100 + 3 * 100))
    assert shapes_of(3, 100, spacing=2.0).thicknesses() == pytest.approx({1: 20, 2: 2 * sheet})


@pytest.mark.parametrize("orientation", ORIENTATIONS[::13])
@pytest.mark.parametrize(
    ("depth", "width", "spacing", "pixel"),
    [(10, 100, 1, 2), (3, 100, 1, 1.36), (1, 100, 0.5, 1), (1, 100, 1.5, 1.5), (1, 200, 1.2, 1.5)],
)
def test_the_grid_follows_the_thinnest_structure_within_limits(
    depth, width, spacing, pixel, orientation
):
    refined = shapes_of(depth, width, spacing, orientation).refined(PretrainSettings())
    assert refined.pixel_spacing == pixel
    assert refined.slice_spacing == pytest.approx(2 * pixel, abs=0.011)
