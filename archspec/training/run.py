"""A finished or interrupted run, opened for evaluation, prediction and export."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from archspec import hardware, runtime
from archspec.data.samples import Notify, Samples
from archspec.data.sources import locate, open_source
from archspec.data.splits import divide
from archspec.data.synthetic import SYNTHETIC
from archspec.diagnostics import ArchspecError, SpecError
from archspec.language.compiler import compile_spec
from archspec.training.labelling import Labeller
from archspec.training.plan import require_same_units
from archspec.training.progress import Progress
from archspec.training.run_folder import METRICS, MODEL, SPEC, RunFolder, read_json
from archspec.training.scores import Predicts, score


class Run:
    """A run folder. It needs neither the spec's files nor the training data."""

    def __init__(self, path: str | os.PathLike[str], notify: Notify | None = None) -> None:
        self.path = Path(path)
        self.record = RunFolder(self.path).record()
        self._notify = notify or Progress().notify

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def classes(self) -> list[str]:
        """In the order of the model's outputs. A single sigmoid stands for the second."""
        return self.record.classes

    @property
    def metrics(self) -> dict[str, Any]:
        if not (self.path / METRICS).exists():
            raise ArchspecError(
                f"{self.path} has not finished",
                f"continue it with: archspec train {self.path} --resume",
            )
        return read_json(self.path / METRICS)

    @property
    def history(self) -> list[dict[str, float]]:
        """A row for each finished epoch."""
        return RunFolder(self.path).history()

    @cached_property
    def model(self) -> Any:
        """The plain Keras model, with its preprocessing inside."""
        graph = None
        with suppress(SpecError):  # it only helps to choose kernels, and the model stands alone
            graph = compile_spec(str(self.path / SPEC)).graph
        runtime.start_keras(graph, trains=False)
        from archspec.keras_bridge.loading import load_model

        return load_model(self.path / MODEL)

    @cached_property
    def _predictor(self) -> Predicts:
        batch_size = self.record.recipe["batch_size"]
        # PyTorch's bicubic enlarging is not that of the others.
        if not hardware.offers_gpu() and "torch" not in self.record.versions:
            from archspec.keras_bridge.model_file import UNREADABLE
            from archspec.onnx_bridge.saved import Untranslatable
            from archspec.training.saved_inference import SavedPredictor

            # Keras runs what else a user may have saved here, and says what is wrong with a file.
            with suppress(Untranslatable, ArchspecError, *UNREADABLE):
                return SavedPredictor(self.path / MODEL, batch_size)
        model = self.model
        from archspec.training.inference import Predictor

        return Predictor(model, batch_size)

    def evaluate(self, data: str | os.PathLike[str] | None = None) -> dict[str, Any]:
        """Accuracy, loss and per-class figures on the test part of `data`, by default the run's."""
        source = self.record.data if data is None else locate(os.fspath(data))
        split, samples = self._unseen_samples(source)
        require_same_units(samples.are_pixels, self.record.takes_pixels, f"the {split} data")
        scores = score(self._predictor, samples.relabelled(self.classes, split))
        return {
            "data": source,
            "split": split,
            "synthetic": self.record.synthetic or source == SYNTHETIC,
            "samples": len(samples),
            "accuracy": scores.accuracy,
            "loss": scores.loss,
            "per_class": scores.per_class(),
            "confusion": scores.confusion().tolist(),
        }

    def _unseen_samples(self, source: str) -> tuple[str, Samples]:
        record, splits = self.record, open_source(source, self.record.layout, self._notify)
        for split, name in (("test", "test"), ("val", "validation")):
            if split in splits:
                return name, splits[split]()
        if "train" not in splits:
            raise ArchspecError(f"{source} has no labelled samples")
        samples = splits["train"]()
        if list(samples.classes) == self.classes:
            data = divide(
                {"train": lambda: samples},
                subset=record.recipe["subset"],
                held_out=record.recipe["validation"],
                seed=record.seed,
            )
            if data.digest() == record.data_digest:  # it is the training data, wherever it lies now
                return ("validation", data.validation) if data.validation else ("training", samples)
        if source == record.data:
            raise ArchspecError(
                f"{source} has changed since training, "
                "so the held-out samples cannot be told from the others",
                "give --data that the run has not seen",
            )
        return "given", samples

    def predict(
        self, paths: Iterable[str | os.PathLike[str]], top: int = 1
    ) -> list[dict[str, Any]]:
        """For each picture, and each sample of an `.npz`: `file`, `label` and `probability`.

        A sample also has its row as `sample`. A picture that cannot be read has an `error`, and
        None for its label and probability.
        """
        if not isinstance(top, Integral) or top < 1:
            raise ArchspecError(f"top must be a whole number of at least 1, not {top!r}")
        if np.prod(self.record.output[:-1]) > 1:
            raise ArchspecError(
                f"predict gives samples one label each, and {self.path} labels every position",
                f"load {MODEL} in Keras, or export it",
            )
        given = list(map(str, [paths] if isinstance(paths, str | os.PathLike) else paths))
        labeller = Labeller(self.record, lambda inputs: self._predictor(inputs), top)
        return labeller.label(given, self._notify)

    def export(self, format: str, path: str | os.PathLike[str], *, force: bool = False) -> float:
        """Write `onnx`, `litert` or `savedmodel`. Returns the largest difference in its outputs."""
        from archspec.training.export import Description, export

        record = self.record
        description = Description(
            record.name,
            record.classes,
            record.takes_pixels,
            record.recipe["resize"],
            record.synthetic,
        )
        own_files = RunFolder(self.path).files()
        return export(lambda: self.model, description, format, Path(path), own_files, force=force)
