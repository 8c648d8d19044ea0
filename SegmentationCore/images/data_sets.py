"""Data sets as distributed: CAMUS, and the `dataset.json` of nnU-Net, the Decathlon and AMOS22."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import msgspec

from SegmentationCore.errors import InputError
from SegmentationCore.settings import Modality

_DESCRIPTION = "dataset.json"
_PART = re.compile(r"(images|labels)[A-Z][a-z]+")
_LAST_AMOS_CT = 500


class _Description(msgspec.Struct):
    # nnU-Net v2 has values by name. The others have names by value.
    labels: dict[str, str | int | list[int]] = {}
    channel_names: dict[str, str] = {}
    modality: dict[str, str] = {}


@dataclass(frozen=True)
class DataSet:
    names: dict[int, str]

    @classmethod
    def around(cls, folder: Path) -> "DataSet | None":
        """The data set of a folder such as `imagesTr` or `labelsVa`."""
        folder = folder.absolute()
        path = folder.parent / _DESCRIPTION
        return _read(path) if _PART.fullmatch(folder.name) and path.is_file() else None

    def case_name(self, stem: str) -> str:
        """Without nnU-Net's number of the channel."""
        return stem.removesuffix("_0000")

    def is_of(self, stem: str, modality: Modality | None) -> bool:
        """AMOS22 keeps CT and MRI in the same folders, and only their numbers tell them apart."""
        amos = re.fullmatch(r"amos_(\d+)", self.case_name(stem))
        if amos is None or modality is None:
            return True
        return modality == ("ct" if int(amos[1]) <= _LAST_AMOS_CT else "mr")


def cases_folder(folder: Path, *, labels: bool) -> Path:
    """The training cases if this is a whole data set, and otherwise the folder itself."""
    training = folder / ("labelsTr" if labels else "imagesTr")
    if (folder / _DESCRIPTION).is_file() and training.is_dir():
        return training
    camus = folder / "database_nifti"
    return camus if camus.is_dir() else folder


def _read(path: Path) -> DataSet:
    try:
        description = msgspec.convert(json.loads(path.read_bytes()), _Description)
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(
            f"{path} is not a data set's description ({error}): correct it."
        ) from error
    if len(description.channel_names or description.modality) > 1:
        raise InputError(
            f"{path} describes several channels for each case, and SegAdapt takes one: "
            "copy one channel's files to a folder of their own."
        )
    names = {}
    for key, entry in description.labels.items():
        name, value = (str(entry), key) if key.isdecimal() else (key, entry)
        if name == "ignore":
            raise InputError(
                f"{path} has an 'ignore' label, which SegAdapt would learn as a structure: "
                "use only the cases that are labelled throughout, and remove that entry."
            )
        # A region of several values names none of them.
        values = value if isinstance(value, list) else [value]
        if len(values) == 1 and str(values[0]).isdecimal() and int(values[0]):
            names[int(values[0])] = name
    return DataSet(names)
