"""Runs the epochs: steps, validation, the best weights so far, and a checkpoint after each."""

from __future__ import annotations

import math
import time
from typing import Any

import keras
import numpy as np

from archspec.diagnostics import ArchspecError
from archspec.keras_bridge.builder import save_model
from archspec.training.calibration import calibrate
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
        plain: keras.Model,
        record: Record,
        folder: RunFolder,
        progress: Progress,
    ) -> None:
        self.stepper, self.plain, self.record = stepper, plain, record
        self.folder, self.progress, self.plan = folder, progress, stepper.fast.plan
        self.history: History = []
        self.best: Weights = {}

    def restore(self, checkpoint: Checkpoint) -> None:
        self.stepper.restore(checkpoint.state)
        self.history, self.best = checkpoint.history, checkpoint.best
        if self.history:  # the run may have ended between the checkpoint and these files
            write_weights(self.plain, self.best)
            save_model(self.plain, self.folder.path / MODEL)
            self.folder.write_history(self.history)

    def save_checkpoint(self) -> None:
        self.folder.write_checkpoint(Checkpoint(self.history, self.stepper.state(), self.best))

    def run(self) -> None:
        """Train to the end, and leave the best weights in the plain model."""
        recipe, steps = self.plan.recipe, len(self.plan.batches)
        with self.progress.training(recipe["epochs"], steps, len(self.history)):
            while len(self.history) < recipe["epochs"] and not self._has_stalled():
                row = self._train_epoch(len(self.history))
                self._finish_epoch(row)
                self.progress.epoch_done(row)
        write_weights(self.plain, self.best)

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
        steps, accuracies = len(self.plan.batches), self._accuracies()
        start_epoch(self.record.seed, epoch)
        start, seen, loss_sum, right = time.perf_counter(), 0, 0.0, 0.0
        for step, (inputs, targets) in enumerate(self.plan.batches.epoch(epoch)):
            rate = learning_rate(self.plan.recipe, epoch * steps + step, steps, accuracies)
            loss, accuracy = self.stepper.step(inputs, targets, rate)
            if not math.isfinite(loss):
                raise self._diverged(
                    f"the loss became NaN or infinite at step {step + 1} of epoch {epoch + 1}"
                )
            seen, loss_sum, right = (
                seen + len(inputs),
                loss_sum + loss * len(inputs),
                right + accuracy * len(inputs),
            )
            self.progress.step_done(epoch, loss_sum / seen, right / seen)
        seconds = round(time.perf_counter() - start, 3)
        return {
            "epoch": epoch + 1,
            "loss": loss_sum / seen,
            "accuracy": right / seen,
            "learning_rate": rate,
            "seconds": seconds,
        }

    def _finish_epoch(self, row: dict[str, Any]) -> None:
        write_weights(self.plain, self.stepper.weights())
        calibrate(self.plain, self.plan)
        weights = read_weights(self.plain)
        if validation := self.plan.data.validation:
            scores = score(self.plain, validation, self.plan.recipe["batch_size"])
            row |= {"val_loss": scores.loss, "val_accuracy": scores.accuracy}
        values = [
            row.get("val_loss", 0),
            *(value for layer in weights.values() for value in layer.values()),
        ]
        if not all(np.isfinite(value).all() for value in values):
            raise self._diverged(
                f"the model's values became NaN or infinite in epoch {row['epoch']}"
            )
        if self.record.synthetic:
            row["data"] = "synthetic"
        self.history.append(row)
        is_best = best_epoch(self.history, bool(self.plan.recipe["validation"])) is row
        if is_best:
            self.best = weights
        self.save_checkpoint()
        if is_best:
            save_model(self.plain, self.folder.path / MODEL)
        self.folder.write_history(self.history)

    def _diverged(self, message: str) -> ArchspecError:
        hint = (
            f"try --set train.learning_rate={self.plan.recipe['learning_rate'] / 10:g} or --set "
            "train.clip_norm=1"
        )
        if self.plan.preparation.kind == "none":
            hint += ", or --set train.normalize=standardize"
        return ArchspecError(message, hint)
