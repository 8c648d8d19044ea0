"""Fitting a slice-wise prediction to the edges of the scan, in three dimensions."""

import torch
from scipy import ndimage
from torch import Tensor

from SegmentationCore.geometry.argmax import most_probable
from SegmentationCore.geometry.image import Array
from SegmentationCore.geometry.shape import thickness, widened

_MARGINS = (3, 8, 8)
# An edge is a step of some times the structure's own noise, within limits on the 0..1 scale.
_EDGE_IN_NOISES = 3.0
_WEAKEST_EDGE, _STRONGEST_NOISE = 0.005, 0.02
_STEPS_PER_THICKNESS = 2.0
_MOST_STEPS = 11
_LEAST_KEPT = 0.9
# Just under the 1/6 at which diffusion among six neighbours becomes unstable.
_RATE = 1 / 6.5


def follow_edges_(probabilities: Tensor, volume: Tensor) -> Tensor:
    """Let each structure of (C, Z, Y, X) flow, in place, through even tissue but not over edges.

    A gap in an organ fills from around it, and a leak drains into the tissue that it lies in.
    """
    classes = most_probable(probabilities)
    for index, tight in enumerate(ndimage.find_objects(classes), start=1):
        if tight is None:
            continue
        box = widened(tight, _MARGINS)
        own, before = classes[box] == index, probabilities[index][box]
        after = _flowed(before, own, _conductances(volume[box], own))
        probabilities[0][box].add_(before - after)
        before.copy_(after)
    probabilities[0].clamp_(0, 1)
    return probabilities


def _flowed(probability: Tensor, own: Array, conductances: list[Tensor]) -> Tensor:
    """Flow wears away a structure that is thin or has no edges, so there it goes less far."""
    steps = min(_MOST_STEPS, int(_STEPS_PER_THICKNESS * thickness(own)))
    least = _LEAST_KEPT * int((probability > 0.5).count_nonzero())
    while steps:
        after = _diffused(probability, conductances, steps).clamp_(0, 1)
        if (after > 0.5).count_nonzero() >= least:
            return after
        steps = steps * 2 // 3
    return probability


def _conductances(intensities: Tensor, own: Array) -> list[Tensor]:
    """Between neighbours along each axis."""
    steps = [intensities.diff(dim=axis) for axis in range(3)]
    noise = (
        steps[2][torch.from_numpy(own[:, :, 1:])]
        .abs()
        .median()
        .nan_to_num()
        .clamp(max=_STRONGEST_NOISE)
    )
    edge = _WEAKEST_EDGE + _EDGE_IN_NOISES * float(noise)
    return [step.div_(edge).square_().clamp_(max=20).neg_().exp_().mul_(_RATE) for step in steps]


def _diffused(values: Tensor, conductances: list[Tensor], steps: int) -> Tensor:
    """With this momentum, n steps go as far as n (n + 1) / 3 plain ones."""
    current, other = (values.clone(memory_format=torch.contiguous_format) for _ in range(2))
    for step in range(steps):
        stride = (4 * step + 2) / (2 * step + 3)
        other.lerp_(current, stride)
        for axis, conductance in enumerate(conductances):
            flow = current.diff(dim=axis).mul_(conductance)
            other.narrow(axis, 0, flow.shape[axis]).add_(flow, alpha=stride)
            other.narrow(axis, 1, flow.shape[axis]).sub_(flow, alpha=stride)
        current, other = other, current
    return current
