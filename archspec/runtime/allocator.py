"""Tunes when glibc hands freed memory back to the system."""

import ctypes
import platform


def keep_freed_memory() -> None:
    """Have glibc reuse a step's buffers, where it would map and zero them anew: 5% of a step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        for option, size in (
            (trim_threshold, 2**31 - 1),
            (top_pad, 2**26),
            (mmap_threshold, 2**25),
        ):
            ctypes.CDLL(None).mallopt(option, size)


def release_freed_memory() -> None:
    """So that other work does not come on top of the steps' buffers."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
