"""Lays a figure's panels out, arranges them to fit a page, and renders them."""

from __future__ import annotations

import hashlib
import io
import re
from collections.abc import Iterator
from typing import Any

import pygraphviz

from archspec.diagnostics import ArchspecError
from archspec.views.diagram.checksums import pixel_checksum
from archspec.views.diagram.dot import MARK, SMALL, enclosed, parts
from archspec.views.diagram.figure import Figure
from archspec.views.diagram.fonts import known_fonts
from archspec.views.diagram.packing import GAP, Size, arrange
from archspec.views.diagram.sketch import boxes_in

MAX_BOXES = 3_000
MAX_PNG_SIDE = 32_000  # Cairo's limit is 32,767
MAX_PNG_PIXELS = 80_000_000  # viewers take more for a decompression bomb
_DIGIT_WIDTH = 0.58  # of the font's size
_DPI = (192, 96)
_POINT = re.compile(r"(-?[\d.]+(?:e[-+]?\d+)?),(-?[\d.]+(?:e[-+]?\d+)?)")
_SMALLER = "draw less with --depth or --block"


@known_fonts()
def render(figure: Figure, across: bool, format: str) -> bytes:
    boxes = sum(1 for panel in figure.panels for _ in boxes_in(panel.contents))
    if boxes > MAX_BOXES:
        raise ArchspecError(
            f"the picture has {boxes:,} boxes, and at most {MAX_BOXES:,} are laid out",
            f"{_SMALLER}, or write a .dot file",
        )
    # Each on its own, or the tallest box in any panel would set the height of a row in all.
    sources = parts(figure, across)
    laid_out = [pygraphviz.AGraph(string=enclosed(part, figure, across)) for part in sources]
    for part in laid_out:
        part.layout("dot")
    size = _fit_page(laid_out)
    statements = "".join(f"subgraph {{{part.string().partition('{')[2]}" for part in laid_out)
    graph = pygraphviz.AGraph(string=enclosed(statements, figure, across))
    graph.graph_attr.update(bb=f"0,0,{size.width},{size.height}", margin="0")
    graph.has_layout = True
    mark = stamp(enclosed("".join(sources), figure, across))
    if format == "png":
        return _png(graph, size, mark)
    content: bytes = graph.draw(format=format)
    if format == "svg":
        # Viewers would show Graphviz's names for nodes and edges in place of the tooltips.
        content = re.sub(rb"<title>.*?</title>\n|<!--.*?-->\n", b"", content, flags=re.DOTALL)
        return content + f"<!-- {mark} -->\n".encode()
    # Blanks of the same length, since a PDF's index holds byte offsets.
    content = re.sub(rb"/CreationDate \(.*?\)", lambda found: b" " * len(found[0]), content)
    return content + f"% {mark}\n".encode()


def stamp(source: str) -> str:
    """Says what a picture shows. Its bytes also depend on the machine's fonts."""
    return f"{MARK} from source {hashlib.sha256(source.encode()).hexdigest()[:16]}"


def _fit_page(graphs: list[Any]) -> Size:
    """Move the title to the top, the legend to the bottom, and the panels between them."""
    bounds = list(map(_enclose_labels, graphs))
    title_size, *sizes, legend_size = (
        Size(right - left, top - bottom) for left, bottom, right, top in bounds
    )
    corners, body = arrange(sizes)
    start = title_size.height + GAP
    corners = [(0, 0), *((x, y + start) for x, y in corners), (0, start + body.height + GAP)]
    page = Size(
        max(body.width, title_size.width, legend_size.width), corners[-1][1] + legend_size.height
    )
    for part, (left, _, _, top), (x, y) in zip(graphs, bounds, corners, strict=True):
        _move(part, x - left, page.height - y - top)
    return page


def _enclose_labels(graph: Any) -> tuple[float, ...]:
    """Widen the cluster to the edges and labels that jut out of it. Returns its bounds."""
    (cluster,) = graph.subgraphs()
    left, bottom, right, top = map(float, cluster.graph_attr["bb"].split(","))
    xs, ys = [left, right], [bottom, top]
    for edge in graph.edges_iter():
        half_width = len(edge.attr["label"] or "") * SMALL * _DIGIT_WIDTH / 2
        for name, reach in (("pos", (0, 0)), ("lp", (half_width, SMALL / 2))):
            for point in _POINT.findall(edge.attr.get(name) or ""):
                for found, centre, side in zip((xs, ys), map(float, point), reach, strict=True):
                    found += (centre - side - 2, centre + side + 2)
    bounds = (min(xs), min(ys), max(xs), max(ys))
    cluster.graph_attr["bb"] = ",".join(map(str, bounds))
    return bounds


def _move(graph: Any, dx: float, dy: float) -> None:
    def moved(point: re.Match[str]) -> str:
        return f"{float(point[1]) + dx:.2f},{float(point[2]) + dy:.2f}"

    places: list[tuple[Any, tuple[str, ...]]] = [(node.attr, ("pos",)) for node in graph]
    places += [(edge.attr, ("pos", "lp")) for edge in graph.edges_iter()]
    places += [(inner.graph_attr, ("bb", "lp")) for inner in _clusters(graph.subgraphs()[0])]
    for attributes, names in places:
        for name in names:
            if value := attributes.get(name):
                attributes[name] = _POINT.sub(moved, value)


def _clusters(cluster: Any) -> Iterator[Any]:
    yield cluster
    for inner in cluster.subgraphs():
        yield from _clusters(inner)


def _png(graph: Any, size: Size, mark: str) -> bytes:
    from PIL import Image, PngImagePlugin

    for dpi in _DPI:
        width, height = (round(side * dpi / 72) for side in size)
        if max(width, height) <= MAX_PNG_SIDE and width * height <= MAX_PNG_PIXELS:
            break
    else:
        raise ArchspecError(
            f"the picture would be {width:,} x {height:,} pixels, which is too large for PNG",
            f"write an .svg or a .pdf, or {_SMALLER}",
        )
    graph.graph_attr["dpi"] = dpi
    notes, content = PngImagePlugin.PngInfo(), io.BytesIO()
    with Image.open(io.BytesIO(graph.draw(format="png"))) as picture:
        notes.add_text("Comment", f"{mark}, {pixel_checksum(picture)}")
        picture.save(content, "PNG", pnginfo=notes, dpi=(dpi, dpi), compress_level=3)
    return content.getvalue()
