"""Options and steps that several commands have."""

from __future__ import annotations

import glob
import json
import math
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import click

from archspec.api import Network
from archspec.diagnostics import printable
from archspec.language.compiler import compile_spec
from archspec.language.library import shipped_specs
from archspec.recipe import PRECISIONS

Command = TypeVar("Command", bound=Callable[..., Any])


class _Depth(click.ParamType):  # type: ignore[type-arg]
    name = "N|all"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        if value != "all" and not str(value).isdecimal():
            self.fail(f"{value!r} is neither a whole number nor 'all'.", param, ctx)
        return math.inf if value == "all" else int(value)


def complete_spec(_: click.Context, __: click.Parameter, start: str) -> list[str]:
    """Shipped specs, and the YAML files and folders that begin like this."""
    paths = (path + "/" * os.path.isdir(path) for path in glob.glob(f"{glob.escape(start)}*"))
    found = [path for path in paths if path.endswith(("/", ".yaml", ".yml"))]
    return sorted(found) + [name for name in shipped_specs() if name.startswith(start)]


set_option = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="PATH=VALUE",
    help="Change the spec, as in classes=100 or top.repeat=3.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
depth_option = click.option(
    "--depth", type=_Depth(), default=0, help="Open blocks this many levels deep."
)


_DATA_HELP = (
    "A folder of class folders, a .csv, an .npz, cifar10, cifar100, mnist, "
    "fashion_mnist or synthetic."
)


def training_options(command: Command) -> Command:
    options = [
        click.option("--data", metavar="D", help=_DATA_HELP),
        click.option(
            "--epochs",
            type=click.IntRange(1),
            help="In place of the recipe's. Schedules stretch to fit.",
        ),
        click.option(
            "--recipe",
            type=click.Choice(["fast"]),
            help="In place of the spec's: accuracy in few epochs.",
        ),
        click.option(
            "--precision",
            type=click.Choice(PRECISIONS),
            help="By default the fastest that the hardware has.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def force_option(what: str) -> Callable[[Command], Command]:
    return click.option("--force", is_flag=True, help=f"Replace {what}.")


def checked(spec: str, assignments: Iterable[str]) -> Network:
    """The network, with its warnings printed."""
    network = Network(compile_spec(spec, assignments))
    for warning in network.warnings:
        click.echo(warning, err=True)
    return network


def say(message: str, *, err: bool = False) -> None:
    click.echo(printable(message), err=err)


def print_csv(text: str) -> None:
    """To a file or a pipe, names keep their bytes."""
    if sys.stdout.isatty():
        text = "\n".join(map(printable, text.split("\n")))
    click.echo(text.encode(errors="surrogateescape"), nl=False)


@contextmanager
def stopping(farewell: Callable[[], str]) -> Iterator[None]:
    """On Ctrl-C or SIGTERM. All that has finished is on disk, and workers end with this process."""

    def stop(*_: object) -> None:
        show_cursor = "\n\x1b[?25h" * os.isatty(2)  # the progress bar hides it
        os.write(2, f"{show_cursor}{printable(farewell())}\n".encode())
        os._exit(130)  # an exception inside TensorFlow's native code can abort it

    handlers = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def print_json(content: object) -> None:
    click.echo(json.dumps(content, indent=2))
