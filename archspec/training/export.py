"""Exports a model, and keeps the result only if running it gives the same outputs."""

from __future__ import annotations

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from archspec import files, runtime
from archspec.data.samples import Array
from archspec.diagnostics import ArchspecError, install_hint

# By format: the modules that it needs beyond TensorFlow. The extra that has them has its name.
FORMATS = {
    "onnx": (),
    "litert": ("ai_edge_litert",),
    "savedmodel": (),
}
_TOLERANCE = 1e-3  # of the largest output
_SAMPLES = 3
_SAVED_MODEL = {"saved_model.pb", "fingerprint.pb", "variables", "assets", "assets.extra"}


class Description(NamedTuple):
    """What someone who has only the exported file must know."""

    name: str
    classes: list[str] | None = None
    takes_pixels: bool | None = None
    resize: str | None = None
    synthetic: bool = False

    def to_json(self) -> str:
        return json.dumps(self._asdict())


def export(
    get_model: Callable[[], Any],
    description: Description,
    format: str,
    path: Path,
    sources: Iterable[Path],
    *,
    force: bool,
) -> float:
    """Returns the largest difference between the exported outputs and Keras's."""
    _check_target(path, format, sources, force)
    _start_tensorflow(format)
    from archspec.training.converters import CONVERTERS, only_errors

    model, converter = get_model(), CONVERTERS[format]
    inputs = _probe(model, description)
    predicted = model(inputs, training=False)
    expected = list(map(np.asarray, predicted if isinstance(predicted, list) else [predicted]))
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=files.PARTIAL_PREFIX, dir=path.parent) as folder:
        scratch = Path(folder, "new")
        with only_errors():
            try:
                converter.write(model, description.to_json(), scratch)
                actual = converter.run(scratch, inputs)
            except (OSError, MemoryError):
                raise
            except Exception as error:  # each converter and runtime has classes of its own
                raise ArchspecError(
                    f"this network cannot be exported to {format}: {str(error)[:300]}",
                    "try another --format",
                ) from error
        difference = _compare(expected, actual, format)
        if path.is_dir() or (scratch.is_dir() and path.exists()):
            shutil.move(path, Path(folder, "old"))
        scratch.replace(path)
    return difference


def _check_target(path: Path, format: str, sources: Iterable[Path], force: bool) -> None:
    if format not in FORMATS:
        raise ArchspecError(f"there is no format '{format}'", f"choose from {', '.join(FORMATS)}")
    held = set(os.listdir(path)) - {".DS_Store"} if path.is_dir() else None
    if held and not ("saved_model.pb" in held and held <= _SAVED_MODEL):
        raise ArchspecError(f"{path} is a folder with other files in it", "give a new name with -o")
    if path.suffix == ".keras":
        raise ArchspecError(f"{path} is the name of a Keras model", "choose another -o")
    files.require_free(path, sources, force=force or held == set())


def _start_tensorflow(format: str) -> None:
    for module in ("tensorflow", *FORMATS[format]):
        if not find_spec(module):
            hint = "pip install tensorflow" if module == "tensorflow" else install_hint(format)
            raise ArchspecError(f"export to {format} needs {module}", hint)
    if "keras" not in sys.modules:
        os.environ["KERAS_BACKEND"] = "tensorflow"
    if (backend := runtime.start_keras().backend) != "tensorflow":
        raise ArchspecError(
            f"export needs the tensorflow backend, and Keras runs on {backend}",
            "use 'archspec export', or a new Python process",
        )


def _probe(model: Any, description: Description) -> Array:
    """Inputs like the training data, since others saturate the softmax and hide differences."""
    import keras

    random, shape = np.random.default_rng(0), (_SAMPLES, *model.input_shape[1:])
    values = random.standard_normal(shape)
    if isinstance(first := model.layers[1], keras.layers.Normalization):
        spread = np.sqrt(np.asarray(first.variance))
        values = np.asarray(first.mean) + values * (spread if (spread != 1).any() else 1)
    elif description.takes_pixels:
        values = 128 + 32 * values
    return np.asarray(values, np.float32)


def _compare(expected: list[Array], actual: list[Array], format: str) -> float:
    problem = f"the {format} model does not give Keras's outputs, so it was not written"
    if [a.shape for a in actual] != [e.shape for e in expected]:
        raise ArchspecError(f"{problem}: their shapes differ", "try another --format")
    differences = [float(np.abs(e - a).max()) for e, a in zip(expected, actual, strict=True)]
    for difference, output in zip(differences, expected, strict=True):
        if not difference <= _TOLERANCE * np.abs(output).max():  # so that NaN fails too
            raise ArchspecError(
                f"{problem}: they differ by {difference:.2g}", "try another --format"
            )
    return max(differences)
