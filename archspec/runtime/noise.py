"""Keeps the frameworks' chatter off the terminal, and lets their real errors through."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from archspec.hardware import offers_gpu

# What TensorFlow says on every start, before it reads TF_CPP_MIN_LOG_LEVEL.
_NOISE = r"WARNING: All log messages before absl|[IW]\d{4} |.*Unable to register cu\w+ factory|\s*$"
_NOISE += r"|INFO: |.*NodeDef mentions attribute"  # and LiteRT on every export
_NOISE_WITHOUT_GPU = r"|.*failed call to cuInit|=== Source Location Trace|.*cuda_status\.cc"
_FILTER = """import re, sys
for line in sys.stdin.buffer:
    if not re.match(sys.argv[1].encode(), line):
        sys.stderr.buffer.write(line)
        sys.stderr.flush()
"""


@contextmanager
def without_noise() -> Iterator[None]:
    """Filter what native code writes to standard error.

    The filter is a process of its own, so that the last words of a crash still get through.
    """
    noise = _NOISE if offers_gpu() else _NOISE + _NOISE_WITHOUT_GPU
    command = [sys.executable, "-I", "-S", "-c", _FILTER, noise]
    sys.stderr.flush()
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as sieve:
        assert sieve.stdin
        original = os.dup(2)
        os.dup2(sieve.stdin.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(original, 2)
            os.close(original)
