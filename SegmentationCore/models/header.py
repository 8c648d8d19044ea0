"""Reading a model file's description, without torch."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec
from safetensors import SafetensorError, safe_open

from SegmentationCore.errors import InputError
from SegmentationCore.models.description import FORMAT_VERSION, ModelDescription
from SegmentationCore.models.starters import STARTERS

SUFFIX = ".safetensors"
METADATA_KEY = "segadapt"


class _Version(msgspec.Struct):
    format_version: int


def read_description(path: Path) -> ModelDescription:
    if not path.is_file():
        raise InputError(
            f"{path} does not exist or is not a file: give a {SUFFIX} model, "
            f"or a starter model's name ({' or '.join(STARTERS)})."
        )
    try:
        with safe_open(path, framework="numpy") as file:
            text = (file.metadata() or {})[METADATA_KEY]
        if msgspec.json.decode(text, type=_Version).format_version > FORMAT_VERSION:
            raise InputError(f"{path} was made by a newer SegAdapt: upgrade to open it.")
        return msgspec.json.decode(text, type=ModelDescription)
    except (SafetensorError, OSError, KeyError, msgspec.DecodeError) as error:
        if _is_pickled(path):
            raise InputError(
                f"{path} is a pickled model, which could run code and is never opened: "
                "give a file written by pretrain or adapt."
            ) from error
        raise not_a_model(path) from error


def _is_pickled(path: Path) -> bool:
    """As `torch.save` writes it, now or formerly."""
    with suppress(OSError), path.open("rb") as file:
        return bool(re.match(rb"PK\x03\x04|\x80[\x02-\x05].{6}[^{]", file.read(9), re.DOTALL))
    return False


def not_a_model(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged or is not a SegAdapt model: give a file written by pretrain or adapt."
    )
