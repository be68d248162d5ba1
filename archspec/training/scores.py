"""Scores a model on labelled samples."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from archspec.data.samples import Array, Samples
from archspec.data.workers import prefetched

_MISTAKES_KEPT = 24


class Predicts(Protocol):
    """Gives a probability for each class."""

    batch_size: int

    def __call__(self, inputs: Array) -> Array: ...


def for_each_class(chances: Array) -> Array:
    """A model may have one sigmoid for two classes."""
    return np.concatenate([1 - chances, chances], -1) if chances.shape[-1] == 1 else chances


class Mistake(NamedTuple):
    confidence: float  # with a label per position, the share of positions that are wrong
    position: int
    predicted: Array


@dataclass(frozen=True)
class Scores:
    classes: tuple[str, ...]
    loss: float
    # How often each true class got each prediction. A matrix for 20,000 classes would take 3 GB.
    outcomes: Counter[tuple[int, int]]
    mistakes: list[Mistake]

    @property
    def accuracy(self) -> float:
        right = sum(self.outcomes[number, number] for number in range(len(self.classes)))
        return right / self.outcomes.total()

    def confusion(self, most: int | None = None) -> Array:
        """Rows are true classes, columns predicted ones. Over `most`, neighbours share them."""
        side = min(len(self.classes), most or len(self.classes))
        matrix = np.zeros((side, side), np.int64)
        rows, columns = np.array(list(self.outcomes)).T * side // len(self.classes)
        np.add.at(matrix, (rows, columns), list(self.outcomes.values()))
        return matrix

    def per_class(self) -> dict[str, dict[str, float]]:
        """A figure that would divide by zero is 0."""
        right, support, predicted = np.zeros((3, len(self.classes)), np.int64)
        for (true, guess), times in self.outcomes.items():
            right[true] += times * (true == guess)
            support[true] += times
            predicted[guess] += times
        figures = {
            "precision": right / np.maximum(predicted, 1),
            "recall": right / np.maximum(support, 1),
            "f1": 2 * right / np.maximum(support + predicted, 1),
            "support": support,
        }
        return {
            name: {key: values[i].item() for key, values in figures.items()}
            for i, name in enumerate(self.classes)
        }


def score(predictor: Predicts, samples: Samples) -> Scores:
    count, batch_size = len(samples.classes), predictor.batch_size
    outcomes: Counter[tuple[int, int]] = Counter()
    loss = 0.0
    mistakes: list[Mistake] = []
    starts = range(0, len(samples), batch_size)
    batches = prefetched(lambda start: samples.inputs(slice(start, start + batch_size)), starts)
    for start, inputs in zip(starts, batches, strict=True):
        labels = samples.labels[start : start + batch_size]
        chances = predictor(inputs).reshape(*labels.shape, count)
        predicted = chances.argmax(-1)
        pairs, times = np.unique(labels.astype(np.int64) * count + predicted, return_counts=True)
        for pair, seen in zip(pairs.tolist(), times.tolist(), strict=True):
            outcomes[divmod(pair, count)] += seen
        loss -= np.log(
            np.take_along_axis(chances, labels[..., None], -1).clip(1e-7), dtype=np.float64
        ).sum()
        wrong = (predicted != labels).reshape(len(labels), -1).mean(1)
        confidence = wrong * chances.max(-1) if labels.ndim == 1 else wrong
        mistakes += [
            Mistake(float(confidence[i]), start + int(i), predicted[i].copy())
            for i in np.flatnonzero(wrong)
        ]
        mistakes = sorted(mistakes, key=lambda mistake: -mistake.confidence)[:_MISTAKES_KEPT]
    return Scores(samples.classes, float(loss / outcomes.total()), outcomes, mistakes)
