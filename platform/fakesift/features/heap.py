"""Weighing and limiting a process's memory, and telling glibc, where it is in use, when to hand it back."""

import ctypes
import platform
import resource
from contextlib import suppress
from pathlib import Path

_M_TOP_PAD, _M_MMAP_THRESHOLD = -2, -3  # From malloc.h
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """Or each picture's large arrays would go back to the system, and the next would wait for new pages."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 32 * 1024**2)
        _GLIBC.mallopt(_M_TOP_PAD, 64 * 1024**2)


def held_bytes() -> int:
    """What is resident and belongs to no file."""
    resident, of_files = _statm_bytes()[1:3] if _GLIBC else (0, 0)
    return resident - of_files


def limit_memory(more_bytes: int) -> None:
    with suppress(OSError, ValueError):  # Not Linux, or a lower limit is set already
        most_bytes = _statm_bytes()[5] + more_bytes
        resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, resource.getrlimit(resource.RLIMIT_DATA)[1]))


def give_back_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def _statm_bytes() -> list[int]:
    return [int(pages) * resource.getpagesize() for pages in Path("/proc/self/statm").read_text().split()]
