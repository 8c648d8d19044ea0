import shutil

import pytest
import torch

from SegmentationCore import InputError
from SegmentationCore.device import Device


def fail(*arguments, **options):
    raise RuntimeError("CUDA error: no kernel image is available\nCompile with")


@pytest.mark.parametrize(
    ("is_built", "cause"), [(False, "built without CUDA"), (True, r"\(CUDA error: no kernel image")]
)
def test_a_gpu_that_torch_cannot_use_is_explained(monkeypatch, is_built, cause):
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: is_built)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(is_built))
    monkeypatch.setattr(torch, "ones", fail)
    chosen = Device.choose("auto")
    assert (chosen.is_gpu, Device.choose("cpu").trouble) == (False, None)
    with pytest.raises(InputError, match=cause) as refusal:
        Device.choose("cuda")
    assert chosen.trouble in str(refusal.value)
