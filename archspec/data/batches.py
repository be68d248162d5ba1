"""Training batches: shuffled, augmented, and prepared ahead in a thread."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from archspec.data.samples import Array, Samples

T = TypeVar("T")
_AHEAD = 3


def batch_bounds(count: int, size: int) -> list[slice]:
    """A last batch of one joins the batch before it, as batch norm cannot learn from one sample."""
    starts = list(range(0, count, size))
    if size > 1 and len(starts) > 1 and count - starts[-1] == 1:
        starts.pop()
    return [slice(start, end) for start, end in zip(starts, [*starts[1:], count], strict=True)]


def prefetched(make: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    """`map(make, items)`, computed a few items ahead in one other thread."""
    with ThreadPoolExecutor(1) as pool:
        pending: deque[Future[T]] = deque()
        for item in items:
            pending.append(pool.submit(make, item))
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@dataclass(frozen=True)
class Batches:
    """Inputs with their targets: one-hot labels, smoothed, weighted by class and mixed."""

    samples: Samples
    size: int
    seed: int
    augment: Mapping[str, Any]
    fill: Array  # for cutout, per channel
    smoothing: float
    class_weights: Array

    def __len__(self) -> int:
        return len(batch_bounds(len(self.samples), self.size))

    def epoch(self, number: int) -> Iterator[tuple[Array, Array]]:
        """It depends on the seed and `number` alone, so a resumed run sees the same batches."""
        random = np.random.default_rng([self.seed, number])
        order = random.permutation(len(self.samples))
        return prefetched(
            lambda part: self._batch(order[part], random), batch_bounds(len(order), self.size)
        )

    def _batch(self, positions: Array, random: np.random.Generator) -> tuple[Array, Array]:
        inputs, targets = (
            self.samples.inputs(positions),
            self._targets(self.samples.labels[positions]),
        )
        per_position = targets.ndim > 2
        if coordinates := self._coordinates(inputs.shape, random):
            clipped, inside = coordinates
            inputs = _gather(inputs, clipped) * inside.astype(inputs.dtype)
            targets = _gather(targets, clipped) * inside if per_position else targets
        inputs = inputs.astype(np.float32)
        if side := self.augment["cutout"]:
            for sample in inputs:
                starts = random.integers(sample.shape[:-1]) - side // 2
                sample[tuple(slice(max(0, start), start + side) for start in starts)] = self.fill
        if alpha := self.augment["mixup"]:
            share = float(random.beta(alpha, alpha))
            inputs, targets = (
                share * a + (1 - share) * np.roll(a, 1, axis=0) for a in (inputs, targets)
            )
        return inputs, targets

    def _targets(self, labels: Array) -> Array:
        classes = len(self.class_weights)
        one_hot = labels[..., None] == np.arange(classes)
        # A weight of exactly 0 would hide the label from the accuracy.
        weights = self.class_weights[labels][..., None].clip(1e-12)
        return np.asarray(
            (one_hot * (1 - self.smoothing) + self.smoothing / classes) * weights, np.float32
        )

    def _coordinates(
        self, shape: tuple[int, ...], random: np.random.Generator
    ) -> tuple[list[Array], Array] | None:
        """Where each output position reads its sample, by axis, and whether that is inside it."""
        flip, shift, crop = (self.augment[key] for key in ("flip", "shift", "crop"))
        if flip == "none" and not shift and not crop:
            return None
        count, *sizes, _ = shape
        coordinates, inside = [], np.ones((count, *[1] * len(sizes)), bool)
        for axis, size in enumerate(sizes):
            read = np.arange(size) + random.integers(-crop, crop + 1, (count, 1))
            spread = (count, *(size if other == axis else 1 for other in range(len(sizes))))
            inside = inside & ((read >= 0) & (read < size)).reshape(spread) if crop else inside
            read += np.rint(random.uniform(-shift, shift, (count, 1)) * size).astype(int)
            direction = {1: "horizontal", 2: "vertical"}.get(len(sizes) - axis)
            if direction and flip in (direction, "both"):
                read = np.where(random.random((count, 1)) < 0.5, size - 1 - read, read)
            coordinates.append(read.clip(0, size - 1).reshape(spread))
        return coordinates, inside[..., None]


def _gather(batch: Array, coordinates: list[Array]) -> Array:
    flat = np.arange(len(batch)).reshape(-1, *[1] * len(coordinates))
    for size, coordinate in zip(batch.shape[1:], coordinates, strict=False):
        flat = flat * size + coordinate
    return batch.reshape(-1, batch.shape[-1]).take(flat, axis=0)
