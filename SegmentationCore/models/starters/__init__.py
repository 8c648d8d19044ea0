"""The models that come with SegAdapt. Each has its model card beside it."""

from pathlib import Path

from SegmentationCore.outputs import PathLike

STARTERS = {
    name: Path(__file__).with_name(f"{name}.safetensors") for name in ("abdomen-mr", "echo-camus")
}


def model_path(model: PathLike) -> Path:
    """The file that a starter model's name, or a path, stands for."""
    return STARTERS.get(str(model)) or Path(model).expanduser()
