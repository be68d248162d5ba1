"""Gives new pictures and arrays their likeliest classes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from archspec.data.npz import unlabelled
from archspec.data.pictures import decode, pictures_under, report_unreadable
from archspec.data.samples import Array, Notify
from archspec.diagnostics import ArchspecError
from archspec.training.plan import require_same_units
from archspec.training.run_folder import Record

Result = dict[str, Any]


@dataclass(frozen=True)
class Labeller:
    record: Record
    probabilities: Callable[[Array], Array]
    top: int

    def label(self, paths: list[str], notify: Notify) -> list[Result]:
        files = [file for path in paths for file in self._files(path)]
        unreadable: dict[str, str] = {}
        results: list[Result] = []
        for are_arrays, group in groupby(files, _is_npz):
            alike = list(group)
            results += self._arrays(alike) if are_arrays else self._pictures(alike, unreadable)
        report_unreadable(unreadable, notify)
        return [r | {"synthetic": True} for r in results] if self.record.synthetic else results

    def _files(self, path: str) -> list[str]:
        if not os.path.exists(path):
            raise ArchspecError(f"there is no file or folder '{path}'")
        if not self.record.takes_pixels and not _is_npz(path):
            raise ArchspecError(
                f"{path} is no .npz file, and this run was not trained on raw pixels",
                "save the samples as it got them, with numpy.savez(file, x=samples)",
            )
        inside = list(pictures_under(path)) if os.path.isdir(path) else [path]
        if not inside:
            raise ArchspecError(f"{path} has no pictures")
        return inside

    def _pictures(self, files: list[str], unreadable: dict[str, str]) -> Iterator[Result]:
        shape, _, resize = self.record.layout
        chunks = filter(len, decode(files, shape, resize, unreadable))
        guesses = iter([guess for chunk in chunks for guess in self._guesses(chunk)])
        for file in files:
            if file in unreadable:
                yield {"file": file, "label": None, "probability": None, "error": unreadable[file]}
            else:
                yield {"file": file, **next(guesses)}

    def _arrays(self, files: list[str]) -> Iterator[Result]:
        for file in files:
            guesses: list[Result] = []
            for chunk in unlabelled(Path(file), self.record.layout.input):
                require_same_units(chunk.dtype == np.uint8, self.record.takes_pixels, file)
                guesses += self._guesses(chunk)
            yield from ({"file": file, "sample": row, **guess} for row, guess in enumerate(guesses))

    def _guesses(self, inputs: Array) -> Iterator[Result]:
        for chances in self.probabilities(inputs).reshape(len(inputs), -1):
            ranking = [
                {"label": self.record.classes[i], "probability": float(chances[i])}
                for i in np.argsort(-chances, kind="stable")[: self.top]
            ]
            yield ranking[0] | ({"top": ranking} if self.top > 1 else {})


def _is_npz(path: str) -> bool:
    return path.lower().endswith(".npz") and not os.path.isdir(path)
