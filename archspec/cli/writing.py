"""Commands that write a file from a spec."""

from __future__ import annotations

import os
import zipfile
from pathlib import Path

import click

from archspec import files
from archspec.cli.shared import checked, complete_spec, depth_option, force_option, say, set_option
from archspec.diagnostics import ArchspecError

# Saving a model again, as after training it, drops this mark from the archive.
_UNTRAINED_MARK = b"Built by archspec, with untrained weights."


@click.command(epilog="Example: archspec build minigooglenet --set classes=100")
@click.argument("spec", shell_complete=complete_spec)
@set_option
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .keras file; by default build/NAME.keras.",
)
@force_option("a file that build did not write")
def build(spec: str, assignments: tuple[str, ...], output: Path | None, force: bool) -> None:
    """Build the Keras model, save it and print its summary."""
    from archspec.runtime import own_the_process
    from archspec.views.summary import print_summary

    if output and output.suffix != ".keras":
        raise click.BadParameter("its name must end in .keras.", param_hint="'-o'")
    network = checked(spec, assignments)
    output = output or Path("build", f"{network.file_stem}.keras")
    files.require_free(
        output,
        network.compiled.texts,
        force=force or _is_untrained(output),
        why=" and may hold trained weights",
    )
    own_the_process()
    model = network.to_keras()
    with files.replacing(output) as scratch:
        model.save(scratch)
        with zipfile.ZipFile(scratch, "a") as archive:
            archive.comment = _UNTRAINED_MARK
    print_summary(network.compiled)
    say(f"wrote {output}")


def _is_untrained(path: Path) -> bool:
    if not path.is_file() or not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return archive.comment == _UNTRAINED_MARK


@click.command(epilog="Example: archspec diagram resnet50 --block bottleneck -o bottleneck.pdf")
@click.argument("spec", shell_complete=complete_spec)
@set_option
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .svg, .png, .pdf, .dot or .mmd file; by default build/NAME.svg.",
)
@depth_option
@click.option("--block", metavar="NAME", help="Draw only this block, or the step with this name.")
@click.option(
    "--direction",
    type=click.Choice(["down", "across"]),
    default="down",
    help="Which way the data flows.",
)
@force_option("a file that diagram did not write")
def diagram(
    spec: str,
    assignments: tuple[str, ...],
    output: Path | None,
    depth: float,
    block: str | None,
    direction: str,
    force: bool,
) -> None:
    """Draw a network."""
    from archspec.views.diagram import FORMATS

    if output and output.suffix.lower()[1:] not in FORMATS:
        raise click.BadParameter(
            f"its name must end in one of {', '.join('.' + f for f in FORMATS)}.", param_hint="'-o'"
        )
    network = checked(spec, assignments)
    output = output or Path("build", f"{network.file_stem}.svg")
    network.diagram(depth, block, across=direction == "across").save(output, force=force)
    say(f"wrote {output}")


@click.command(epilog="Example: archspec new wider --from resnet18")
@click.argument("name")
@click.option("--from", "parent", metavar="SPEC", help="Start as a variant of this spec.")
def new(name: str, parent: str | None) -> None:
    """Write a starter spec, NAME.yaml. It never replaces a file."""
    from archspec.views.starter import starter, variant_starter

    path = Path(name if name.lower().endswith((".yaml", ".yml")) else f"{name}.yaml")
    text = variant_starter(checked(parent, ()).compiled, parent, path) if parent else starter(path)
    if os.path.lexists(path):
        raise ArchspecError(f"{path} exists", "choose another name")
    files.write(path, text)
    say(f"wrote {path}")
