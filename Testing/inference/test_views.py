from types import SimpleNamespace

import torch

from SegmentationCore.geometry.blur import blur
from SegmentationCore.geometry.grid_spec import FrameGridSpec
from SegmentationCore.inference.views import mean_over_views


def test_every_pose_of_a_frame_is_put_back_in_its_place():
    frame = torch.zeros(1, 64, 96)
    frame[0, 8:20, 60:80] = 1
    frame = blur(frame, 3)
    mirror = SimpleNamespace(
        stage=SimpleNamespace(grid=FrameGridSpec(window=(64, 96))),
        probabilities=lambda frames: torch.stack([1 - frames, frames]),
    )
    assert torch.allclose(mean_over_views(mirror, frame), mirror.probabilities(frame), atol=0.03)
