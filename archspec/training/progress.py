"""What the user sees while training: notes, a bar with the time left, and a line for each epoch."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path
from typing import Any

import rich.progress
from rich.console import Console

from archspec.diagnostics import printable

_SECONDS_BETWEEN_LINES = 30


class Progress:
    """Writes to standard error. Where that is no terminal, a line now and then replaces the bar."""

    def __init__(
        self,
        *,
        synthetic: bool = False,
        quiet: bool = False,
        tensorboard: Path | None = None,
        on_epoch: Callable[[dict[str, Any]], None] | None = None,
    ) -> None:
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True
        )
        self._prefix = "[synthetic] " if synthetic else ""
        self._tensorboard, self._on_epoch = tensorboard, on_epoch
        self._bar = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(None),
            rich.progress.TaskProgressColumn(),
            rich.progress.TimeRemainingColumn(),
            "left",
            console=self._console,
            transient=True,
            refresh_per_second=2,
            disable=not self._console.is_terminal,
        )

    def notify(self, message: str) -> None:
        self._console.print(printable(message))

    @contextmanager
    def training(self, epochs: int, steps: int, epochs_done: int) -> Iterator[None]:
        self._epochs, self._steps_left = epochs, (epochs - epochs_done) * steps
        self._steps_at_start: int | None = None
        self._start = self._last_line = time.monotonic()
        self._task = self._bar.add_task(
            "compiling", total=epochs * steps, completed=epochs_done * steps
        )
        with nullcontext() if self._bar.disable else self._bar:  # some versions print a blank line
            yield

    def steps_done(self, count: int, epoch: int, loss: float, accuracy: float) -> None:
        self._steps_left -= count
        text = (
            f"{self._prefix}epoch {epoch + 1}/{self._epochs}  loss {loss:.3f}  accuracy "
            f"{accuracy:.1%}"
        )
        self._bar.update(self._task, advance=count, description=text)
        if self._steps_at_start is None:  # the first call compiles, and would spoil the estimate
            self._start, self._steps_at_start = time.monotonic(), self._steps_left
        if self._bar.disable and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._line(f"{text}  so far")

    def epoch_done(self, row: dict[str, Any]) -> None:
        text = (
            f"{self._prefix}epoch {row['epoch']}/{self._epochs}  loss {row['loss']:.3f}  accuracy "
            f"{row['accuracy']:.1%}"
        )
        self._line(
            text + (f"  validation {row['val_accuracy']:.1%}" if "val_accuracy" in row else "")
        )
        if self._tensorboard:
            from tensorboardX import SummaryWriter

            with SummaryWriter(
                str(self._tensorboard), filename_suffix=f".{row['epoch']}"
            ) as writer:
                for key, value in row.items():
                    if isinstance(value, float):
                        writer.add_scalar(
                            f"synthetic/{key}" if self._prefix else key, value, row["epoch"]
                        )
        if self._on_epoch:
            self._on_epoch(row)

    def _line(self, text: str) -> None:
        self._last_line = time.monotonic()
        timed_steps = max(1, (self._steps_at_start or 0) - self._steps_left)
        left = (self._last_line - self._start) / timed_steps * self._steps_left
        self.notify(f"{text}  {timedelta(seconds=round(left))} left")
