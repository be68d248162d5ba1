"""Commands that print what a spec is."""

from __future__ import annotations

import click

from archspec.cli.shared import (
    checked,
    complete_spec,
    depth_option,
    json_option,
    print_csv,
    print_json,
    say,
    set_option,
)
from archspec.diagnostics import SpecError
from archspec.graph.ops import show_shape


@click.command(epilog="Example: archspec check net.yaml --set classes=100")
@click.argument("specs", metavar="SPEC...", nargs=-1, required=True, shell_complete=complete_spec)
@set_option
def check(specs: tuple[str, ...], assignments: tuple[str, ...]) -> None:
    """Validate specs and infer their shapes."""
    failed = False
    for spec in specs:
        try:
            graph = checked(spec, assignments).graph
        except SpecError as error:
            click.echo(error, err=True)
            failed = True
            continue
        outputs = ", ".join(map(show_shape, graph.output_shapes))
        say(
            f"{spec}: ok, {show_shape(graph.input_shape)} -> {outputs}, "
            f"{graph.cost.params:,} parameters"
        )
    if failed:
        raise SystemExit(1)


@click.command(epilog="Example: archspec summary resnet50 --depth 1")
@click.argument("spec", shell_complete=complete_spec)
@set_option
@depth_option
@click.option(
    "--batch-size", type=click.IntRange(1), help="For the memory figures; by default the recipe's."
)
@click.option(
    "--format", "style", type=click.Choice(["table", "markdown", "csv", "json"]), default="table"
)
@json_option
def summary(
    spec: str,
    assignments: tuple[str, ...],
    depth: float,
    batch_size: int | None,
    style: str,
    as_json: bool,
) -> None:
    """Show shapes, parameters, MACs, receptive fields and memory."""
    from archspec.views.summary import print_summary, summary_csv, summary_markdown

    network = checked(spec, assignments)
    if as_json or style == "json":
        print_json(network.to_dict(batch_size))
    elif style == "table":
        print_summary(network.compiled, depth, batch_size)
    elif style == "csv":
        print_csv(summary_csv(network.compiled, depth, batch_size))
    else:
        click.echo(summary_markdown(network.compiled, depth, batch_size), nl=False)


@click.command(epilog="Example: archspec diff vgg16 vgg19")
@click.argument("first", metavar="SPEC", shell_complete=complete_spec)
@click.argument("second", metavar="SPEC", shell_complete=complete_spec)
@click.option(
    "--set", "assignments", multiple=True, metavar="PATH=VALUE", help="Change the second spec."
)
@json_option
def diff(first: str, second: str, assignments: tuple[str, ...], as_json: bool) -> None:
    """Show what differs between two networks, in structure and cost."""
    from archspec.views.diff import diff_data, diff_lines

    before, after = checked(first, ()).compiled, checked(second, assignments).compiled
    if as_json:
        print_json(diff_data(before, after))
    else:
        for line in diff_lines(before, after):
            say(line)


@click.command("list", epilog="Example: archspec list blocks")
@click.argument("what", type=click.Choice(["specs", "blocks", "ops"]), required=False)
@json_option
def list_(what: str | None, as_json: bool) -> None:
    """Show the shipped specs, the built-in blocks and the ops."""
    from archspec.views.catalogue import LISTS, print_list

    lists = {name: entries() for name, entries in LISTS.items() if what in (None, name)}
    if as_json:
        print_json(lists)
        return
    for number, (name, entries) in enumerate(lists.items()):
        click.echo(nl=number > 0)
        print_list(name, entries)


@click.command(epilog="Example: archspec schema > archspec.schema.json")
def schema() -> None:
    """Print the JSON Schema of a spec."""
    from archspec.language.schema import spec_schema

    print_json(spec_schema())
