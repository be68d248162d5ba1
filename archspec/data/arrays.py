"""Samples from arrays: an `.npz` file, or a named data set."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from archspec.data.cache import cached, fingerprint
from archspec.data.pictures import composed, is_picture_shape
from archspec.data.samples import SPLIT_NAMES, Array, Layout, Samples, Splits, label_type
from archspec.diagnostics import ArchspecError, listing
from archspec.graph.kinds import show
from archspec.graph.ops import Shape, show_shape

_CHUNK_BYTES = 2**23


def open_npz(path: Path, layout: Layout) -> Splits:
    with _reading(path), zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}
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


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        hint = "save arrays of numbers or text with numpy.savez; Python objects are never unpickled"
        raise ArchspecError(f"cannot read {path}: {error}", hint) from None


def _load(path: Path, x: str, y: str, names: str | None, layout: Layout) -> Samples:
    with _reading(path), np.load(path) as archive:
        class_names = [composed(_as_text(name)) for name in archive[names].flat] if names else None
        origin = f"{x.removesuffix('.npy')} in {path}"
        return from_arrays(
            origin,
            fingerprint([str(path)]),
            partial(_chunks, path, x),
            archive[y],
            class_names,
            layout,
        )


def _chunks(path: Path, member: str) -> Iterator[Array]:
    """An array of an `.npz` in pieces, since `numpy.load` can only read it whole."""
    with zipfile.ZipFile(path) as archive, archive.open(member) as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = (
            np.lib.format.read_array_header_1_0
            if is_first_version
            else np.lib.format.read_array_header_2_0
        )
        shape, is_column_major, dtype = read_header(file)
        if dtype.kind not in "buif" or not shape:
            raise ValueError(f"{member} is not an array of numbers")
        if is_column_major:
            yield np.frombuffer(file.read(), dtype).reshape(shape, order="F")
            return
        row_bytes = prod(shape[1:]) * dtype.itemsize
        step = max(1, _CHUNK_BYTES // max(1, row_bytes))
        for start in range(0, shape[0], step):
            count = min(step, shape[0] - start)
            yield np.frombuffer(file.read(count * row_bytes), dtype).reshape(count, *shape[1:])


def from_arrays(
    origin: str,
    version: str,
    chunks: Callable[[], Iterable[Array]],
    targets: Array,
    class_names: list[str] | None,
    layout: Layout,
) -> Samples:
    def convert(facts: dict[str, Any]) -> Iterator[Array]:
        are_pixels = is_picture_shape(layout.input) and _are_pixels(chunks())
        for chunk in chunks():
            _check_shape(origin, chunk.shape[1:], layout.input)
            with np.errstate(over="ignore"):
                converted = chunk.astype(np.uint8 if are_pixels else np.float32)
            if not np.isfinite(converted).all():
                raise ArchspecError(
                    f"{origin} has values that are NaN or infinite",
                    "fill them in, or drop those samples",
                )
            yield converted

    store = cached(origin, version, layout.input, convert)
    count = store.facts["count"]
    if targets.shape[:1] != (count,) or not count:
        raise ArchspecError(
            f"{origin} has {count:,} samples, and its labels have the shape {show(targets.shape)}"
        )
    labels, classes = _labels(origin, targets, class_names, layout.output)
    return Samples(store, np.arange(count), labels, classes, str(store.facts["checksum"]))


def _are_pixels(chunks: Iterable[Array]) -> bool:
    """Whether these are whole numbers from 0 to 255, and not merely 0 and 1."""
    highest = 0
    for chunk in chunks:
        if chunk.dtype == np.uint8:
            return True
        if not ((chunk >= 0) & (chunk <= 255) & (chunk == np.trunc(chunk, dtype=float))).all():
            return False
        highest = max(highest, chunk.max(initial=0))
    return highest > 1


def _check_shape(origin: str, found: Shape, wanted: Shape) -> None:
    if wanted in (found, (*found, 1)):
        return
    hint = (
        "use --set "
        f"'input={show((*found, 1) if len(found) == 2 and len(wanted) == 3 else found or (1,))}'"
    )
    if (*found[1:], *found[:1]) == wanted:
        hint = "channels come last: move that axis to the end with numpy.moveaxis(x, 1, -1)"
    raise ArchspecError(
        f"{origin} has samples of {show_shape(found or (1,))}, "
        f"and the spec's input is {show_shape(wanted)}",
        hint,
    )


def _labels(
    origin: str, targets: Array, names: list[str] | None, output: Shape
) -> tuple[Array, tuple[str, ...]]:
    """Class indices for each sample or position, and the names of the classes that occur."""
    positions = output[:-1] if prod(output[:-1]) > 1 else ()
    shape = targets.shape[1:]
    if shape in (positions, (*positions, 1)):
        targets = targets.reshape(-1, *positions)
    elif (
        shape[:-1] == positions and np.isin(targets, (0, 1)).all() and (targets.sum(-1) == 1).all()
    ):
        names = names or [str(index) for index in range(shape[-1])]
        targets = targets.argmax(-1)
    else:
        wanted = (
            f"one for each of {show_shape(positions)} positions"
            if positions
            else "one for each sample"
        )
        raise ArchspecError(
            f"the labels of {origin} have the shape {show(targets.shape)}, "
            f"and the network needs {wanted}",
            "give class numbers, names or one-hot rows",
        )
    values = np.unique(targets)
    if values.dtype.kind not in "SU":
        if not (np.isfinite(values) & (values == np.trunc(values, dtype=float))).all():
            raise ArchspecError(
                f"the labels of {origin} are not whole numbers",
                "archspec trains classifiers, not regressions",
            )
        if names and not 0 <= values[0] <= values[-1] < len(names):
            raise ArchspecError(
                f"the labels of {origin} run from {values[0]} to {values[-1]}, "
                f"and class_names has {len(names)} names"
            )
        classes = [names[int(value)] if names else str(int(value)) for value in values]
    else:
        classes = [composed(_as_text(value)) for value in values]
    if len(set(classes)) < len(classes):
        raise ArchspecError(f"two classes of {origin} have the same name")
    labels = np.empty(targets.shape, label_type(len(classes)))
    for start in range(0, len(targets), 1024):  # in pieces, as the indices come out 8 bytes wide
        labels[start : start + 1024] = np.searchsorted(values, targets[start : start + 1024])
    return labels, tuple(classes)


def _as_text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
