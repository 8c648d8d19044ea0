"""Losses as small curves, drawn fast enough to follow training. The report has exact plots."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image as Picture
from PIL import ImageDraw, ImageFont

from SegmentationCore.events import Losses
from SegmentationCore.reports.pictures import data_uri

# Drawn at twice the size, for fine screens.
_SCALE = 2
_WIDTH, _NAME_WIDTH, _FONT_SIZE = 230, 110, 11
_INK, _CURVE = (128, 128, 128), (40, 130, 220)


def loss_plot(losses: Sequence[Losses], height: int) -> str:
    """A data URI with a row for each term, in colours that suit a light and a dark theme."""
    picture = Picture.new("RGBA", (_SCALE * _WIDTH, _SCALE * height))
    draw, names = ImageDraw.Draw(picture), list(losses[0].values)
    row, font = picture.height / len(names), ImageFont.load_default(_SCALE * _FONT_SIZE)
    x = np.linspace(_SCALE * _NAME_WIDTH, picture.width - 1, len(losses))
    for number, name in enumerate(names):
        values = np.log(np.array([event.values[name] for event in losses]).clip(min=1e-9))
        y = row * (number + 0.9 - 0.8 * (values - values.min()) / max(np.ptp(values), 1e-9))
        draw.text((0, row * (number + 0.5)), name.replace("_", " "), _INK, font, anchor="lm")
        draw.line(np.column_stack([x, y]).ravel().tolist(), _CURVE, 2 * _SCALE)
    picture.save(encoded := io.BytesIO(), "PNG", compress_level=1)
    return data_uri(encoded.getvalue(), "image/png")
