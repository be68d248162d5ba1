"""A sweep from its start to its winner."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock
from optuna.trial import FrozenTrial

from archspec import files
from archspec.data.samples import Notify
from archspec.diagnostics import ArchspecError
from archspec.experiments import charts, storage
from archspec.experiments.isolation import isolated, train_alone
from archspec.experiments.search import Search, counted_trials, work
from archspec.experiments.space import Values, variant
from archspec.graph.kinds import show
from archspec.hardware import gpu_numbers
from archspec.language.changes import parse_assignment
from archspec.language.compiler import Compiled
from archspec.language.document import plain
from archspec.language.resolved import flow_text, resolved_files
from archspec.training.options import Options
from archspec.training.run import Run
from archspec.training.run_folder import SPEC
from archspec.training.trainer import is_finished, read_data
from archspec.views.program.steps import unused
from archspec.views.tables import csv_table

WINNER, RESULTS = "winner.yaml", "sweep.json"


def validating(base: Compiled) -> Compiled:
    """Trials are ranked on validation data, so a recipe that holds none out now does."""
    return base if base.recipe["validation"] else base.over(["train.validation=0.1"])


def study_name(base: Compiled, options: Options, notify: Notify, *settings: object) -> str:
    """The same on every machine that has the same spec, data and settings."""
    if not options.data:
        raise ArchspecError("a sweep needs --data", "--dry-run needs none")
    data = read_data(base, options, notify)
    if not data.validation:
        raise ArchspecError("there are too few samples to hold any out for ranking")
    facts = (
        resolved_files(base.spec, SPEC),
        data.digest(),
        options.seed,
        options.precision,
        settings,
    )
    return f"{base.name[:100]}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:12]}"


def sweep(search: Search, workers: int, *, with_baseline: bool, notify: Notify) -> dict[str, Any]:
    """Returns what `RESULTS` holds."""
    files.require_no_input(search.options.out / WINNER, search.base.texts)
    search.options.out.mkdir(parents=True, exist_ok=True)
    with storage.guarding(search.url):
        study = search.study()
    notify(f"study {search.name}: {search.trials} trials, {len(counted_trials(study))} begun")
    gpus = gpu_numbers() if workers > 1 else []
    with ThreadPoolExecutor(workers) as pool:
        jobs = [
            pool.submit(isolated, work, search, gpus[number % len(gpus)] if gpus else None)
            for number in range(workers)
        ]
    failures = [error for job in jobs if (error := job.exception())]
    if len(failures) == workers:
        message = storage.without_password(getattr(failures[0], "message", ""), search.url)
        raise ArchspecError(f"the sweep stopped: {message}", "the same command continues it")
    with storage.guarding(search.url), FileLock(search.options.out / ".lock"):
        return _conclude(search, list(map(_row, counted_trials(study))), with_baseline, notify)


def _row(trial: FrozenTrial) -> dict[str, Any]:
    said = trial.user_attrs
    return {
        "trial": trial.number,
        "state": "failed" if "error" in said else trial.state.name.lower(),
        "accuracy": trial.value,
        **{key: said.get(key) for key in ("params", "macs", "values", "error")},
    }


def _conclude(
    search: Search, rows: list[dict[str, Any]], with_baseline: bool, notify: Notify
) -> dict[str, Any]:
    rows.sort(key=lambda row: (row["state"] != "complete", -(row["accuracy"] or 0), row["params"]))
    if not rows or rows[0]["state"] != "complete":
        raise ArchspecError("no trial finished", rows[0]["error"] if rows else None)
    results: dict[str, Any] = {
        "study": search.name,
        "winner": rows[0] | _tested(search, rows[0]["values"], notify),
    }
    if with_baseline:
        cost = search.base.graph.cost
        baseline = {"state": "baseline", "params": cost.params, "macs": cost.macs}
        results["baseline"] = baseline | _tested(search, {}, notify)
    out = search.options.out
    shown = [row for row in [*rows, results.get("baseline")] if row and row["accuracy"] is not None]
    for cost_name in charts.COSTS:
        files.write(out / f"front-{cost_name}.svg", charts.front(shown, cost_name))
    columns = ("trial", "state", "accuracy", "params", "macs")
    table = [[*map(row.get, columns), *map(_cell, row["values"].values())] for row in rows]
    files.write(out / "sweep.csv", csv_table([*columns, *rows[0]["values"]], table))
    _write_winner(out / WINNER, _winner_spec(variant(search.base, rows[0]["values"]), out), notify)
    results["trials"] = rows
    files.write(out / RESULTS, json.dumps(results, indent=2) + "\n")
    return results


def _write_winner(path: Path, text: str, notify: Notify) -> None:
    """An earlier one is kept, as it may be another sweep's, or have been edited."""
    if path.exists() and path.read_bytes() != text.encode():
        name = unused("earlier_winner", [other.stem for other in path.parent.iterdir()])
        notify(f"keeping the earlier {path.name} as {path.rename(path.with_stem(name)).name}")
    files.write(path, text)


def _cell(value: Any) -> Any:
    return show(value) if isinstance(value, list | dict) else value


def _tested(search: Search, values: Values, notify: Notify) -> dict[str, Any]:
    """Its run goes on from its checkpoint. One that lies on another machine is trained here."""
    network, options = variant(search.base, values), replace(search.run_options(values), tests=True)
    if not is_finished(network, options):
        notify(f"testing {'the winner' if values else 'the spec as it is'}")
        isolated(train_alone, network, options)
    metrics = Run(options.out).metrics
    tested = {"run": str(options.out), "test_accuracy": metrics.get("test_accuracy")}
    return tested if values else tested | {"accuracy": metrics["val_accuracy"]}


def _winner_spec(network: Compiled, folder: Path) -> str:
    parent = files.relative(network.reference, folder)
    changes: dict[str, Any] = {}
    for path, entry in map(parse_assignment, network.assignments):
        changes.pop(path, None)  # the order matters
        changes[path] = plain(entry.value)
    return "".join(_lines({"extends": parent})) + "set:\n" + "".join(_lines(changes, "  "))


def _lines(values: Mapping[str, Any], indent: str = "") -> list[str]:
    return [f"{indent}{flow_text(key)}: {flow_text(value)}\n" for key, value in values.items()]
