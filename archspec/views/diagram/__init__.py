"""Draws a network: graph -> panels of boxes -> DOT or Mermaid -> a page."""

import os
from dataclasses import dataclass
from pathlib import Path

from archspec import files
from archspec.diagnostics import ArchspecError
from archspec.language.compiler import Compiled
from archspec.views.diagram.checksums import is_as_drawn, with_checksum
from archspec.views.diagram.dot import to_dot
from archspec.views.diagram.figure import make_figure
from archspec.views.diagram.mermaid import to_mermaid

FORMATS = ("svg", "png", "pdf", "dot", "mmd")


def draw(
    network: Compiled,
    format: str,
    *,
    depth: float = 0,
    block: str | None = None,
    across: bool = False,
) -> bytes:
    figure = make_figure(network, depth, block)
    if format == "mmd":
        return to_mermaid(figure, across).encode()
    if format == "dot":
        return to_dot(figure, across).encode()
    from archspec.views.diagram.page import render

    return render(figure, across, format)


@dataclass(frozen=True, repr=False)
class Diagram:
    network: Compiled
    depth: float = 0
    block: str | None = None
    across: bool = False

    def drawn(self, format: str) -> bytes:
        if format not in FORMATS:
            raise ArchspecError(f"a diagram is one of {', '.join(FORMATS)}, not '{format}'")
        return draw(self.network, format, depth=self.depth, block=self.block, across=self.across)

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """The file's ending picks the format."""
        path = Path(path)
        files.require_free(
            path,
            self.network.texts,
            force=force or (path.is_file() and is_as_drawn(path.read_bytes())),
            why=" and is not a diagram as archspec left it",
        )
        format = path.suffix.lower()[1:]
        files.write(path, with_checksum(self.drawn(format), format))

    def _repr_svg_(self) -> str:
        text = self.drawn("svg").decode()
        return text[text.index("<svg") :]
