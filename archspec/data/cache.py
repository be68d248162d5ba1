"""Decoded inputs on disk, so that memory does not grow with the data."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import threading
import weakref
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from filelock import FileLock

from archspec import files
from archspec.data.samples import Array
from archspec.diagnostics import ArchspecError
from archspec.graph.ops import Shape

_FORMAT = 1  # raise it whenever decoding changes


class DiskRows:
    """Rows that are read when asked for. A memory map would keep every page that it touched."""

    def __init__(self, path: Path, shape: Shape, facts: dict[str, Any]) -> None:
        self.shape, self.facts = shape, facts
        self._file = path.open("rb", buffering=0)
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __getitem__(self, rows: Array, /) -> Array:
        batch = np.empty((len(rows), *self.shape), self.facts["dtype"])
        with self._lock:
            for row, target in zip(rows.tolist(), batch, strict=True):
                self._file.seek(row * target.nbytes)
                self._file.readinto(target.data)
        return batch


def cache_folder() -> Path:
    return Path(os.environ.get("ARCHSPEC_CACHE") or platformdirs.user_cache_dir("archspec"))


def fingerprint(paths: Iterable[str]) -> str:
    """Changes when a file is added, removed, renamed or written to."""
    digest = hashlib.sha256()
    for path in paths:
        with suppress(OSError, ValueError):  # a missing file is reported when it is decoded
            digest.update(os.fsencode(path))
            status = os.stat(path)
            digest.update(b"%d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return digest.hexdigest()[:32]


def cached(
    identity: object,
    version: str,
    count: int,
    shape: Shape,
    decode: Callable[[dict[str, Any]], Iterable[Array]],
) -> DiskRows:
    """The rows that `decode` yields in chunks, which replace any other version of `identity`.

    What `decode` puts into the dict that it is given comes back in `facts`.
    """
    key = hashlib.sha256(repr((_FORMAT, identity, shape)).encode()).hexdigest()[:32]
    path = cache_folder() / f"{key}-{version}.rows"
    path.parent.mkdir(0o700, parents=True, exist_ok=True)  # the pictures may be private
    with FileLock(path.with_name(f"{key}.lock")):  # so that of several workers, one decodes
        if (facts := _stored(path, shape)) is None:
            for stale in path.parent.glob(f"*{key}-*"):  # also what a killed process left
                stale.unlink()
            _require_room(path.parent, count * prod(shape))
            facts = _store(path, decode)
        return DiskRows(path, shape, facts)


def _require_room(folder: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise ArchspecError(
            f"the decoded data needs at least {size / 2**30:,.1f} GiB, "
            f"and {folder} has {free / 2**30:,.1f} GiB free",
            "set ARCHSPEC_CACHE to a folder on a larger disk, or use a smaller input",
        )


def _stored(path: Path, shape: Shape) -> dict[str, Any] | None:
    if not (path.exists() and path.with_suffix(".json").exists()):
        return None
    facts: dict[str, Any] = json.loads(path.with_suffix(".json").read_text())
    size = facts["count"] * prod(shape) * np.dtype(facts["dtype"]).itemsize
    return facts if path.stat().st_size == size else None


def _store(path: Path, decode: Callable[[dict[str, Any]], Iterable[Array]]) -> dict[str, Any]:
    facts: dict[str, Any] = {"count": 0, "dtype": "uint8", "checksum": 0}
    with files.replacing(path) as scratch, scratch.open("wb") as file:
        for chunk in decode(facts):
            content = chunk.tobytes()
            file.write(content)
            facts["count"] += len(chunk)
            facts["dtype"] = chunk.dtype.name
            facts["checksum"] = zlib.crc32(content, facts["checksum"])
    files.write(path.with_suffix(".json"), json.dumps(facts))
    return facts
