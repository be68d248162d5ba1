"""Trains several specs on one split with the same seeds, and gathers what they scored."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from archspec import files
from archspec.data.samples import Notify
from archspec.data.sources import locate
from archspec.diagnostics import ArchspecError
from archspec.experiments.isolation import isolated, train_alone
from archspec.experiments.latency import latencies
from archspec.graph.kinds import show
from archspec.language.compiler import Compiled, compile_spec
from archspec.training.options import Options
from archspec.training.recipes import with_fast_recipe
from archspec.training.run import Run
from archspec.training.run_folder import ACCURACIES, METRICS, SPEC, RunFolder, read_json
from archspec.training.trainer import is_finished
from archspec.views.diff import diff_lines
from archspec.views.program.steps import unused

RESULTS = "compare.json"


@dataclass
class Entry:
    name: str
    network: Compiled | None = None
    runs: list[Run] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    is_given: bool = False  # as finished runs


def compare(
    references: Sequence[str],
    assignments: Sequence[str],
    options: Options,
    seeds: int,
    notify: Notify,
) -> tuple[list[Entry], dict[str, Any]]:
    """`options.out` gets a folder of runs for each spec. Returns also what `RESULTS` holds."""
    entries = _entries(references, assignments, options)
    to_train = [entry for entry in entries if entry.network and not entry.is_given]
    if to_train and not options.data:
        raise ArchspecError("comparing specs needs --data", "or give only finished runs")
    notes = list(_share_the_split(to_train))
    has_trained = False
    for seed in range(seeds):
        for entry in to_train:
            assert entry.network and options.data
            out = options.out / files.safe_name(entry.name) / f"seed-{seed}"
            one = replace(
                options, out=out, data=locate(options.data), seed=seed, resume=True, recipe=None
            )
            try:
                if not entry.errors and not is_finished(entry.network, one):
                    notify(f"{entry.name}, seed {seed}")
                    isolated(train_alone, entry.network, one)
                    has_trained = True
                entry.runs += [Run(out)] * (not entry.errors)
            except ArchspecError as error:
                entry.errors.append(str(error))
                notify(f"{entry.name} failed: {error.message}")
    return entries, _results(entries, notes, options.out / RESULTS, has_trained)


def _entries(
    references: Sequence[str], assignments: Sequence[str], options: Options
) -> list[Entry]:
    entries: list[Entry] = []
    for reference in dict.fromkeys(references):
        entry = Entry(Path(reference).stem, is_given=RunFolder(Path(reference)).exists)
        try:
            if entry.is_given:
                entry.network = compile_spec(str(Path(reference, SPEC)))
                if not Path(reference, METRICS).exists():
                    raise ArchspecError(f"{reference} has not finished")
                entry.runs = [Run(reference)]
            else:
                entry.network = compile_spec(reference, assignments)
                if options.recipe:
                    entry.network = with_fast_recipe(entry.network, options.epochs, is_fresh=True)
            entry.name = entry.network.name
        except ArchspecError as error:
            entry.network = None
            entry.errors.append(str(error))
        if twin := next((other for other in entries if _is_another_seed(other, entry)), None):
            twin.runs += entry.runs
            continue
        taken = [files.safe_name(other.name).casefold() for other in entries]
        stem = files.safe_name(entry.name).casefold()
        entry.name += unused(stem, taken).removeprefix(stem)
        entries.append(entry)
    return entries


def _is_another_seed(first: Entry, second: Entry) -> bool:
    if not (first.runs and second.runs and first.network and second.network):
        return False
    ours, theirs = first.runs[0].record, second.runs[0].record
    is_alike = all(
        getattr(ours, k) == getattr(theirs, k) for k in ("name", "recipe", "data", "weights")
    )
    is_new_seed = theirs.seed not in [run.record.seed for run in first.runs]
    return (
        is_alike
        and is_new_seed
        and first.network.graph.structure() == second.network.graph.structure()
    )


def _share_the_split(entries: list[Entry]) -> Iterator[str]:
    """All hold out the most that any does, and take the fewest samples."""
    for key, choose in (("validation", max), ("subset", min)):
        values = {entry.network.recipe[key] for entry in entries if entry.network}
        if len(values) > 1:
            value = choose(values - {None})
            yield f"So that the split is the same, all were trained with {key}: {value}."
            for entry in entries:
                assert entry.network
                entry.network = entry.network.under([f"train.{key}={value}"])


def _results(
    entries: list[Entry], notes: list[str], earlier: Path, has_trained: bool
) -> dict[str, Any]:
    done = [entry for entry in entries if entry.runs]
    runs = [run for entry in done for run in entry.runs]
    split, key = next(pair for pair in ACCURACIES if all(pair[1] in run.metrics for run in runs))
    stored = read_json(earlier) if earlier.exists() else {}
    timed = {row["runs"][0]: row["latency_ms"] for row in stored.get("specs", ()) if row["runs"]}
    firsts = [str(entry.runs[0].path) for entry in done]
    if has_trained or not timed.keys() >= set(firsts):  # together, so that they compare
        timed = dict(zip(firsts, isolated(latencies, firsts), strict=True))
    rows = [
        _row(entry, done[0], key, timed) if entry.runs else _failure(entry) for entry in entries
    ]
    notes = [*notes, *_caveats(done, split)]
    winner, verdict = verdict_on([row for row in rows if row["runs"]])
    if winner and (reason := _why_incomparable(runs, split)):
        winner, verdict = None, f"No winner: {reason}."
    return {"split": split, "winner": winner, "verdict": verdict, "notes": notes, "specs": rows}


def _why_incomparable(runs: list[Run], split: str) -> str | None:
    if split == "training":
        return "accuracy on the training samples does not show which is better"
    records = [run.record for run in runs]
    digests = {(record.seed, record.data_digest) for record in records}
    # Data that has only been moved gives each seed the same digest.
    is_moved = len(digests) == len({record.seed for record in records}) < len(records)
    if len({record.data for record in records}) > 1 and not is_moved:
        return "the runs were scored on different data"
    return None


def _failure(entry: Entry) -> dict[str, Any]:
    return {"name": entry.name, "runs": [], "errors": entry.errors}


def _row(entry: Entry, first: Entry, key: str, timed: dict[str, float]) -> dict[str, Any]:
    assert entry.network and first.network
    accuracies, cost = [run.metrics[key] for run in entry.runs], entry.network.graph.cost
    return _failure(entry) | {
        "runs": [str(run.path) for run in entry.runs],
        "seeds": [run.record.seed for run in entry.runs],
        "accuracies": accuracies,
        "mean": statistics.mean(accuracies),
        "spread": statistics.stdev(accuracies) if accuracies[1:] else None,
        "params": cost.params,
        "macs": cost.macs,
        "training_seconds": round(
            statistics.mean(sum(row["seconds"] for row in run.history) for run in entry.runs), 1
        ),
        "latency_ms": timed[str(entry.runs[0].path)],
        "diff": [] if entry is first else list(diff_lines(first.network, entry.network)),
    }


def _caveats(entries: list[Entry], split: str) -> Iterator[str]:
    records = {entry.name: entry.runs[0].record for entry in entries}
    recipes = [record.recipe for record in records.values()]
    for key in recipes[0] if recipes else ():
        if any(recipe.get(key, recipes[0][key]) != recipes[0][key] for recipe in recipes):
            values = "; ".join(
                f"{name} has {show(r.recipe.get(key))}" for name, r in records.items()
            )
            yield f"The recipes differ in {key}: {values}."
    every = [run.record for run in chain.from_iterable(entry.runs for entry in entries)]
    for name, words in (
        ("data", "on different data"),
        ("device", "on different devices"),
        ("weights", "from different weights"),
    ):
        if len({getattr(record, name) for record in every}) > 1:
            yield f"The runs were trained {words}."
    if len({frozenset(run.record.seed for run in entry.runs) for entry in entries}) > 1:
        yield "The seeds differ, and so do the splits."
    if any(record.synthetic for record in every):
        yield "The data is synthetic, so these scores say nothing about real data."
    if every and split != "test":
        yield f"There is no test set, so these are {split} accuracies."


def verdict_on(rows: list[dict[str, Any]]) -> tuple[str | None, str]:
    """A winner must lead every other by more than their two standard deviations together."""
    if len(rows) < 2:
        return None, "No winner: there is nothing to compare with."
    best, *others = sorted(rows, key=lambda row: -row["mean"])
    if any(row["spread"] is None for row in rows):
        return None, "No winner: one seed does not show the spread."
    for row in others:
        if (gap := best["mean"] - row["mean"]) <= best["spread"] + row["spread"]:
            words = f"{best['name']} leads {row['name']} by {100 * gap:.1f} points"
            return None, f"No winner: {words}, which is within the spread."
    gap = 100 * (best["mean"] - others[0]["mean"])
    return best["name"], f"{best['name']} wins, by {gap:.1f} points over {others[0]['name']}."
