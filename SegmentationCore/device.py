"""Where networks run, and in which precision."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, nn

from SegmentationCore.errors import InputError
from SegmentationCore.settings import Precision
from SegmentationCore.team import TEAM

Module = TypeVar("Module", bound=nn.Module)


@dataclass(frozen=True)
class Device:
    """`trouble` says why a GPU that this computer has is not used."""

    where: torch.device
    dtype: torch.dtype
    trouble: str | None = None

    @classmethod
    def choose(cls, name: str = "auto", precision: Precision = "auto") -> "Device":
        gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
        if TEAM.size > 1 and name in gpus:
            raise InputError("Under torchrun each process has its own GPU: pass --device cuda.")
        own = f"cuda:{TEAM.local_rank}" if TEAM.size > 1 and gpus else "cuda"
        if name != "cpu" and gpus and TEAM.local_rank >= len(gpus):
            raise InputError(
                f"There are more processes than GPUs: start {len(gpus)} on this machine."
            )
        trouble = None if name == "cpu" else _gpu_trouble(name if name in gpus else own)
        usable = ["cpu", "cuda", *gpus] if gpus and not trouble else ["cpu"]
        if name == "auto":
            name = "cuda" if "cuda" in usable else "cpu"
        if name not in usable:
            raise InputError(
                f"Torch cannot use device '{name}' here: choose {' or '.join(usable)}. "
                f"{trouble or ''}".strip()
            )
        where = torch.device(own if name == "cuda" else name)
        dtypes = {"fp32": torch.float32, "bf16": torch.bfloat16}
        return cls(where, dtypes.get(precision) or _fastest_dtype(where), trouble)

    @property
    def is_gpu(self) -> bool:
        return self.where.type == "cuda"

    def autocast(self) -> torch.autocast:
        if self.dtype == torch.float32:
            return torch.autocast("cpu", enabled=False)
        return torch.autocast(self.where.type, self.dtype)

    def place(self, networks: Module) -> Module:
        networks.to(self.where, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return networks

    def feed(self, images: Tensor) -> Tensor:
        """(B, C, H, W), laid out as the networks like it."""
        return images.to(self.where).contiguous(memory_format=torch.channels_last)

    @contextmanager
    def shared_by(self, callers: int) -> Iterator[int]:
        """Divides torch's threads, and gives how many of the callers get any."""
        threads = torch.get_num_threads()
        if (callers := min(callers, threads)) == 1:
            yield 1
            return
        torch.set_num_threads(threads // callers)
        try:
            yield callers
        finally:
            torch.set_num_threads(threads)


def upload(values: Tensor, where: torch.device) -> Tensor:
    """Without waiting for the GPU, as a copy from ordinary memory would."""
    if where.type == "cuda" and not values.is_cuda:
        values = values.pin_memory()
    return values.to(where, non_blocking=True)


def _gpu_trouble(name: str) -> str | None:
    """None if the GPU works, or if there is none."""
    if not (torch.cuda.device_count() or shutil.which("nvidia-smi")):
        return None
    if not torch.backends.cuda.is_built():
        return (
            f"The NVIDIA GPU is not used, because torch {torch.__version__} was built without "
            "CUDA: install a CUDA build, in Slicer with the module PyTorch Utils."
        )
    try:
        torch.ones(1, device=name).add_(1).item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        return (
            f"The GPU is not used, because torch {torch.__version__} cannot run on it ({cause}): "
            "update its driver, or install a build of torch that suits it."
        )
    return None


def _fastest_dtype(where: torch.device) -> torch.dtype:
    if where.type == "cuda":
        has_bf16 = torch.cuda.get_device_capability(where)[0] >= 8
        return torch.bfloat16 if has_bf16 else torch.float16
    # Emulated bf16 is slower than fp32, so it takes real instructions. Old torch cannot tell.
    has_instructions = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    may_use_them = torch.backends.cpu.get_cpu_capability() != "AVX2"
    return torch.bfloat16 if has_instructions() and may_use_them else torch.float32
