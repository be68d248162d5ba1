"""The command that turns a Keras model into a spec."""

from __future__ import annotations

import re
from pathlib import Path

import click

from archspec import files
from archspec.cli.shared import force_option, say

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command(
    "import", epilog="Example: archspec import keras.applications.ResNet50 -o resnet.yaml"
)
@click.argument("source", metavar="MODEL")
@click.option("-o", "--output", type=_FILE, required=True, help="The spec to write.")
@click.option(
    "--save-weights",
    metavar="FILE.keras",
    type=_FILE,
    help="Also write its weights, for train --weights. Those of an application are ImageNet's.",
)
@click.option("--input", "sizes", metavar="H,W,C", help="For a model that leaves its sizes open.")
@force_option("files at the output paths")
def import_(
    source: str, output: Path, save_weights: Path | None, sizes: str | None, force: bool
) -> None:
    """Write a .keras or .h5 file, or keras.applications.NAME, as a spec."""
    from archspec import runtime
    from archspec.keras_bridge.model_file import read_description

    if save_weights and (save_weights.suffix != ".keras" or save_weights == output):
        raise click.BadParameter(
            "it must be a file of its own, ending in .keras.", param_hint="'--save-weights'"
        )
    if sizes and not re.fullmatch(r"\W*([1-9]\d{0,8}([x, ]+|\W*$))+", sizes):
        raise click.BadParameter("give sizes such as 224,224,3.", param_hint="'--input'")
    for path in filter(None, (output, save_weights)):
        files.require_free(path, [Path(source)], force=force)
    shape = tuple(map(int, re.findall(r"\d+", sizes))) if sizes else None
    if Path(source).exists():
        read_description(Path(source))  # refuses a bad file seconds sooner than with Keras
    runtime.own_the_process()
    runtime.start_keras()
    from archspec.keras_bridge.builder import save_model
    from archspec.keras_bridge.importer import import_source
    from archspec.runtime.noise import without_noise

    with without_noise():
        imported = import_source(source, output, shape, with_weights=bool(save_weights))
    if save_weights:
        save_model(imported.model, save_weights)
    files.write(output, imported.text)
    say(
        f"wrote {output}: {imported.network.graph.cost.params:,} parameters in "
        f"{imported.text.count(chr(10))} lines; its outputs differ from the model's by at most "
        f"{imported.difference:.1e}"
    )
    if save_weights:
        say(f"wrote {save_weights}, for: archspec train {output} --weights {save_weights}")
