"""Measures batch norm's statistics anew.

Moving averages lag for as long as the weights move, which can cost ten points of accuracy. And
averaged weights never ran, so no statistics belong to them.
"""

from __future__ import annotations

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from archspec.data.samples import Array
from archspec.training.backends import backend
from archspec.training.feed import Feed
from archspec.training.stepper import Stepper

_SHARE, _FEWEST, _MOST = 1 / 8, 256, 1024  # of the training samples


class Calibration:
    def __init__(self, stepper: Stepper, feed: Feed) -> None:
        self._stepper, self._feed, self._model = stepper, feed, stepper.model
        self._norms = [
            layer
            for layer in self._model.layers
            if isinstance(layer, keras.layers.BatchNormalization) and layer.trainable
        ]
        self._compiled = backend().compiled(self._batch_statistics)
        batches = stepper.fast.plan.batches
        count = min(max(len(batches.samples) * _SHARE, _FEWEST), _MOST, len(batches.samples))
        order = batches.shuffled()
        parts = math.ceil(count / batches.size)
        chosen = order[: parts * batches.size].astype(np.int32)
        self._positions = np.array_split(chosen, max(1, min(parts, len(chosen) // 2)))

    def statistics(self) -> dict[int, Array]:
        """By the id of each moving mean and variance."""
        if not self._norms:
            return {}
        variables = self._stepper.scored_variables(), self._model.non_trainable_variables
        state = list(map(backend().tensors, variables))
        measured = [self._compiled(*state, self._feed.inputs(batch)) for batch in self._positions]
        means, variances = np.array(backend().fetch(measured), np.float64).swapaxes(0, 1)
        sizes = list(map(len, self._positions))
        centre = np.average(means, 0, sizes)
        spread = np.average(variances + (means - centre) ** 2, 0, sizes)
        totals = np.array([centre, spread], np.float32)
        ends = np.cumsum([norm.moving_mean.shape[0] for norm in self._norms])
        statistics: dict[int, Array] = {}
        for norm, (mean, variance) in zip(self._norms, np.split(totals, ends[:-1], 1), strict=True):
            statistics |= {id(norm.moving_mean): mean, id(norm.moving_variance): variance}
        return statistics

    def _batch_statistics(self, trainable: Any, others: Any, inputs: Any) -> Any:
        """All layers' means in one row, and their variances in another."""
        # With momentum 0, a pass in training mode leaves this batch's statistics in each layer.
        settings = [(layer, "momentum", 0.0) for layer in self._norms]
        dropouts = [
            layer for layer in self._model.layers if isinstance(layer, keras.layers.Dropout)
        ]
        settings += [(layer, "rate", 0.0) for layer in dropouts]
        originals = [(layer, name, getattr(layer, name)) for layer, name, _ in settings]
        try:
            for setting in settings:
                setattr(*setting)
            _, others = self._model.stateless_call(
                trainable, others, ops.cast(inputs, "float32"), training=True
            )
        finally:
            for setting in originals:
                setattr(*setting)
        values = dict(zip(map(id, self._model.non_trainable_variables), others, strict=True))
        return ops.stack(
            [
                ops.concatenate([values[id(getattr(norm, name))] for norm in self._norms])
                for name in ("moving_mean", "moving_variance")
            ]
        )
