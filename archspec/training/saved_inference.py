"""Runs a saved model on ONNX Runtime, which starts seconds sooner than any backend of Keras."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from archspec.data.samples import Array
from archspec.onnx_bridge.translation import onnx_session
from archspec.training.scores import for_each_class


class SavedPredictor:
    def __init__(self, model: Path, batch_size: int) -> None:
        self.batch_size = batch_size
        self._session = onnx_session(model)

    def __call__(self, inputs: Array) -> Array:
        batches = np.split(inputs, range(self.batch_size, len(inputs), self.batch_size))
        results = [self._session.run(None, {"input": b.astype(np.float32)})[0] for b in batches]
        return for_each_class(np.concatenate(results))
