"""Installing what is missing, without replacing Slicer's own packages. Imports none of them."""

import contextlib
import importlib
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import slicer
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from SegAdaptLib.errors import JobFailed
from SegAdaptLib.python_slicer import start_python

Log = Callable[[str], None]

REQUIREMENTS = Path(__file__).with_name("requirements.txt")


def missing() -> list[Requirement]:
    """The packages that are absent or too old."""
    importlib.invalidate_caches()
    lines = REQUIREMENTS.read_text(encoding="utf-8").splitlines()
    return [each for line in lines if line[0] != "#" and not _is_met(each := Requirement(line))]


def require_packages() -> None:
    if names := ", ".join(requirement.name for requirement in missing()):
        raise JobFailed(
            f"SegAdapt needs {names}: open its module and press Install, "
            "or call SegAdaptLib.installer.install()."
        )


def install(wheels: str | Path | None = None, log: Log = print) -> None:
    """From the internet or, for an offline workstation, from a folder of wheels alone."""
    if wheels is not None and not any(Path(wheels).glob("*.whl")):
        raise JobFailed(f"{wheels} holds no wheels (.whl): choose the folder that they are in.")
    before = _installed()
    for requirement in missing():
        if requirement.name == "torch" and wheels is None:
            _install_torch(str(requirement.specifier), log)
    if wanted := missing():
        _pip_install(
            wanted, [] if wheels is None else ["--no-index", f"--find-links={wheels}"], log
        )
    require_packages()
    # On macOS, torch brings an older numpy than the one that Slicer has already imported.
    if replaced := sorted(name for name, _ in before.items() - _installed().items()):
        raise JobFailed(f"All is installed, but {', '.join(replaced)} changed: restart Slicer.")


def _installed() -> dict[str, str]:
    # The first on the path is the one in use, so it must be the last to be written.
    found = reversed(list(metadata.distributions()))
    return {canonicalize_name(each.name): each.version for each in found if each.name}


def _is_met(requirement: Requirement) -> bool:
    try:
        return requirement.specifier.contains(metadata.version(requirement.name), prereleases=True)
    except metadata.PackageNotFoundError:
        return False


class _Lines(io.TextIOBase):
    def __init__(self, log: Log) -> None:
        self._log, self._screen = log, sys.stdout

    def write(self, text: str) -> int:
        if text.strip():
            with contextlib.redirect_stdout(self._screen):
                self._log(text.rstrip())
        return len(text)


def _install_torch(versions: str, log: Log) -> None:
    """The PyTorch extension knows which build suits this computer's GPU."""
    try:
        import PyTorchUtils
    except ImportError as error:
        raise JobFailed(
            "Torch comes from the PyTorch extension: install that in the Extensions Manager, "
            "and restart Slicer."
        ) from error
    log("Installing torch. It may be several gigabytes, and Slicer may pause meanwhile.")
    try:
        with contextlib.redirect_stdout(_Lines(log)):
            PyTorchUtils.PyTorchUtilsLogic().installTorch(torchVersionRequirement=versions)
    except subprocess.CalledProcessError as error:
        raise JobFailed(
            "Torch could not be installed: check the internet connection and the free space, "
            "or install it in the module PyTorch Utils."
        ) from error


def _pip_install(wanted: list[Requirement], options: list[str], log: Log) -> None:
    present = _installed()
    for requirement in wanted:
        present.pop(canonicalize_name(requirement.name), None)
    with tempfile.TemporaryDirectory() as folder:
        pins, output = Path(folder, "pins.txt"), Path(folder, "output.txt")
        pins.write_text("".join(f"{name}==={version}\n" for name, version in present.items()))
        command = [
            "-u",
            "-m",
            "pip",
            "install",
            "--only-binary=:all:",
            "--constraint",
            pins.as_uri(),
        ]
        with output.open("wb") as writer, output.open(errors="replace") as reader:
            pip, cause = start_python([*command, *options, *map(str, wanted)], stdout=writer), ""
            while True:
                has_ended = pip.poll() is not None
                for line in reader.read().splitlines():
                    cause = cause or (line if line.startswith("ERROR") else "")
                    log(line)
                if has_ended:
                    break
                slicer.app.processEvents()
                time.sleep(0.05)
    if pip.returncode:
        remedy = "add what is lacking to the folder" if options else "check the internet connection"
        raise JobFailed(f"The packages could not be installed ({cause}): {remedy}, and try again.")
