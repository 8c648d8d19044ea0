"""Writing results whole, and never over anything that the user would miss.

Each result gets a receipt in a hidden folder beside it, with a digest of its bytes and of the
input it came from. A result may be refreshed while both still match.
"""

import hashlib
import os
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path

from SegmentationCore.errors import Problems

PathLike = str | os.PathLike[str]

_RECEIPTS = ".segadapt"


def check_outputs(
    outputs: Mapping[Path, str],
    *,
    inputs: Iterable[Path | None],
    overwrite: bool,
    problems: Problems,
) -> None:
    """Refuse paths that must not or cannot be written. Each comes with its `made_from`."""
    protected = {_identity(path) for path in inputs if path and path.exists()}
    for path, made_from in outputs.items():
        if not path.exists():
            continue
        if _identity(path) in protected:
            problems.add(
                f"{path} is one of this run's inputs: choose another place for the output."
            )
        elif path.is_dir():
            problems.add(f"{path} is a folder: choose another name for the output.")
        elif not overwrite and not is_own_result(path, made_from):
            problems.add(
                f"{path} exists, and is not an unedited SegAdapt result for the same input: "
                "choose another place, or pass --overwrite to replace it."
            )
    for folder in {path.parent for path in outputs}:
        nearest = next(parent for parent in (folder / "_").absolute().parents if parent.exists())
        # Not `tempfile`, which on Windows retries a forbidden folder almost for ever.
        probe = _partial_path(nearest)
        try:
            probe.touch()
            probe.unlink()
        except OSError:
            problems.add(f"{nearest} is not a folder that you can write to: choose another place.")


def is_own_result(path: Path, made_from: str = "") -> bool:
    receipt = _receipt_path(path)
    if not (path.is_file() and receipt.is_file()):
        return False
    return receipt.read_bytes() == _receipt(path.read_bytes(), made_from)


def is_from_another_input(path: Path, made_from: str) -> bool:
    """Whether its receipt says so, whatever has happened to the file since."""
    receipt = _receipt_path(path)
    return (
        receipt.is_file()
        and receipt.read_bytes().split()[1:] != _receipt(b"", made_from).split()[1:]
    )


def write_result(path: Path, content: bytes, made_from: str = "") -> None:
    _write_whole(path, content)
    _write_whole(_receipt_path(path), _receipt(content, made_from))


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _partial_path(path.parent)
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _partial_path(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}.partial"


def _receipt_path(path: Path) -> Path:
    return path.parent / _RECEIPTS / f"{path.name}.sha256"


def _receipt(content: bytes, made_from: str) -> bytes:
    digests = (hashlib.sha256(part).hexdigest() for part in (content, os.fsencode(made_from)))
    return " ".join(digests).encode()


def _identity(path: Path) -> tuple[int, int] | Path:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
