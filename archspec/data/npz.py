"""An `.npz` file. Each array's header is checked before any of its values are read."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import prod
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from archspec.data.arrays import as_name, check_shape, converted, from_arrays
from archspec.data.cache import fingerprint
from archspec.data.samples import SPLIT_NAMES, Array, Layout, Samples, Splits
from archspec.diagnostics import ArchspecError, listing
from archspec.graph.ops import Shape
from archspec.hardware import require_memory

_CHUNK_BYTES = 2**23


class _Header(NamedTuple):
    shape: Shape
    is_column_major: bool
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        return prod(self.shape) * self.dtype.itemsize


def open_npz(path: Path, layout: Layout) -> Splits:
    with _reading(path), zipfile.ZipFile(path) as archive:
        members = _members(archive)
    splits = {}
    for suffix, split in SPLIT_NAMES.items():
        x, y = members.get(f"x_{suffix}"), members.get(f"y_{suffix}")
        if x and y and split not in splits:
            splits[split] = partial(_load, path, x, y, members.get("class_names"), layout)
        elif x and y:
            raise ArchspecError(f"{path} has two sets of arrays for the {split} data", "keep one")
        elif x or y:
            raise ArchspecError(f"{path} needs both x_{suffix} and y_{suffix}")
    if not splits:
        raise ArchspecError(
            f"{path} has no x_train and y_train", f"it holds {listing(members or ['nothing'])}"
        )
    return splits


def unlabelled(path: Path, shape: Shape) -> Iterator[Array]:
    """The samples of `x`, or else of `x_test` or the only array, in chunks."""
    with _reading(path), zipfile.ZipFile(path) as archive:
        members = _members(archive)
        names = members if len(members) == 1 else ("x", "x_test", "x_testing")
        name = next((name for name in names if name in members), None)
        if name is None:
            raise ArchspecError(
                f"{path} has no x or x_test", f"it holds {listing(members or ['nothing'])}"
            )
        origin = f"{name} in {path}"
        with _opened(archive, members[name], "buif") as (_, header):
            check_shape(origin, header.shape[1:], shape, "its first axis must count the samples")
        if not header.shape[0]:
            raise ArchspecError(f"{origin} has no samples")
        yield from converted(origin, partial(_chunks, archive, members[name]), shape)


def _members(archive: zipfile.ZipFile) -> dict[str, str]:
    return {name.removesuffix(".npy").lower(): name for name in archive.namelist()}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    # zipfile raises a RuntimeError for a password, and for a compression that it lacks.
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
        hint = "save arrays of numbers or text with numpy.savez; Python objects are never unpickled"
        raise ArchspecError(f"cannot read {path}: {error}", hint) from None


def _load(path: Path, x: str, y: str, names: str | None, layout: Layout) -> Samples:
    with _reading(path), zipfile.ZipFile(path) as archive:
        with _opened(archive, x, "buif") as (_, header):
            shape = header.shape
        return from_arrays(
            f"{x.removesuffix('.npy')} in {path}",
            fingerprint([str(path)]),
            shape,
            partial(_chunks, archive, x),
            _whole(archive, y),
            list(map(as_name, _whole(archive, names).flat)) if names else None,
            layout,
        )


@contextmanager
def _opened(
    archive: zipfile.ZipFile, member: str, kinds: str
) -> Iterator[tuple[IO[bytes], _Header]]:
    """At its first value."""
    npy = np.lib.format
    with archive.open(member) as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        header = _Header(*read_header(file))
        if header.dtype.kind not in kinds or not header.shape or not header.dtype.itemsize:
            raise ValueError(f"{member} is not an array of numbers{' or text' * ('U' in kinds)}")
        if min(header.shape) < 0 or file.tell() + header.size > archive.getinfo(member).file_size:
            raise ValueError(f"{member} holds fewer values than its shape says")
        yield file, header


def _whole(archive: zipfile.ZipFile, member: str) -> Array:
    with _opened(archive, member, "buifSU") as (file, header):
        # Finding the classes sorts a copy.
        require_memory(2 * header.size, member, "store it in a smaller type, or use fewer samples")
        values = np.frombuffer(file.read(header.size), header.dtype)
        return values.reshape(header.shape, order="F" if header.is_column_major else "C")


def _chunks(archive: zipfile.ZipFile, member: str) -> Iterator[Array]:
    """`numpy.load` can only read an array whole."""
    with _opened(archive, member, "buif") as (file, (shape, is_column_major, dtype)):
        if is_column_major:
            yield _whole(archive, member)
            return
        row_bytes = prod(shape[1:]) * dtype.itemsize
        step = max(1, _CHUNK_BYTES // row_bytes)
        for start in range(0, shape[0], step):
            count = min(step, shape[0] - start)
            yield np.frombuffer(file.read(count * row_bytes), dtype).reshape(count, *shape[1:])
