"""What every network must do."""

import math

import pytest
import torch

from SegmentationCore.networks.blocks import fold_batch_norms_
from SegmentationCore.networks.decoder import Decoder
from SegmentationCore.networks.discriminator import Discriminator
from SegmentationCore.networks.encoder import Encoder
from SegmentationCore.networks.residual import (
    ResidualDecoder,
    ResidualDiscriminator,
    ResidualEncoder,
)

WIDTHS = (8, 12, 16)

# Each network, and its outputs' channels and how much smaller than the input they are.
NETWORKS = {
    "encoder": (lambda: Encoder(inputs=3, widths=WIDTHS), [(8, 2), (12, 4), (16, 8)]),
    "decoder": (
        lambda: torch.nn.Sequential(
            Encoder(inputs=3, widths=WIDTHS), Decoder(outputs=5, widths=WIDTHS)
        ),
        [(5, 1)],
    ),
    "discriminator": (lambda: Discriminator(inputs=3, widths=WIDTHS), [(1, 2), (1, 4), (1, 8)]),
    "residual encoder": (
        lambda: ResidualEncoder(inputs=3, widths=WIDTHS),
        [(8, 1), (12, 2), (16, 4)],
    ),
    "residual decoder": (
        lambda: torch.nn.Sequential(
            ResidualEncoder(inputs=3, widths=WIDTHS), ResidualDecoder(outputs=5, widths=WIDTHS)
        ),
        [(5, 1)],
    ),
    "residual discriminator": (
        lambda: ResidualDiscriminator(inputs=3, widths=WIDTHS),
        [(1, 1), (1, 2), (1, math.inf)],
    ),
}
every_network = pytest.mark.parametrize(("build", "shapes"), NETWORKS.values(), ids=NETWORKS)


def outputs(network, images):
    result = network(images)
    return result if isinstance(result, list) else [result]


@every_network
@pytest.mark.parametrize("size", [(16, 16), (24, 56)])
def test_any_size_that_halves_evenly(build, shapes, size):
    found = [output.shape for output in outputs(build(), torch.rand(2, 3, *size))]
    assert found == [
        (2, channels, *(max(side // by, 1) for side in size)) for channels, by in shapes
    ]


@every_network
def test_every_weight_learns_also_in_bf16(build, shapes):
    network = build()
    with torch.autocast("cpu", torch.bfloat16):
        results = outputs(network, torch.rand(2, 3, 16, 16))
    sum(result.float().square().mean() for result in results).backward()
    assert all(w.grad.isfinite().all() and w.grad.any() for w in network.parameters())


@every_network
def test_samples_are_independent_at_inference(build, shapes):
    network, images = build().eval(), torch.rand(3, 3, 16, 16)
    for together, alone in zip(outputs(network, images), outputs(network, images[:1]), strict=True):
        torch.testing.assert_close(together[:1], alone, atol=1e-4, rtol=1e-4)


def test_prototypes_are_the_classifier():
    decoder, hidden = Decoder(outputs=5, widths=WIDTHS), torch.rand(1, 8, 4, 4)
    torch.nn.init.normal_(decoder.head.weight)
    pooled = torch.nn.functional.avg_pool2d(decoder.read_out(hidden), 2)
    torch.testing.assert_close(pooled, torch.einsum("cf,bfhw->bchw", decoder.prototypes(), hidden))


def test_folding_batch_norms_changes_no_output():
    encoder, images = Encoder(inputs=3, widths=WIDTHS), torch.rand(2, 3, 16, 16)
    encoder(5 * images)
    before = encoder.eval()(images)
    fold_batch_norms_(encoder)
    assert not list(encoder.buffers())
    torch.testing.assert_close(encoder(images), before)


def test_a_decoders_head_is_read_out_as_a_pixel_shuffle():
    decoder = Decoder(outputs=3, widths=(4, 8)).to(memory_format=torch.channels_last)
    hidden = torch.rand(2, 4, 5, 7).contiguous(memory_format=torch.channels_last)
    logits = decoder.read_out(hidden)
    assert torch.equal(logits, torch.nn.functional.pixel_shuffle(decoder.head(hidden), 2))
    assert logits.is_contiguous()
