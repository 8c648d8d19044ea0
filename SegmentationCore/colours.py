"""The colour of each class, the same in reports and in Slicer."""

import colorsys

_GOLDEN_TURN = 0.382


def class_colour(index: int) -> tuple[float, float, float]:
    """RGB in 0..1. Hues a golden angle apart stay distinct for any number of classes."""
    return colorsys.hsv_to_rgb((index - 1) * _GOLDEN_TURN % 1, 0.75, 1.0)
