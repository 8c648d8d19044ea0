"""A whole model to and from the bytes of its file. Nothing is ever unpickled."""

from pathlib import Path

import msgspec
import safetensors.torch
import torch

from SegmentationCore.models.header import METADATA_KEY, not_a_model, read_description
from SegmentationCore.models.model import Model


def model_bytes(model: Model) -> bytes:
    weights = {name: w.cpu().contiguous() for name, w in model.networks.state_dict().items()}
    description = msgspec.json.encode(model.description).decode()
    return safetensors.torch.save(weights, {METADATA_KEY: description})


def load_model(path: Path) -> Model:
    description = read_description(path)
    # Built without storage, so the description cannot claim more memory than the file has weights.
    with torch.device("meta"):
        model = Model.untrained(description)
    weights = safetensors.torch.load(path.read_bytes())
    found, expected = (
        {name: (tensor.shape, tensor.dtype) for name, tensor in tensors.items()}
        for tensors in (weights, model.networks.state_dict())
    )
    if found != expected or not all(tensor.isfinite().all() for tensor in weights.values()):
        raise not_a_model(path)
    model.networks.load_state_dict(weights, assign=True)
    return model
