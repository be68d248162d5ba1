"""The learning rate at each step."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from archspec.recipe import Recipe


def learning_rate(
    recipe: Recipe, step: int, steps_per_epoch: int, accuracies: Sequence[float] = ()
) -> float:
    """The rate for `step`, counted from 0, given the finished epochs' validation `accuracies`."""
    total = recipe["epochs"] * steps_per_epoch
    warmup = recipe["warmup"] * total
    rising = min(1, (step + 1) / warmup) if warmup else 1
    schedule = recipe["schedule"]
    counted_step = step - step % steps_per_epoch if schedule.get("per") == "epoch" else step
    progress = max(0, counted_step - warmup) / (total - warmup)
    return float(
        recipe["learning_rate"]
        * rising
        * _factor(schedule, progress, step, step / steps_per_epoch, accuracies)
    )


def _factor(
    schedule: Mapping[str, Any],
    progress: float,
    step: int,
    epoch: float,
    accuracies: Sequence[float],
) -> Any:
    match schedule:
        case {"name": "polynomial", "end": end, "power": power}:
            return end + (1 - end) * (1 - progress) ** power
        case {"name": "cosine", "end": end}:
            return _half_cosine(1, end, progress)
        case {"name": "one_cycle", "start": start, "peak": peak} if progress < peak:
            return _half_cosine(start, 1, progress / peak)
        case {"name": "one_cycle", "end": end, "peak": peak}:
            return _half_cosine(1, end, (progress - peak) / (1 - peak))
        case {"name": "inverse_time", "decay": decay}:
            return 1 / (1 + decay * step)
        case {"name": "step", "factor": factor, "every": int(every)}:
            return factor ** (epoch // every)
        case {"name": "step", "factor": factor, "at": at}:
            return factor ** sum(
                epoch >= drop for drop in (at if isinstance(at, Sequence) else [at])
            )
        case {"name": "exponential", "factor": factor, "every": every}:
            return factor ** (epoch / every)
        case {"name": "plateau", "factor": factor, "patience": patience, "times": times}:
            return factor ** min(_plateaus(accuracies, patience), times or math.inf)
    return 1


def _half_cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


def _plateaus(accuracies: Sequence[float], patience: int) -> int:
    best, waited, plateaus = -1.0, 0, 0
    for accuracy in accuracies:
        best, waited = (accuracy, 0) if accuracy > best else (best, waited + 1)
        if waited == patience:
            waited, plateaus = 0, plateaus + 1
    return plateaus
