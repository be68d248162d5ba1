"""Draws a network: graph -> panels of boxes -> DOT or Mermaid -> a page."""

import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from archspec import files
from archspec.diagnostics import ArchspecError
from archspec.language.compiler import Compiled
from archspec.views.diagram.dot import MARK, to_dot
from archspec.views.diagram.figure import make_figure
from archspec.views.diagram.mermaid import to_mermaid

FORMATS = ("svg", "png", "pdf", "dot", "mmd")
_COMMENTS = {"svg": "<!-- {} -->", "pdf": "% {}", "dot": "// {}", "mmd": "%% {}"}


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
            force=force or (path.is_file() and _is_as_drawn(path.read_bytes())),
            why=" and is not a diagram as archspec left it",
        )
        format = path.suffix.lower()[1:]
        content = self.drawn(format)
        if format in _COMMENTS:
            content += (_COMMENTS[format].format(f"checksum {_checksum(content)}") + "\n").encode()
        files.write(path, content)

    def _repr_svg_(self) -> str:
        text = self.drawn("svg").decode()
        return text[text.index("<svg") :]


def _checksum(content: bytes) -> str:
    as_drawn = content.replace(b"\r\n", b"\n")  # git may have changed its line ends
    return f"{zlib.crc32(as_drawn):08x}"


def _is_as_drawn(content: bytes) -> bool:
    """A diagram that has been edited since is the user's own work."""
    found = re.search(rb"(?m)^(?:<!--|//|%+) checksum (\w{8}).*\n?", content)
    if not found:
        return MARK.encode() in content
    return _checksum(content.replace(found[0], b"")) == found[1].decode()
