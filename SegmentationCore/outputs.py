"""Writing results whole, and never over anything that the user would miss.

Each result gets a receipt in a hidden folder beside it, with a digest of its bytes and of the
input it came from. A result may be refreshed while both still match.
"""

import hashlib
import os
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import filelock

from SegmentationCore.errors import InputError, Problems

PathLike = str | os.PathLike[str]

_HIDDEN, _RECEIPT = ".segadapt", ".sha256"
_ONE_THREAD = threading.RLock()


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
        probe = nearest / f".{uuid.uuid4().hex}"
        try:
            probe.touch()
            probe.unlink()
        except OSError:
            problems.add(f"{nearest} is not a folder that you can write to: choose another place.")


def is_own_result(path: Path, made_from: str = "") -> bool:
    return path.is_file() and _receipt(path.read_bytes(), made_from) in _receipts(path)


def is_from_another_input(path: Path, made_from: str) -> bool:
    """Whether its receipt says so, whatever has happened to the file since."""
    inputs = [receipt.split()[1:] for receipt in _receipts(path)]
    return bool(inputs) and _receipt(b"", made_from).split()[1:] not in inputs


def write_result(path: Path, content: bytes, made_from: str = "") -> None:
    receipt, receipt_path = _receipt(content, made_from), hidden_path(path, _RECEIPT)
    with locked(path.parent):
        # Whenever the process dies, the file that is there has its receipt.
        earlier = _receipts(path) if path.exists() else []
        write_whole(receipt_path, b"\n".join([*earlier, receipt]))
        write_whole(path, content)
        if earlier:
            write_whole(receipt_path, receipt)


def write_whole(path: Path, content: bytes) -> None:
    folder = path.parent.parent if path.parent.name == _HIDDEN else path.parent
    # Always the same, so that the next write clears away what a killed one left.
    partial = folder / _HIDDEN / "partial"
    with locked(folder):
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        except OSError as error:
            raise OSError(
                f"{path} could not be written ({error.strerror}): make room, close any program "
                "that has it open, and run the same command again."
            ) from error
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Other processes and threads wait to write to the folder."""
    (hidden := folder / _HIDDEN).mkdir(parents=True, exist_ok=True)
    with _ONE_THREAD, filelock.FileLock(hidden.resolve() / "lock", is_singleton=True):
        yield


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Other runs that aim at this file are refused."""
    (lock_path := hidden_path(path, ".lock")).parent.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(lock_path).acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(
            f"{path} is being made by another run: wait for that, or choose another name."
        ) from error
    with held:
        yield


def results_in(folder: Path) -> set[str]:
    """The names of the files there that SegAdapt wrote."""
    return {path.name.removesuffix(_RECEIPT) for path in (folder / _HIDDEN).glob(f"*{_RECEIPT}")}


def hidden_path(path: Path, ending: str) -> Path:
    """For what SegAdapt keeps about a result."""
    return path.parent / _HIDDEN / f"{path.name}{ending}"


def _receipts(path: Path) -> list[bytes]:
    receipt_path = hidden_path(path, _RECEIPT)
    return receipt_path.read_bytes().splitlines() if receipt_path.is_file() else []


def _receipt(content: bytes, made_from: str) -> bytes:
    digests = (hashlib.sha256(part).hexdigest() for part in (content, os.fsencode(made_from)))
    return " ".join(digests).encode()


def _identity(path: Path) -> tuple[int, int] | Path:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
