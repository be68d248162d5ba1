"""Starts ONNX Runtime, without the reports that it would send to its maker."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from archspec.data.samples import Array
from archspec.hardware import usable_cores

_ERRORS_ONLY = 3


def open_session(model: bytes, weights: Mapping[str, Array] | None = None) -> Any:
    """`weights` are those that the model leaves out."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, as the library starts
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ERRORS_ONLY
    # Left to itself, it pins a thread to each core, also to those that the process may not use.
    options.intra_op_num_threads = usable_cores()
    if weights:
        values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, weights.values()))
        options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
