"""Draws a network: graph -> panels of boxes -> DOT or Mermaid -> a page."""

from archspec.language.compiler import Compiled
from archspec.views.diagram.dot import MARK, to_dot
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


def is_diagram(content: bytes) -> bool:
    """Whether `draw` made it."""
    return MARK.encode() in content
