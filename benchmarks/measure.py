"""Times whole commands, in turns, so that a ratio is taken within one run."""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import archspec
from archspec.hardware import cpu_has_bfloat16, cpu_name

ARCHSPEC = [sys.executable, "-m", "archspec"]
PEERS = Path(__file__).resolve().parent / "peers"
# As pip does when it installs, and has done for the peers' libraries.
compileall.compile_dir(Path(archspec.__file__).parent, quiet=1)


class Result(NamedTuple):
    seconds: float
    mebibytes: float  # the peak
    output: str


def peer(script, *arguments):
    """With oneDNN, which is faster and which TensorFlow leaves off on some processors."""
    return ["env", "TF_ENABLE_ONEDNN_OPTS=1", sys.executable, PEERS / script, *arguments]


def run(command):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{errors.read()}")
        return Result(seconds, usage.ru_maxrss / 1024, output.read())


def medians(commands, repeats):
    rounds = [{name: run(command) for name, command in commands.items()} for _ in range(repeats)]
    return {
        name: Result(
            statistics.median(results[name].seconds for results in rounds),
            statistics.median(results[name].mebibytes for results in rounds),
            rounds[-1][name].output,
        )
        for name in commands
    }


def machine():
    bfloat16 = "with" if cpu_has_bfloat16() else "without"
    backend = os.environ.get("KERAS_BACKEND", "tensorflow")
    libraries = f"{backend} {version(backend)}, Keras {version('keras')}"
    return f"{os.cpu_count()} cores of {cpu_name()}, {bfloat16} bfloat16; {libraries}"
