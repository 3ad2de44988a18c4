"""Telling glibc when to hold freed memory and when to hand it back. Other C libraries are left alone."""

import ctypes
import mmap
import platform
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
    resident, of_files = map(int, Path("/proc/self/statm").read_text().split()[1:3]) if _GLIBC else (0, 0)
    return (resident - of_files) * mmap.PAGESIZE


def give_back_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
