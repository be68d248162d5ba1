"""Which samples each training step takes, and the random numbers that change them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from archspec.data.samples import Array, Samples


@dataclass(frozen=True)
class Batches:
    samples: Samples
    size: int
    seed: int
    augment: Mapping[str, Any]
    fill: Array  # for cutout, per channel
    smoothing: float
    class_weights: Array

    def __len__(self) -> int:
        return -(-len(self.samples) // self.size)

    def shuffled(self) -> Array:
        """All positions in an order that depends on the seed alone, to take a sample from."""
        return np.random.default_rng(self.seed).permutation(len(self.samples))

    def epoch(self, number: int) -> dict[str, Array]:
        """Arrays with a row for each step, and in it one for each sample.

        They depend on the seed and `number` alone, so a resumed run sees the same batches. The last
        batch is filled up with samples that do not count: a second size would need a second
        compilation, and batch norm cannot learn from a few samples.
        """
        random = np.random.default_rng([self.seed, number])
        count, steps = len(self.samples), (len(self), self.size)
        draws: dict[str, Array] = {
            "positions": np.resize(random.permutation(count).astype(np.int32), steps),
            "counts": (np.arange(len(self) * self.size) < count).reshape(steps),
        }
        sizes = np.array(self.samples.inputs(slice(1)).shape[1:-1])
        by_axis = (*steps, len(sizes))
        if crop := self.augment["crop"]:
            draws["crop"] = random.integers(-crop, crop + 1, by_axis, np.int32)
        if shift := self.augment["shift"]:
            draws["shift"] = np.rint(random.uniform(-shift, shift, by_axis) * sizes).astype(
                np.int32
            )
        if self.augment["flip"] != "none":
            draws["flip"] = self._flips(number, len(sizes))[draws["positions"]]
        if side := self.augment["cutout"]:
            draws["cutout"] = random.integers(0, sizes, by_axis, np.int32) - side // 2
        if alpha := self.augment["mixup"]:
            shares = random.beta(alpha, alpha, (len(self), 1)).astype(np.float32)
            draws["mixup"] = np.broadcast_to(shares, steps)
        return draws

    def _flips(self, epoch: int, rank: int) -> Array:
        """By sample and axis. Each pair of epochs shows a sample both ways, which learns sooner."""
        random = np.random.default_rng([self.seed, epoch // 2, 1])
        flips = random.integers(0, 2, (len(self.samples), rank), bool) ^ bool(epoch % 2)
        directions = [None] * (rank - 2) + ["vertical", "horizontal"]
        wanted = [bool(d) and self.augment["flip"] in (d, "both") for d in directions]
        return np.asarray(flips & wanted)
