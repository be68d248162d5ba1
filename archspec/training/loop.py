"""Runs the epochs: steps, validation, the best weights so far, and a checkpoint after each."""

from __future__ import annotations

import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import keras
import numpy as np

from archspec.diagnostics import ArchspecError
from archspec.keras_bridge.builder import save_model
from archspec.runtime.allocator import release_freed_memory
from archspec.training.calibration import Calibration
from archspec.training.feed import Feed
from archspec.training.inference import Predictor
from archspec.training.kernels import start_epoch
from archspec.training.models import Weights, read_weights, write_weights
from archspec.training.progress import Progress
from archspec.training.run_folder import MODEL, Checkpoint, History, Record, RunFolder
from archspec.training.schedules import learning_rate
from archspec.training.scores import score
from archspec.training.stepper import Stepper


def best_epoch(history: History, selects: bool) -> dict[str, Any]:
    """By validation accuracy, then loss, if the recipe selects; else the last."""
    if not selects or "val_accuracy" not in history[-1]:
        return history[-1]
    return max(history, key=lambda row: (row["val_accuracy"], -row["val_loss"]))


class Loop:
    def __init__(
        self,
        stepper: Stepper,
        feed: Feed,
        plain: keras.Model,
        record: Record,
        folder: RunFolder | None,  # None in all but the first of several processes
        progress: Progress,
    ) -> None:
        self.stepper, self.plain, self.record = stepper, plain, record
        self.folder, self.progress, self.plan = folder, progress, stepper.fast.plan
        self.feed, self._calibration = feed, Calibration(stepper, feed)
        self.predictor = Predictor(plain, self.plan.recipe["batch_size"])
        self._saving: Future[None] | None = None
        self.history: History = []
        self.best: Weights = {}

    def restore(self, checkpoint: Checkpoint) -> None:
        self.stepper.restore(checkpoint.state)
        self.history, self.best = checkpoint.history, checkpoint.best
        # The run may have ended between the checkpoint and these files.
        if self.history and self.folder:
            self._use(self.best)
            save_model(self.plain, self.folder.path / MODEL)
            self.folder.write_history(self.history)

    def run(self) -> None:
        """Train to the end, and leave the best weights in the plain model."""
        recipe, steps = self.plan.recipe, len(self.plan.batches)
        with (
            self.progress.training(recipe["epochs"], steps, len(self.history)),
            ThreadPoolExecutor(1) as self._saver,
        ):
            while len(self.history) < recipe["epochs"] and not self._has_stalled():
                row = self._train_epoch(len(self.history))
                release_freed_memory()
                self._finish_epoch(row)
                self.progress.epoch_done(row)
        self._use(self.best)

    def _use(self, weights: Weights) -> None:
        """Put these into the plain model and the predictor."""
        self._wait_for_saving()
        write_weights(self.plain, weights)
        self.predictor.refresh()

    def _wait_for_saving(self) -> None:
        if self._saving:
            self._saving.result()

    def _accuracies(self) -> list[float]:
        return [row["val_accuracy"] for row in self.history if "val_accuracy" in row]

    def _has_stalled(self) -> bool:
        patience, accuracies = self.plan.recipe["early_stopping"], self._accuracies()
        if patience and accuracies and len(accuracies) - 1 - np.argmax(accuracies) >= patience:
            self.progress.notify(
                f"stopping early: validation accuracy has not risen for {patience} epochs"
            )
            return True
        return False

    def _train_epoch(self, epoch: int) -> dict[str, Any]:
        batches, accuracies = self.plan.batches, self._accuracies()
        start_epoch(self.record.seed, epoch)
        sizes = (len(batches.samples) - np.arange(len(batches)) * batches.size).clip(
            max=batches.size
        )
        start, done, totals = time.perf_counter(), 0, np.zeros(2)
        for figures in self.stepper.run(self.feed.epoch(epoch, accuracies)):
            if not (finite := np.isfinite(figures[:, 0])).all():
                raise self._diverged(
                    f"the loss became NaN or infinite at step {done + finite.argmin() + 1} "
                    f"of epoch {epoch + 1}"
                )
            totals += sizes[done : done + len(figures)] @ figures
            done += len(figures)
            loss, accuracy = map(float, totals / min(done * batches.size, len(batches.samples)))
            self.progress.steps_done(len(figures), epoch, loss, accuracy)
        last_step = (epoch + 1) * len(batches) - 1
        return {
            "epoch": epoch + 1,
            "loss": loss,
            "accuracy": accuracy,
            "learning_rate": learning_rate(self.plan.recipe, last_step, len(batches), accuracies),
            "seconds": round(time.perf_counter() - start, 3),
        }

    def _finish_epoch(self, row: dict[str, Any]) -> None:
        weights = self.stepper.weights(self._calibration.statistics())
        is_finite = all(np.isfinite(w).all() for layer in weights.values() for w in layer.values())
        self._use(weights)
        weights = read_weights(self.plain)  # where these are views, the best take no more memory
        if validation := self.plan.data.validation:
            scores = score(self.predictor, validation)
            row |= {"val_loss": scores.loss, "val_accuracy": scores.accuracy}
        if not (is_finite and np.isfinite(row.get("val_loss", 0))):
            raise self._diverged(
                f"the model's values became NaN or infinite in epoch {row['epoch']}"
            )
        if self.record.synthetic:
            row["data"] = "synthetic"
        self.history.append(row)
        is_best = best_epoch(self.history, bool(self.plan.recipe["validation"])) is row
        if is_best:
            self.best = weights
        if not self.folder:
            return
        self.folder.write_checkpoint(Checkpoint(self.history, self.stepper.state(), self.best))
        if is_best:  # the checkpoint has these weights too, so the next epoch need not wait
            self._saving = self._saver.submit(save_model, self.plain, self.folder.path / MODEL)
        self.folder.write_history(self.history)

    def _diverged(self, message: str) -> ArchspecError:
        hint = (
            f"try --set train.learning_rate={self.plan.recipe['learning_rate'] / 10:g} or --set "
            "train.clip_norm=1"
        )
        if self.plan.preparation.kind == "none":
            hint += ", or --set train.normalize=standardize"
        return ArchspecError(message, hint)
