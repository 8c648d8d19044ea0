"""Run by torchrun: saves each process's gradients, alone and together, and its trained model."""

import sys
from unittest.mock import patch

import torch

from SegmentationCore.team import TEAM
from Testing.helpers import untrained_model
from Testing.training.test_loop import train


def gradients():
    train(1, model=(model := untrained_model()))
    return torch.cat([weight.grad.flatten() for weight in model.networks.parameters()])


TEAM.join()
with patch.object(TEAM, "size", 1):
    alone = gradients()
train(3, model=(model := untrained_model()))
state = torch.cat([each.flatten() for each in model.networks.state_dict().values()])
seen = {"alone": alone, "together": gradients(), "model": state, "share": TEAM.share([*"abc"])}
seen["done by"] = list(TEAM.map(lambda case: (case, TEAM.rank), "abc"))
torch.save(seen, f"{sys.argv[1]}/{TEAM.rank}")
TEAM.disband()
