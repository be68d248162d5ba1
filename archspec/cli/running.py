"""Commands that train, and that use a run."""

from __future__ import annotations

import os
import shlex
import sys
from pathlib import Path
from typing import Any

import click

from archspec import files
from archspec.api import open_run
from archspec.cli.shared import (
    checked,
    complete_spec,
    force_option,
    json_option,
    print_csv,
    print_json,
    say,
    set_option,
    stopping,
    training_options,
)
from archspec.diagnostics import ArchspecError

_SYNTHETIC_NOTE = "note: synthetic data was used, so these results say nothing about real data"


@click.command(epilog="Example: archspec train lab_maxpool --data photos --set classes=5")
@click.argument("spec", shell_complete=complete_spec)
@set_option
@training_options
@click.option(
    "--out",
    metavar="RUN",
    type=click.Path(file_okay=False, path_type=Path),
    help="The run folder; by default runs/NAME.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    help="For weights, the split and the order; by default 0.",
)
@click.option(
    "--weights",
    metavar="RUN|FILE|imagenet",
    type=click.Path(path_type=Path),
    help="Start from a run's weights, a .keras file's, or public ones.",
)
@click.option(
    "--resume", is_flag=True, help="Continue an interrupted run. SPEC may then be the run folder."
)
@click.option("--tensorboard", is_flag=True, help="Also write TensorBoard event files.")
@click.option("--distributed", is_flag=True, help="Use every GPU, and under srun every task.")
@click.option("--coordinator", metavar="HOST:PORT", help="Of rank 0, to train on several machines.")
@click.option("--processes", type=click.IntRange(1), help="How many take part.")
@click.option("--rank", type=click.IntRange(0), help="This one's number, from 0.")
@force_option("an existing run")
def train(spec: str, assignments: tuple[str, ...], out: Path | None, **options: Any) -> None:
    """Train a network, and save the model, its history and a report."""
    from archspec.cluster import Cluster
    from archspec.runtime import own_the_process
    from archspec.training import trainer
    from archspec.training.options import Options
    from archspec.training.run_folder import ACCURACIES, MODEL, REPORT, SPEC, RunFolder

    own_the_process()
    if RunFolder(Path(spec)).exists:
        out = out or (Path(spec) if options["resume"] else None)
        spec = str(Path(spec, SPEC))
    network = checked(spec, assignments)
    out = out or Path("runs", network.file_stem)
    named = Cluster(*(options.pop(key) for key in Cluster._fields))
    cluster = named if options.pop("distributed") or named != Cluster() else None
    advice = f"continue with: archspec train {shlex.quote(str(out))} --resume"

    def farewell() -> str:
        return f"stopped; {advice}" if RunFolder(out).exists else "stopped before training began"

    try:
        with stopping(farewell):
            writes = trainer.train(network.compiled, Options(out, cluster=cluster, **options))
    except ArchspecError as error:
        if (jax := sys.modules.get("jax")) and jax.distributed.is_initialized():
            click.echo(error, err=True)
            os._exit(1)  # an orderly exit would wait for the other workers
        raise
    except OSError as error:
        if not RunFolder(out).exists:
            raise
        raise ArchspecError(
            f"training stopped: {error}", f"finished epochs are kept; mend that, then {advice}"
        ) from None
    if not writes:
        return
    metrics = open_run(out).metrics
    split, key = next(pair for pair in ACCURACIES if pair[1] in metrics)
    say(
        f"{split} accuracy {metrics[key]:.2%}{' on synthetic data' * metrics['synthetic']} (epoch "
        f"{metrics['saved_epoch']} of {metrics['epochs']})"
    )
    say(f"wrote {out / MODEL} and {out / REPORT}")


@click.command(epilog="Example: archspec evaluate runs/lab_maxpool --data new_photos")
@click.argument("run")
@click.option(
    "--data",
    metavar="D",
    help="By default the data that the run trained on. Its test part is used.",
)
@json_option
def evaluate(run: str, data: str | None, as_json: bool) -> None:
    """Score a run's model: accuracy, loss and per-class figures."""
    from archspec.runtime import own_the_process
    from archspec.views.tables import print_table

    own_the_process()
    result = open_run(run).evaluate(data)
    if result["synthetic"]:
        say(_SYNTHETIC_NOTE, err=True)
    if as_json:
        print_json(result)
        return
    rows = [
        [
            name,
            *(f"{figures[key]:.3f}" for key in ("precision", "recall", "f1")),
            f"{figures['support']:,}",
        ]
        for name, figures in result["per_class"].items()
    ]
    print_table(("Class", "Precision", "Recall", "F1", "Support"), rows, right=(1, 2, 3, 4))
    click.echo()
    say(
        f"accuracy {result['accuracy']:.2%}, loss {result['loss']:.4f}, "
        f"on {result['samples']:,} {result['split']} samples"
    )


@click.command(epilog="Example: archspec predict runs/lab_maxpool cat.jpg more_photos --format csv")
@click.argument("run")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--top", type=click.IntRange(1), default=1, help="Show this many classes for each sample."
)
@click.option("--format", "style", type=click.Choice(["table", "json", "csv"]), default="table")
@json_option
def predict(run: str, paths: tuple[str, ...], top: int, style: str, as_json: bool) -> None:
    """Label picture files, those in folders, and the samples of .npz files."""
    from archspec.runtime import own_the_process
    from archspec.views.tables import csv_table, print_table

    own_the_process()
    opened = open_run(run)
    results = [result for result in opened.predict(paths, top) if result["label"] is not None]
    if not results:
        raise ArchspecError("none of the files is a readable picture")
    if opened.record.synthetic:
        say(_SYNTHETIC_NOTE, err=True)
    where = ["file", "sample"] if any("sample" in r for r in results) else ["file"]
    rows = [
        (*(str(r.get(key, "")) for key in where), guess["label"], guess["probability"])
        for r in results
        for guess in r.get("top", [r])
    ]
    columns = (*where, "label", "probability")
    if as_json or style == "json":
        print_json(results)
    elif style == "csv":
        print_csv(csv_table(columns, rows))
    else:
        print_table(
            [column.capitalize() for column in columns],
            [(*cells, f"{chance:.1%}") for *cells, chance in rows],
            right=(len(columns) - 1,),
            wrap=None,
        )


@click.command(epilog="Example: archspec export runs/lab_maxpool --format onnx -o model.onnx")
@click.argument("source", metavar="RUN|SPEC")
@set_option
@click.option(
    "--format",
    "style",
    type=click.Choice(["python", "onnx", "litert", "savedmodel"]),
    required=True,
)
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True)
@click.option("--untrained", is_flag=True, help="Export a spec, with random weights.")
@force_option("what is at the output path")
def export(
    source: str,
    assignments: tuple[str, ...],
    style: str,
    output: Path,
    untrained: bool,
    force: bool,
) -> None:
    """Write a network as Keras source, or a run's model for deployment."""
    if style == "python":
        spec, run_files = source, []
        if Path(source).is_dir():
            from archspec.training.run_folder import SPEC, RunFolder

            spec, run_files = str(Path(source, SPEC)), RunFolder(Path(source)).files()
        network = checked(spec, assignments)
        files.require_free(output, [*network.compiled.texts, *run_files], force=force)
        files.write(output, network.to_python())
        say(f"wrote {output}")
        return
    from archspec.training.export import Description, export

    if Path(source).is_dir():
        if assignments or untrained:
            raise click.UsageError("--set and --untrained are for a spec, and this is a run.")
        run = open_run(source)
        difference = run.export(style, output, force=force)
        if run.record.synthetic:
            say(_SYNTHETIC_NOTE, err=True)
    else:
        network = checked(source, assignments)
        if not untrained:
            raise ArchspecError(
                f"{source} is a spec, which has no trained weights",
                "give a run folder, or --untrained for random weights",
            )
        difference = export(
            network.to_keras,
            Description(network.name),
            style,
            output,
            network.compiled.texts,
            force=force,
        )
    say(f"wrote {output}; its outputs differ from Keras's by at most {difference:.1e}")
