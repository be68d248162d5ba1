"""The `archspec` command."""

from __future__ import annotations

import errno
import io
import re
import sys
from typing import Any

import click

from archspec.cli import editing, experimenting, importing, inspecting, running, writing
from archspec.diagnostics import ArchspecError
from archspec.files import PARTIAL_PREFIX


class _Commands(click.Group):
    """Shows problems that the user can mend without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # for names that the terminal cannot spell
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except ArchspecError as error:
            problem = error
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            place = re.sub(
                rf"{PARTIAL_PREFIX}\d+-", "", str(error.filename2 or error.filename or "")
            )
            problem = ArchspecError(
                f"{place}: {error.strerror}" if place else str(error.strerror or error)
            )
        except Exception as error:
            from archspec.hardware import is_out_of_memory

            if not is_out_of_memory(error):
                raise
            problem = ArchspecError("the command ran out of memory")
        click.echo(problem, err=True)
        raise SystemExit(1)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    commands=[
        inspecting.check,
        inspecting.summary,
        writing.diagram,
        inspecting.diff,
        writing.build,
        running.train,
        running.evaluate,
        running.predict,
        running.export,
        experimenting.compare,
        experimenting.sweep,
        importing.import_,
        editing.preview,
        editing.lsp,
        inspecting.list_,
        writing.new,
        inspecting.schema,
    ],
)
@click.version_option(package_name="archspec-keras", prog_name="archspec")
def main() -> None:
    """Check, draw, build and train neural networks that are described in YAML.

    SPEC is a file, or the name of a shipped spec: see 'archspec list'.
    """
