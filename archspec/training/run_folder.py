"""A run folder: its files, its lock and its checkpoint."""

from __future__ import annotations

import csv
import io
import json
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from archspec import files
from archspec.data.samples import Array, Layout
from archspec.diagnostics import ArchspecError
from archspec.language.resolved import REPLACED_BLOCKS

FORMAT = 1
MODEL, RECORD, SPEC, CHECKPOINT = "model.keras", "run.json", "spec.yaml", "checkpoint.npz"
HISTORY, METRICS, REPORT, TENSORBOARD = "history.csv", "metrics.json", "report.html", "tensorboard"
# Each split with its key in the metrics, the most telling first.
ACCURACIES = (
    ("test", "test_accuracy"),
    ("validation", "val_accuracy"),
    ("training", "train_accuracy"),
)
_RESULTS = (CHECKPOINT, METRICS, MODEL, HISTORY, REPORT, RECORD)  # in the order of their removal
_LOCK = ".lock"

# One row for each finished epoch.
History = list[dict[str, Any]]


@dataclass(frozen=True)
class Record:
    """What `run.json` holds."""

    name: str
    input: list[int]
    output: list[int]
    classes: list[str]
    recipe: dict[str, Any]
    normalize: str
    takes_pixels: bool
    seed: int
    data: str
    data_digest: str
    synthetic: bool
    weights: str | None
    device: str
    precision: str
    kernels: list[str]
    versions: dict[str, str]
    format: int = FORMAT

    @property
    def layout(self) -> Layout:
        return Layout(tuple(self.input), tuple(self.output), self.recipe["resize"])


class InUse(ArchspecError):
    """Another training holds the folder's lock."""


class Checkpoint(NamedTuple):
    history: History
    state: Mapping[str, Array]
    best: dict[str, dict[str, Array]]  # the weights of model.keras


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def exists(self) -> bool:
        return (self.path / RECORD).is_file()

    def record(self) -> Record:
        if not self.exists:
            raise ArchspecError(
                f"{self.path} is not a run: it has no {RECORD}",
                "give the folder that 'archspec train' wrote",
            )
        with _reading(self.path / RECORD):
            stored = read_json(self.path / RECORD)
            if stored["format"] > FORMAT:
                raise ArchspecError(
                    f"{self.path} has run format {stored['format']}, "
                    f"and this archspec reads up to {FORMAT}",
                    "upgrade archspec",
                )
            return Record(**{field.name: stored[field.name] for field in fields(Record)})

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops the lock when the process ends, however that happens."""
        is_new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / _LOCK).acquire(blocking=False)
        except Timeout:
            raise InUse(f"another training is using {self.path}", "choose another --out") from None
        try:
            with lock:
                for left_over in self.path.glob(f"{files.PARTIAL_PREFIX}*"):
                    if left_over.is_file():  # an export's is a folder, and may be in use
                        left_over.unlink()
                yield
        finally:
            if is_new and not self.contents():
                shutil.rmtree(self.path)

    def contents(self) -> list[Path]:
        return [path for path in self.path.iterdir() if not path.name.startswith(".")]

    def files(self) -> list[Path]:
        """Those that training writes."""
        named = [self.path / name for name in (SPEC, *_RESULTS)]
        return [*named, *self.path.glob(REPLACED_BLOCKS.format("*"))]

    def clear(self) -> None:
        """Remove an earlier run's files, and no others."""
        for name in _RESULTS:
            (self.path / name).unlink(missing_ok=True)
        for events in self.path.glob(f"{TENSORBOARD}/events.out.tfevents.*"):
            events.unlink()

    def write_record(self, record: Record) -> None:
        self.write_json(RECORD, asdict(record))

    def write_json(self, name: str, content: object) -> None:
        files.write(self.path / name, json.dumps(content, indent=2) + "\n")

    def history(self) -> History:
        path = self.path / HISTORY
        with _reading(path):
            lines = path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []
            rows = csv.DictReader(lines)
            return [{k: json.loads(v) for k, v in row.items() if k != "data"} for row in rows]

    def write_history(self, history: History) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, list(history[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(history)
        files.write(self.path / HISTORY, text.getvalue())

    def write_checkpoint(self, checkpoint: Checkpoint) -> None:
        """One file, so that its parts always belong to the same epoch."""
        arrays: dict[str, Any] = {
            "history": np.array(json.dumps(checkpoint.history)),
            **checkpoint.state,
        }
        arrays |= {
            f"best/{layer}/{name}": value
            for layer, named in checkpoint.best.items()
            for name, value in named.items()
        }
        with files.replacing(self.path / CHECKPOINT) as scratch:
            np.savez(scratch, **arrays)

    def checkpoint(self) -> Checkpoint | None:
        path = self.path / CHECKPOINT
        if not path.exists():
            if (self.path / MODEL).exists():
                raise ArchspecError(
                    f"{self.path} has no {CHECKPOINT} to resume from",
                    f"start a new run with --weights {self.path}",
                )
            return None
        try:
            with np.load(path) as archive:
                arrays = dict(archive)
            history = json.loads(str(arrays.pop("history")))
        except (zipfile.BadZipFile, ValueError, KeyError, EOFError) as error:
            raise ArchspecError(
                f"{path} is damaged: {error}", f"start a new run with --weights {self.path}"
            ) from None
        best: dict[str, dict[str, Array]] = {}
        for key in [key for key in arrays if key.startswith("best/")]:
            _, layer, name = key.split("/")
            best.setdefault(layer, {})[name] = arrays.pop(key)
        return Checkpoint(history, arrays, best)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError) as error:
        raise ArchspecError(f"{path} is damaged: {error!r}") from None


def read_json(path: Path) -> dict[str, Any]:
    with _reading(path):
        return dict(json.loads(path.read_bytes()))


def model_file(source: Path) -> Path:
    """`source` is a run or a `.keras` file."""
    return source / MODEL if source.is_dir() else source


def record_of(model: Path) -> Record | None:
    """That of the run whose model this file is, if there is one."""
    folder = RunFolder(model.parent)
    return folder.record() if model.name == MODEL and folder.exists else None
