"""Labelled samples, wherever they are stored."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from archspec.diagnostics import ArchspecError, suggest
from archspec.graph.ops import Shape

Array = NDArray[Any]
Notify = Callable[[str], None]

SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


class Layout(NamedTuple):
    """What the network takes and gives, and how pictures are fitted to it."""

    input: Shape
    output: Shape
    resize: str


class Rows(Protocol):
    """Inputs by row number: uint8 for pictures, else float32."""

    def __getitem__(self, rows: Array, /) -> Array: ...


@dataclass(frozen=True)
class Samples:
    store: Rows
    rows: Array  # each sample's row in the store
    labels: Array  # indices into `classes`: one per sample, or one per position
    classes: tuple[str, ...]
    content: str  # a digest of the store
    files: Sequence[str] | None = None  # by row

    def __len__(self) -> int:
        return len(self.rows)

    def inputs(self, positions: Array | slice) -> Array:
        return self.store[self.rows[positions]]

    def take(self, positions: Array) -> Samples:
        return replace(self, rows=self.rows[positions], labels=self.labels[positions])

    @property
    def are_pixels(self) -> bool:
        return self.inputs(slice(1)).dtype == np.uint8

    def digest(self) -> str:
        """Equal for equal inputs, labels and order, wherever the files lie."""
        digest = hashlib.sha256(repr((self.content, self.classes)).encode())
        digest.update(self.rows.tobytes())
        digest.update(self.labels.tobytes())
        return digest.hexdigest()

    def relabelled(self, classes: Sequence[str], split: str) -> Samples:
        """With labels that index `classes`, so that a missing class shifts none."""
        position = {name: index for index, name in enumerate(classes)}
        for name in self.classes:
            if name not in position:
                raise ArchspecError(
                    f"the {split} data has the class '{name}', which the training data lacks",
                    suggest(name, classes),
                )
        table = np.array([position[name] for name in self.classes], label_type(len(classes)))
        return replace(self, labels=table[self.labels], classes=tuple(classes))


# Each split is read only when it is asked for.
Splits = Mapping[str, Callable[[], Samples]]


def label_type(classes: int) -> np.dtype[Any]:
    return np.min_scalar_type(classes)
