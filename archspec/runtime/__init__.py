"""Starts Keras quietly, and picks the backend, the device and the precision."""

from __future__ import annotations

import gc
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from archspec import hardware
from archspec.data.cache import cache_folder
from archspec.diagnostics import ArchspecError, install_hint
from archspec.graph.ir import Graph
from archspec.runtime.allocator import keep_freed_memory
from archspec.runtime.noise import without_noise
from archspec.runtime.onednn import needs_onednn, suits_onednn_on_avx2

BACKENDS = ("tensorflow", "jax", "torch")
_SMALL_GPU_MEMORY = 4 * 2**30  # for a backend that does not tell


class Device(NamedTuple):
    backend: str
    is_gpu: bool
    name: str
    precision: str  # the fastest that it trains well in
    memory: int = 0  # a GPU's own, in bytes

    def __str__(self) -> str:
        return f"{'GPU' if self.is_gpu else 'CPU'} ({self.name})"


_is_own_process = False


def own_the_process() -> None:
    """Allow tuning that a caller's own code should not have to live with."""
    global _is_own_process
    _is_own_process = True
    keep_freed_memory()


def start_keras(graph: Graph | None = None, batch_size: int = 2, *, trains: bool = True) -> Device:
    """Import Keras, and describe the device that it will compute on."""
    # With AVX2 alone TensorFlow leaves oneDNN off, and then trains most networks at 0.7x.
    # But there it convolves a batch of one 300 times slower, and a caller may well do that.
    gains = _is_own_process and hardware.cpu_has("avx2") and batch_size > 1
    gains = gains and (graph is None or not trains or suits_onednn_on_avx2(graph))
    gains = gains or (graph is not None and needs_onednn(graph))
    if "tensorflow" not in sys.modules and (gains or hardware.cpu_has_bfloat16()):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    return _import_keras()


@cache
def _import_keras() -> Device:
    if "KERAS_BACKEND" not in os.environ and not find_spec("tensorflow"):
        os.environ["KERAS_BACKEND"] = next(filter(find_spec, BACKENDS), BACKENDS[0])
    wanted = os.environ.get("KERAS_BACKEND")
    if wanted and "keras" not in sys.modules and not (wanted in BACKENDS and find_spec(wanted)):
        raise _missing_backend(wanted)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    with without_noise(), _without_collecting(), _without_plotting():
        try:
            import keras
        except ModuleNotFoundError as error:  # keras.json can name a backend too
            if error.name in BACKENDS:
                raise _missing_backend(error.name) from None
            raise
        backend = keras.backend.backend()
        gpu = _find_gpu(backend)
    if gpu:
        name, capability, memory = gpu
        return Device(backend, True, name, "bfloat16" if capability >= 8 else "float16", memory)
    # Only oneDNN has fast bfloat16 kernels for processors; JAX does not use it.
    has_kernels = backend == "torch" or (
        backend == "tensorflow" and os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1"
    )
    return Device(
        backend,
        False,
        hardware.cpu_name(),
        "bfloat16" if has_kernels and hardware.cpu_has_bfloat16() else "float32",
    )


def _missing_backend(name: str) -> ArchspecError:
    hint = install_hint(name) if name == "jax" else f"pip install {name}"
    return ArchspecError(
        f"the backend '{name}' is not installed",
        hint if name in BACKENDS else f"set KERAS_BACKEND to one of {', '.join(BACKENDS)}",
    )


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Keras's million objects all stay, and looking for garbage among them takes a second."""
    if not _is_own_process:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _without_plotting() -> Iterator[None]:
    """Keras imports pyplot if it can, for galleries that no command draws: 0.5 s."""
    if not _is_own_process or "matplotlib" in sys.modules:
        yield
        return
    sys.modules["matplotlib"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["matplotlib"]


def _find_gpu(backend: str) -> tuple[str, float, int] | None:
    """The first GPU's name, CUDA compute capability and memory."""
    if backend == "tensorflow":
        import tensorflow as tf

        for gpu in tf.config.get_visible_devices("GPU"):
            details = tf.config.experimental.get_device_details(gpu)
            capability = details.get("compute_capability", (0,))[0]
            return details.get("device_name", gpu.name), capability, _SMALL_GPU_MEMORY
    elif backend == "jax":
        import jax

        if (gpu := jax.local_devices()[0]).platform == "gpu":
            capability = re.match(r"\d+", str(getattr(gpu, "compute_capability", "")))
            if not jax.config.jax_compilation_cache_dir:  # compiling can take longer than training
                jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "jax"))
                jax.config.update("jax_compilation_cache_max_size", 2**30)
            memory = (gpu.memory_stats() or {}).get("bytes_limit", _SMALL_GPU_MEMORY)
            return gpu.device_kind, int(capability[0]) if capability else 0, memory
    elif backend == "torch":
        import torch

        if torch.cuda.is_available():
            gpu = torch.cuda.get_device_properties(0)
            return gpu.name, gpu.major, gpu.total_memory
    return None


def unused_gpu(device: Device) -> str | None:
    """A warning, if the machine has an NVIDIA GPU that the backend does not see."""
    if device.is_gpu or not hardware.offers_gpu():
        return None
    works, listed = hardware.listed_gpus()
    first_line = listed.partition("\n")[0]
    if not works:
        return (
            "an NVIDIA driver is installed but does not work, so training uses the CPU: "
            f"{first_line}"
        )
    remedy = {
        "tensorflow": install_hint("cuda"),
        "jax": 'install JAX with CUDA: pip install "jax[cuda12]"',
    }.get(device.backend, "install a CUDA build of it")
    return (
        f"{device.backend} cannot use {first_line.partition(' (UUID')[0]}, "
        f"so training uses the CPU; {remedy}"
    )
