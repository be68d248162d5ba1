"""One worker of a sweep: it takes trials from the study until there are enough."""

from __future__ import annotations

import gc
import hashlib
import json
import os
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from archspec import runtime
from archspec.diagnostics import ArchspecError
from archspec.experiments import storage
from archspec.experiments.space import Range, Space, Values, judge, size_of, tidy, value_at, variant
from archspec.graph.kinds import show
from archspec.language.compiler import Compiled
from archspec.training.options import Options
from archspec.training.progress import Progress
from archspec.training.run import Run
from archspec.training.run_folder import InUse
from archspec.training.trainer import train

_MOST_IN_VAIN = 300  # trials in a row that were refused, or had been tried


@dataclass(frozen=True, repr=False)
class Search:
    base: Compiled
    space: Space
    budgets: Mapping[str, float]
    sampler: str
    grid: list[Values]  # those that fit, if that is the sampler
    trials: int
    prunes: bool
    options: Options
    url: str
    name: str  # of the study; it holds a digest of all that decides a trial's result
    patience: int

    def study(self, **options: Any) -> optuna.Study:
        return storage.open_study(self.url, self.name, self.patience, **options)

    def run_options(self, values: Values) -> Options:
        """A trial that is tried again finds its checkpoint there."""
        digest = hashlib.sha256(json.dumps([self.name, values]).encode()).hexdigest()[:10]
        out = Path(self.options.out, "trials", digest)
        return replace(self.options, out=out, resume=True, tests=False, quiet=True)


def counted_trials(study: optuna.Study) -> list[FrozenTrial]:
    """Those that trained or are training. One whose worker died has a successor."""
    trials = study.get_trials(False, (TrialState.COMPLETE, TrialState.PRUNED, TrialState.RUNNING))
    return [trial for trial in trials if trial.user_attrs.get("trains")]


def work(search: Search, gpu: str | None = None) -> None:
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    runtime.own_the_process()
    with storage.guarding(search.url):
        # The same seed would have workers, and a sweep that continues, repeat each other.
        seed = (search.options.seed or 0) + len(search.study().get_trials(False))
        samplers = {"tpe": optuna.samplers.TPESampler, "random": optuna.samplers.RandomSampler}
        study = search.study(
            sampler=optuna.samplers.GridSampler({"point": range(len(search.grid))}, seed=0)
            if search.sampler == "grid"
            else samplers[search.sampler](seed=seed % 2**32),
            pruner=optuna.pruners.MedianPruner(3, 1)
            if search.prunes
            else optuna.pruners.NopPruner(),
        )
        in_vain = 0
        while True:
            optuna.storages.fail_stale_trials(study)
            has_retries = study.get_trials(False, (TrialState.WAITING,))
            count = len(counted_trials(study))
            if has_retries or (count < search.trials and in_vain < _MOST_IN_VAIN):
                study.optimize(lambda trial: _objective(search, trial), n_trials=1)
                in_vain = in_vain + 1 if len(counted_trials(study)) <= count else 0
            elif study.get_trials(False, (TrialState.RUNNING,)):
                time.sleep(1)  # its worker may yet die
            else:
                return


def _objective(search: Search, trial: optuna.Trial) -> float:
    values = _suggested(search, trial)
    trial.set_user_attr("trains", False)  # a retry inherits its forerunner's
    candidate = judge(search.base, search.budgets, values)
    if candidate.refusal:
        raise optuna.TrialPruned
    for other in counted_trials(trial.study):
        if other.user_attrs["values"] == values:
            if other.state is TrialState.COMPLETE and other.value is not None:
                return other.value
            raise optuna.TrialPruned
    for key, value in (candidate._asdict() | {"trains": True}).items():
        trial.set_user_attr(key, value)

    def report(row: Mapping[str, Any]) -> None:
        trial.report(row["val_accuracy"], row["epoch"] - 1)
        if row["epoch"] < (options.epochs or network.recipe["epochs"]) and trial.should_prune():
            raise optuna.TrialPruned(
                f"pruned at {row['val_accuracy']:.1%}, in epoch {row['epoch']}"
            )

    notify, label = Progress().notify, f"trial {trial.number} {show(values)}"
    network, options = variant(search.base, values), search.run_options(values)
    notify(f"{label}: training")
    try:
        train(network, replace(options, on_epoch=report))
    except optuna.TrialPruned as pruning:
        notify(f"{label}: {pruning}")
        raise
    except InUse:  # another worker took the same values at the same moment
        trial.set_user_attr("trains", False)
        raise optuna.TrialPruned from None
    except ArchspecError as error:
        notify(f"{label}: {error.message}")
        trial.set_user_attr("error", error.message)
        raise optuna.TrialPruned from None
    finally:
        if keras := sys.modules.get("keras"):
            keras.backend.clear_session()
            gc.collect()
    accuracy = float(Run(options.out).metrics["val_accuracy"])
    notify(f"{label}: {accuracy:.2%}")
    return accuracy


def _suggested(search: Search, trial: optuna.Trial) -> Values:
    if search.sampler == "grid":
        return search.grid[trial.suggest_int("point", 0, len(search.grid) - 1)]

    def suggest(path: str, dimension: list[Any] | Range) -> Any:
        if isinstance(dimension, list):
            return json.loads(trial.suggest_categorical(path, list(map(json.dumps, dimension))))
        low, high, step, log = dimension
        if step:
            return value_at(dimension, trial.suggest_int(path, 0, int(size_of(dimension)) - 1))
        if dimension.is_whole:
            return trial.suggest_int(path, int(low), int(high), log=log)
        return tidy(trial.suggest_float(path, low, high, log=log))

    return {path: suggest(path, dimension) for path, dimension in search.space.items()}
