import numpy as np
import torch

from SegmentationCore.geometry.argmax import most_probable


def test_ties_go_to_the_first_class_as_in_numpy():
    scores = torch.randint(3, (4, 5, 6, 7), generator=torch.Generator().manual_seed(0)).float()
    for each in (scores, scores[:, 1:3, ::2], scores.transpose(1, 3)):
        assert np.array_equal(most_probable(each), each.numpy().argmax(axis=0))
