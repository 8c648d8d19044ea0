"""Sparing CPU training the cost of getting its memory anew in every step."""

import ctypes
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MOST_KEPT, _LARGEST_BLOCK_KEPT = 256 << 20, 32 << 20


def keep_freed_memory() -> None:
    """From now on, in the whole process. Linux would take it back, and then zero it again."""
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_BLOCK_KEPT)
        mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT)
