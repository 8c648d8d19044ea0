"""Layers that the encoder and the decoder share."""

from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval


def conv_block(inputs: int, outputs: int, *, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def fold_batch_norms_(networks: nn.Module) -> None:
    """Makes every `conv_block` a tenth faster, and unfit for training or saving."""
    for block in list(networks.eval().modules()):
        match list(block.children()):
            case [nn.Conv2d() as conv, nn.BatchNorm2d() as norm, nn.ReLU()] if isinstance(
                block, nn.Sequential
            ):
                block.add_module("0", fuse_conv_bn_eval(conv, norm))
                block.add_module("1", nn.Identity())
