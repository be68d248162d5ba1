"""Samples from arrays of inputs and labels, wherever those come from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from math import prod
from typing import Any

import numpy as np

from archspec.data.cache import cached
from archspec.data.pictures import composed, is_picture_shape
from archspec.data.samples import Array, Layout, Samples, label_type
from archspec.diagnostics import ArchspecError
from archspec.graph.kinds import show
from archspec.graph.ops import Shape, show_shape


def from_arrays(
    origin: str,
    version: str,
    shape: Shape,
    chunks: Callable[[], Iterable[Array]],
    targets: Array,
    class_names: list[str] | None,
    layout: Layout,
) -> Samples:
    """`chunks` gives the inputs in pieces, which together have `shape`."""
    check_shape(origin, shape[1:], layout.input)
    count = shape[0]
    if targets.shape[:1] != (count,) or not count:
        raise ArchspecError(
            f"{origin} has {count:,} samples, and its labels have the shape {show(targets.shape)}"
        )
    labels, classes = _labels(origin, targets, class_names, layout.output)

    store = cached(
        origin, version, count, layout.input, lambda _: converted(origin, chunks, layout.input)
    )
    return Samples(store, np.arange(count), labels, classes, str(store.facts["checksum"]))


def converted(origin: str, chunks: Callable[[], Iterable[Array]], shape: Shape) -> Iterator[Array]:
    """As uint8 if they are pixels, else as float32."""
    are_pixels = is_picture_shape(shape) and _are_pixels(chunks())
    for chunk in chunks():
        with np.errstate(over="ignore"):
            inputs = chunk.astype(np.uint8 if are_pixels else np.float32)
        if not np.isfinite(inputs).all():
            raise ArchspecError(
                f"{origin} has values that are NaN or infinite",
                "fill them in, or drop those samples",
            )
        yield inputs.reshape(-1, *shape)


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


def check_shape(origin: str, found: Shape, wanted: Shape, hint: str | None = None) -> None:
    if wanted in (found, (*found, 1)):
        return
    hint = hint or (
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
        classes = [as_name(value) for value in values]
    if len(set(classes)) < len(classes):
        raise ArchspecError(f"two classes of {origin} have the same name")
    labels = np.empty(targets.shape, label_type(len(classes)))
    for start in range(0, len(targets), 1024):  # in pieces, as the indices come out 8 bytes wide
        labels[start : start + 1024] = np.searchsorted(values, targets[start : start + 1024])
    return labels, tuple(classes)


def as_name(value: Any) -> str:
    return composed(value.decode() if isinstance(value, bytes) else str(value))
