"""Starts ONNX Runtime, without the reports that it would send to its maker."""

from __future__ import annotations

import os
from typing import Any


def open_session(model: bytes) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, as the library starts
    import onnxruntime

    return onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
