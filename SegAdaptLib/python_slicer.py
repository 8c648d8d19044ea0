"""Starting Slicer's Python as another process."""

import shutil
import subprocess
from typing import Any

from SegAdaptLib.errors import JobFailed


def start_python(arguments: list[str], **options: Any) -> "subprocess.Popen[Any]":
    if not (python := shutil.which("PythonSlicer")):
        raise JobFailed("PythonSlicer is not on the path: start Slicer by its own launcher.")
    return subprocess.Popen(
        [python, *arguments],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        **options,
    )
