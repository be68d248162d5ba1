"""Times the command that refuses each oversized input, under a memory cap of 1 GB."""

import contextlib
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import ARCHSPEC

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from oversized import CASES


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


for words, prepare in CASES.items():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["ARCHSPEC_CACHE"] = f"{folder}/cache"
        command, start = [*ARCHSPEC, *prepare()], time.perf_counter()
        result = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
        is_refused = result.returncode == 1 and words in result.stderr
        print(f"{time.perf_counter() - start:.2f} s  {words if is_refused else result.stderr}")
