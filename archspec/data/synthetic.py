"""A generated, learnable data set that fits any network, for trying training offline.

Each class has a colour and a stripe width of its own. Both survive flips, shifts and pooling.
"""

from __future__ import annotations

from functools import partial
from math import prod

import numpy as np

from archspec.data.pictures import is_picture_shape
from archspec.data.samples import Array, Layout, Samples, Splits, label_type
from archspec.graph.ops import Shape

SYNTHETIC = "synthetic"
_COUNTS = {"train": 2000, "test": 400}


class _Generated:
    """Makes each sample when it is asked for, from its own seed."""

    def __init__(self, shape: Shape, regions: Array, classes: int, seed: int) -> None:
        self.shape, self.regions, self.seed = shape, regions, seed
        random = np.random.default_rng(0)
        self.colours = np.stack(
            [random.permutation(np.linspace(-1, 1, classes)) for _ in range(shape[-1])], -1
        )
        self.frequencies = random.permutation(np.linspace(0.4, 2.4, classes))

    def __getitem__(self, rows: Array, /) -> Array:
        values = np.stack([self._sample(row) for row in rows.tolist()])
        if is_picture_shape(self.shape):
            return np.asarray((128 + 60 * values).clip(0, 255), np.uint8)
        return values.astype(np.float32)

    def _sample(self, row: int) -> Array:
        random = np.random.default_rng([self.seed, row])
        labels = _stretched(self.regions[row], self.shape[:-1])
        values = self.colours[labels] + 0.2 * random.standard_normal(self.shape, np.float32)
        for coordinate in np.indices(self.shape[:-1], sparse=True):
            stripes = np.sin(self.frequencies[labels] * coordinate + random.uniform(0, 2 * np.pi))
            values += 0.4 * stripes[..., None]
        return np.asarray(values)


def _stretched(regions: Array, size: Shape) -> Array:
    if regions.ndim != len(size) or not size:
        return np.broadcast_to(regions, size)
    return regions[
        np.ix_(*(np.arange(n) * cells // n for n, cells in zip(size, regions.shape, strict=True)))
    ]


def _load(split: str, layout: Layout) -> Samples:
    classes, positions = max(2, layout.output[-1]), layout.output[:-1]
    count, seed = max(_COUNTS[split], 4 * classes), list(_COUNTS).index(split)
    random = np.random.default_rng(seed)
    # With a label per position, each sample is split in two along every axis.
    per_position = prod(positions) > 1
    grid = (2,) * len(positions) if per_position and len(layout.input) == len(layout.output) else ()
    regions = random.permutation(np.arange(count * prod(grid)) % classes).reshape(count, *grid)
    labels = regions = regions.astype(label_type(classes))
    if per_position:
        labels = np.stack([_stretched(sample, positions) for sample in regions])
    names = tuple(f"{SYNTHETIC}_{index}" for index in range(classes))
    return Samples(
        _Generated(layout.input, regions, classes, seed), np.arange(count), labels, names, SYNTHETIC
    )


def open_synthetic(layout: Layout) -> Splits:
    return {split: partial(_load, split, layout) for split in _COUNTS}
