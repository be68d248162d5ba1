"""Measures batch norm's statistics anew.

Moving averages lag for as long as the weights move, which can cost ten points of accuracy. And
averaged weights never ran, so no statistics belong to them.
"""

from __future__ import annotations

import keras
import numpy as np
from keras import ops

from archspec.data.batches import batch_bounds
from archspec.lowering import layer_names
from archspec.training.plan import Plan

_SHARE, _FEWEST, _MOST = 1 / 8, 256, 1024  # of the training samples


def calibrate(model: keras.Model, plan: Plan) -> None:
    names = layer_names(plan.graph)
    frozen = {names[index] for index in plan.frozen}
    all_norms = [
        layer for layer in model.layers if isinstance(layer, keras.layers.BatchNormalization)
    ]
    norms = [layer for layer in all_norms if layer.name not in frozen]
    if not norms:
        return
    settings = [(layer, "momentum", 0.0) for layer in norms]
    settings += [(layer, "trainable", False) for layer in all_norms if layer.name in frozen]
    settings += [
        (layer, "rate", 0.0) for layer in model.layers if isinstance(layer, keras.layers.Dropout)
    ]
    originals = [(layer, name, getattr(layer, name)) for layer, name, _ in settings]
    try:
        for setting in settings:
            setattr(*setting)
        _measure(model, norms, plan)
    finally:
        for setting in originals:
            setattr(*setting)


def _measure(model: keras.Model, norms: list[keras.layers.Layer], plan: Plan) -> None:
    train = plan.data.train
    count = min(max(int(len(train) * _SHARE), _FEWEST), _MOST)
    positions = np.random.default_rng(plan.batches.seed).permutation(len(train))[:count]
    batches = [positions[part] for part in batch_bounds(len(positions), plan.recipe["batch_size"])]
    measured: list[list[tuple[object, object]]] = [[] for _ in norms]
    for batch in batches:
        # With momentum 0, a pass in training mode leaves this batch's statistics in each layer.
        model(train.inputs(batch).astype(np.float32), training=True)
        for found, layer in zip(measured, norms, strict=True):
            found.append(
                (
                    np.array(ops.convert_to_numpy(layer.moving_mean)),
                    np.array(ops.convert_to_numpy(layer.moving_variance)),
                )
            )
    sizes = [len(batch) for batch in batches]
    for found, layer in zip(measured, norms, strict=True):
        means, variances = np.array(found, np.float64).swapaxes(0, 1)
        mean = np.average(means, 0, sizes)
        layer.moving_mean.assign(mean)
        layer.moving_variance.assign(np.average(variances + (means - mean) ** 2, 0, sizes))
