"""Starts the first convolution as filters that decorrelate the training pictures' patches."""

from __future__ import annotations

import keras
import numpy as np
from keras import ops

from archspec.lowering import layer_names
from archspec.training.models import FastModel

_PIXELS = 300_000
_DAMPING = 5e-4  # of the mean variance, so that patterns which hardly occur are not blown up


def whiten(fast: FastModel) -> None:
    """Only a plain 2D convolution that is the first layer with weights."""
    graph, train = fast.plan.graph, fast.plan.data.train
    first = next(node for node in graph.nodes if node.cost.params)
    if first.op != "conv" or len(first.shape) != 3 or first.args["groups"] > 1:
        return
    layer = fast.model.get_layer(layer_names(graph)[first.index])
    count = max(8, _PIXELS // int(np.prod(graph.input_shape[:-1])))
    chosen = fast.plan.batches.shuffled()[:count]
    entering = keras.Model(fast.model.input, layer.input)(train.inputs(chosen).astype("float32"))
    pictures = ops.convert_to_numpy(ops.cast(entering, "float32"))
    height, width, channels, filters = layer.kernel.shape
    if height > pictures.shape[1] or width > pictures.shape[2]:
        return
    windows = np.lib.stride_tricks.sliding_window_view(pictures, (height, width), (1, 2))
    rows, columns = layer.strides
    patches = np.moveaxis(windows[:, ::rows, ::columns], 3, -1).reshape(
        -1, height * width * channels
    )
    variances, directions = np.linalg.eigh(patches.T.astype(float) @ patches / len(patches))
    scaled = directions / np.sqrt(variances + _DAMPING * variances.mean() + 1e-12)
    # The strongest first, and each with its negative, of which a ReLU keeps the other half.
    pairs = np.stack([scaled, -scaled], -1)[:, ::-1].reshape(len(scaled), -1)[:, :filters]
    kernel = ops.convert_to_numpy(layer.kernel).reshape(-1, filters).copy()
    kernel[:, : pairs.shape[1]] = pairs
    layer.kernel.assign(kernel.reshape(layer.kernel.shape))
