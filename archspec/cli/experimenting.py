"""Commands that train many networks to find the best."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from archspec.cli.shared import (
    checked,
    complete_spec,
    json_option,
    print_json,
    say,
    set_option,
    stopping,
    training_options,
)
from archspec.diagnostics import ArchspecError, counted

if TYPE_CHECKING:
    from archspec.experiments.space import Candidate

_FOLDER = click.Path(file_okay=False, path_type=Path)
_SAMPLED_FIRST = 200  # to see that some fit, before anything trains
_SHOWN = 10


class _Amount(click.ParamType):  # type: ignore[type-arg]
    name = "N"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        found = re.fullmatch(
            r"(\d+(?:\.\d+)?(?:E\d\d?)?)([KMG]?)", re.sub(r"[_,](?=\d{3}(\D|$))", "", value).upper()
        )
        if not found:
            self.fail(f"{value!r} is not a number such as 250000 or 1.5M.", param, ctx)
        return float(found[1]) * float(1000 ** " KMG".index(found[2] or " "))


def _stop_at_once() -> None:
    click.get_current_context().with_resource(
        stopping(lambda: "stopped; the same command continues")
    )


@click.command(
    epilog="Example: archspec compare lab_maxpool lab_featurepool --data cifar10 --out pooling"
)
@click.argument(
    "specs", metavar="SPEC|RUN...", nargs=-1, required=True, shell_complete=complete_spec
)
@set_option
@training_options
@click.option("--out", metavar="DIR", type=_FOLDER, required=True, help="For runs and reports.")
@click.option("--seeds", type=click.IntRange(1), default=3, help="Runs of each spec; by default 3.")
@json_option
def compare(
    specs: tuple[str, ...], assignments: tuple[str, ...], seeds: int, as_json: bool, **given: Any
) -> None:
    """Train specs on the same split with the same seeds, and say which is better."""
    from archspec.experiments import comparison
    from archspec.experiments.comparison_report import HEADER, PAGE, cells, write_comparison
    from archspec.training.options import Options
    from archspec.training.progress import Progress
    from archspec.views.tables import print_table

    _stop_at_once()
    options = Options(**given)
    entries, results = comparison.compare(specs, assignments, options, seeds, Progress().notify)
    write_comparison(options.out, entries, results)
    if as_json:
        print_json(results)
    else:
        print_table(HEADER, list(map(cells, results["specs"])), right=range(1, len(HEADER)))
        for line in ("", *results["notes"], results["verdict"], f"wrote {options.out / PAGE}"):
            say(line)
    if errors := [error for entry in entries for error in entry.errors]:
        click.echo("\n".join(errors), err=True)
        raise SystemExit(1)


@click.command(
    epilog="Example: archspec sweep custom_vgg --vary hidden.units=64..512 --data cifar10"
)
@click.argument("spec", shell_complete=complete_spec)
@set_option
@click.option(
    "--vary",
    multiple=True,
    metavar="PATH=VALUES",
    help="[1, 2], 1..9, '8..64 step 8' or '1e-4..1e-2 log'.",
)
@click.option(
    "--space",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A YAML file that maps paths to such values.",
)
@click.option("--max-params", type=_Amount(), help="Leave out larger networks, as in 1.5M.")
@click.option("--max-macs", type=_Amount(), help="Leave out costlier networks.")
@click.option("--dry-run", is_flag=True, help="List candidates and their costs, and train none.")
@click.option(
    "--sampler",
    type=click.Choice(["grid", "random", "tpe"]),
    help="By default grid if --trials covers it, else tpe.",
)
@click.option("--trials", type=click.IntRange(1), help="By default 20, or the whole grid.")
@click.option("--no-prune", is_flag=True, help="Finish trials that lag behind the median, too.")
@click.option("--baseline", is_flag=True, help="Also train and test the spec as it is.")
@training_options
@click.option("--out", metavar="DIR", type=_FOLDER, help="By default sweeps/NAME.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Of every trial.")
@click.option("--workers", type=click.IntRange(1, 64), default=1, help="Each takes the next GPU.")
@click.option(
    "--storage",
    metavar="URL",
    envvar="ARCHSPEC_STORAGE",
    show_envvar=True,
    help="A database that machines share; by default SQLite in DIR.",
)
@click.option(
    "--retry-after",
    metavar="SECONDS",
    type=click.IntRange(2),
    default=60,
    help="Of silence from a trial's worker; by default 60.",
)
@json_option
def sweep(spec: str, assignments: tuple[str, ...], **given: Any) -> None:
    """Search a spec's values for the best validation accuracy."""
    import math

    from archspec.experiments.space import drawn, grid, judge_all, read_space, size_of
    from archspec.training.recipes import with_fast_recipe

    network, space = checked(spec, assignments), read_space(given["space"], given["vary"])
    base = network.compiled.over([f"train.epochs={given['epochs']}"] * bool(given["epochs"]))
    base = with_fast_recipe(base, None, is_fresh=True) if given["recipe"] else base
    budgets = {k: given[f"max_{k}"] for k in ("params", "macs") if given[f"max_{k}"] is not None}
    size, trials = math.prod(map(size_of, space.values())), given["trials"]
    is_listed = given["dry_run"] and not trials and size < math.inf
    sampler = given["sampler"] or ("grid" if size <= (trials or 20) or is_listed else "tpe")
    count = (trials or 20) if given["dry_run"] else _SAMPLED_FIRST
    choices = grid(space) if sampler == "grid" else drawn(space, count, given["seed"])
    candidates = judge_all(base, budgets, list(choices))
    if given["dry_run"]:
        _list_candidates(candidates, given["as_json"])
        return
    fitting = [candidate.values for candidate in candidates if not candidate.refusal]
    if not fitting:
        raise ArchspecError(
            f"no candidate can be trained: {candidates[0].refusal}", "--dry-run lists them"
        )
    trials = min(trials or len(fitting), len(fitting)) if sampler == "grid" else trials or 20
    from archspec.experiments import sweep as sweeping
    from archspec.experiments.search import Search
    from archspec.training.options import Options
    from archspec.training.progress import Progress

    _stop_at_once()
    out, notify = given["out"] or Path("sweeps", network.file_stem), Progress().notify
    options = Options(out, given["data"], seed=given["seed"], precision=given["precision"])
    base = sweeping.validating(base)
    search = Search(
        base,
        space,
        budgets,
        sampler,
        fitting if sampler == "grid" else [],
        trials,
        not given["no_prune"],
        options,
        given["storage"] or f"sqlite:///{quote(str(out / 'study.sqlite'))}",
        sweeping.study_name(base, options, notify, space, budgets, sampler),
        given["retry_after"],
    )
    results = sweeping.sweep(
        search, given["workers"], with_baseline=given["baseline"], notify=notify
    )
    if given["as_json"]:
        print_json(results)
    else:
        _list_trials(results)
        say(f"wrote {out / sweeping.WINNER}")


def _list_trials(results: dict[str, Any]) -> None:
    from archspec.graph.kinds import show
    from archspec.views.tables import print_table

    rows = [
        [
            *map(show, row["values"].values()),
            f"{row['params']:,}",
            f"{row['macs']:,}",
            f"{row['accuracy']:.2%}" if row["state"] == "complete" else row["state"],
        ]
        for row in results["trials"][:_SHOWN]
    ]
    header = [*results["winner"]["values"], "Params", "MACs", "Validation"]
    print_table(header, rows, right=range(len(header)), wrap=None)
    click.echo()
    for name in filter(results.__contains__, ("winner", "baseline")):
        row = results[name]
        test = (
            "no test data" if row["test_accuracy"] is None else f"test {row['test_accuracy']:.2%}"
        )
        say(f"{name}: {row['params']:,} parameters, validation {row['accuracy']:.2%}, {test}")


def _list_candidates(candidates: list[Candidate], as_json: bool) -> None:
    from archspec.graph.kinds import show
    from archspec.views.tables import print_table

    if as_json:
        print_json([candidate._asdict() for candidate in candidates])
        return
    rows = [
        [*map(show, values.values()), *(f"{n:,}" if n else "" for n in costs), refusal or ""]
        for values, *costs, refusal in candidates
    ]
    header = [*candidates[0].values, "Params", "MACs", "Left out"]
    print_table(header, rows, right=range(len(header) - 1), wrap=None)
    fitting = sum(not candidate.refusal for candidate in candidates)
    click.echo()
    say(f"{counted(len(candidates), 'candidate')}, of which {fitting:,} can be trained")
