"""What the machine has, found without starting a framework."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from archspec.diagnostics import ArchspecError


@cache
def _cpu_info() -> str:
    path = Path("/proc/cpuinfo")
    return path.read_text().partition("\n\n")[0] if path.exists() else ""


def cpu_has(*flags: str) -> bool:
    """Any of them."""
    return not set(flags).isdisjoint(_cpu_info().split())


def cpu_has_bfloat16() -> bool:
    return cpu_has("avx512_bf16", "amx_bf16")


def cpu_name() -> str:
    model = re.search(r"model name\s*: (.*)", _cpu_info())
    return model[1] if model else platform.machine()


def usable_cores() -> int:
    cores = os.sched_getaffinity(0) if sys.platform == "linux" else range(os.cpu_count() or 1)
    return len(cores)


def offers_gpu() -> bool:
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return bool(shutil.which("nvidia-smi")) and not is_hidden


def listed_gpus() -> tuple[bool, str]:
    """Whether NVIDIA's driver works, and its list or its complaint."""
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False)
    return not listed.returncode, (listed.stdout + listed.stderr).strip()


def gpu_numbers() -> list[str]:
    """As CUDA_VISIBLE_DEVICES takes them."""
    if not offers_gpu():
        return []
    if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
        return visible.split(",")
    return re.findall(r"^GPU (\d+):", listed_gpus()[1], re.MULTILINE)


def require_memory(needed: int, subject: str, hint: str) -> None:
    """Refuse a job that cannot fit, before the system kills it without a word."""
    import psutil

    available = psutil.virtual_memory().total
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (limit := container.read_text().strip()).isdigit():
        available = min(available, int(limit))
    if needed > available:
        sizes = (
            f"{needed / 2**30:,.1f} GiB of memory, and this machine has "
            f"{available / 2**30:,.1f} GiB"
        )
        raise ArchspecError(f"{subject} needs at least {sizes}", hint)


def is_out_of_memory(error: BaseException) -> bool:
    names = ("MemoryError", "ResourceExhaustedError", "OutOfMemoryError")
    return (
        isinstance(error, MemoryError)
        or type(error).__name__ in names
        or any(words in str(error) for words in ("RESOURCE_EXHAUSTED", "can't allocate memory"))
    )
