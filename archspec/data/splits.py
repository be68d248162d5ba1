"""Divides a source into training, validation and test samples."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from archspec.data.samples import Array, Samples, Splits
from archspec.diagnostics import ArchspecError


class Dataset(NamedTuple):
    train: Samples
    validation: Samples | None
    test: Samples | None

    def digest(self) -> str:
        return "-".join(
            part.digest()[:16] if part else "" for part in (self.train, self.validation)
        )


def divide(splits: Splits, *, subset: int | None, held_out: float, seed: int) -> Dataset:
    if "train" not in splits:
        raise ArchspecError(
            "the data has no training samples",
            "they go under train/, in x_train, or in rows whose split is train",
        )
    train = splits["train"]()
    if len(train.classes) < 2:
        raise ArchspecError(
            f"the training data has only the class '{train.classes[0]}'",
            "give the folder that holds one folder for each class",
        )
    validation, test = (
        splits[split]().relabelled(train.classes, name) if split in splits else None
        for split, name in (("val", "validation"), ("test", "test"))
    )
    if subset and subset < len(train):
        train = train.take(_first(_strata(train), subset))
    if validation is None and held_out:
        chosen = _held_out(_strata(train), held_out, seed)
        if chosen.any():
            train, validation = (
                train.take(np.flatnonzero(~chosen)),
                train.take(np.flatnonzero(chosen)),
            )
    return Dataset(train, validation, test)


def _strata(samples: Samples) -> Array:
    return samples.labels if samples.labels.ndim == 1 else np.zeros(len(samples), np.uint8)


def _ranks(strata: Array, order: Array) -> Array:
    """Each sample's position among those of its class, when they are taken in `order`."""
    by_class = order[np.argsort(strata[order], kind="stable")]
    counts = np.bincount(strata)
    ranks = np.empty(len(strata), np.int64)
    ranks[by_class] = np.arange(len(strata)) - np.repeat(np.cumsum(counts) - counts, counts)
    return ranks


def _first(strata: Array, count: int) -> Array:
    """The first samples, or each class's first if the data is sorted or those miss a class."""
    counts = np.bincount(strata)
    is_sorted = np.count_nonzero(np.diff(strata)) < len(counts)
    if not is_sorted and len(np.unique(strata[:count])) == np.count_nonzero(counts):
        return np.arange(count)
    progress = _ranks(strata, np.arange(len(strata))) / counts[strata]
    return np.sort(np.argsort(progress, kind="stable")[:count])


def _held_out(strata: Array, share: float, seed: int) -> Array:
    """Which samples to hold out: `share` of each class, and never a class's last."""
    random = np.random.default_rng(seed)
    counts = np.bincount(strata)
    # A class of five or more is always represented.
    quotas = np.maximum(np.floor(counts * share).astype(int), counts >= 5)
    spare = np.flatnonzero(quotas < counts - 1)
    missing = max(1, round(len(strata) * share)) - quotas.sum()
    neediest = spare[np.argsort((quotas - counts * share)[spare], kind="stable")]
    quotas[neediest[: max(0, missing)]] += 1
    return np.asarray(_ranks(strata, random.permutation(len(strata))) < quotas[strata])
