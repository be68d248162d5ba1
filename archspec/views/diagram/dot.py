"""Writes a figure as Graphviz's DOT, with a top-level cluster for each panel."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Sequence
from typing import Any

import graphviz

from archspec.diagnostics import printable
from archspec.views.diagram.captions import SHARES_KEY, Caption
from archspec.views.diagram.figure import Figure
from archspec.views.diagram.palette import FAINT_INK, INK, LOOKS, REGION, RULE
from archspec.views.diagram.sketch import Box, Frame, Panel, boxes_in

MARK = "Drawn by archspec"
TITLE, LEGEND = "cluster_title", "cluster_legend"
LARGE, SMALL = 10, 9  # points
_FONT = "Helvetica,Arial,sans-serif"
_NARROW = 16  # characters of arguments on a line, where boxes stand side by side


def to_dot(figure: Figure, across: bool) -> str:
    dot = graphviz.Digraph("network", comment=MARK)
    dot.attr(
        rankdir="LR" if across else "TB", ranksep="0.14", nodesep="0.1", pad="0.12", pack="8",
        fontname=_FONT, fontsize=str(LARGE), fontcolor=INK, labeljust="l", bgcolor="white",
        tooltip=_tooltip([figure.title]),
    )  # fmt: skip
    dot.attr(
        "node", shape="box", width="0", height="0", margin="0.06,0.025", penwidth="0.6",
        fontname=_FONT, fontsize=str(LARGE), color=INK, fontcolor=INK,
    )  # fmt: skip
    dot.attr(
        "edge", arrowsize="0.5", penwidth="0.7", color=FAINT_INK, weight="4",
        fontname=_FONT, fontsize=str(SMALL), fontcolor=FAINT_INK,
    )  # fmt: skip
    title = f'<font point-size="15"><b>{_text(figure.title[:100])}</b></font>'
    _lone_node(dot, TITLE, f"{title}   {_text(figure.subtitle)}", figure.title)
    for panel in figure.panels:
        _panel(dot, panel, is_wide=panel.heading is None and not across and _is_slim(panel))
    _lone_node(dot, LEGEND, _legend(figure), "legend")
    return str(dot.source)


def _is_slim(panel: Panel) -> bool:
    """Whether at most two edges leave any box, so that boxes have room to be wide."""
    sources = sorted(edge.source for edge in panel.edges)
    return all(first != third for first, third in zip(sources, sources[2:], strict=False))


def _lone_node(dot: Any, cluster: str, label: str, tooltip: str) -> None:
    with dot.subgraph(name=cluster) as inner:
        inner.attr(style="invis", margin="0")
        inner.node(cluster.removeprefix("cluster_"), f"<{label}>", shape="plain", tooltip=_tooltip([tooltip]))


def _panel(dot: Any, panel: Panel, *, is_wide: bool) -> None:
    with dot.subgraph(name=f"cluster_{panel.id}") as inner:
        inner.attr(margin="6" if panel.heading else "0", color=RULE if panel.heading else "transparent", penwidth="0.6")
        if heading := panel.heading:
            lines = [f"<b>{_text(heading.title)}</b>", *(_small(line) for line in textwrap.wrap(f"{heading.figures}{': ' * bool(heading.arguments)}{heading.arguments}", 30))]
            inner.attr(label=_lines(lines, "left"), tooltip=_tooltip(heading.details))
        _contents(inner, panel.contents, is_wide)
        for edge in panel.edges:
            aside = {"weight": "1", "style": "dashed"} if edge.is_aside else {}
            inner.edge(edge.source, edge.target, f" {edge.label}" if edge.label else None, tooltip=edge.label or " ", **aside)


def _contents(dot: Any, contents: Sequence[Box | Frame], is_wide: bool) -> None:
    for part in contents:
        caption, tooltip = part.caption, _tooltip(part.caption.details)
        if isinstance(part, Frame):
            with dot.subgraph(name=f"cluster_{part.id}") as inner:
                style = {"style": "filled,rounded", "color": REGION} if part.is_section else {"style": "dashed,rounded", "color": FAINT_INK}
                inner.attr(label=f"<{_first_line(caption)}>", tooltip=tooltip, margin="6", fillcolor=REGION, **style)
                _contents(inner, part.contents, is_wide)
        elif part.kind == "terminal":
            dot.node(part.id, f"<{_text(caption.title)} {_small(caption.arguments)}>", shape="plaintext", tooltip=tooltip)
        else:
            look = LOOKS[part.kind]
            style = {"style": "filled", "penwidth": "1.3"} if look.outline == "bold" else {"style": f"filled,{look.outline}"}
            dot.node(part.id, _label(caption, is_wide), fillcolor=look.fill, fontcolor=look.ink, tooltip=tooltip, **style)


def _label(caption: Caption, is_wide: bool) -> str:
    if is_wide:
        first, *others = textwrap.wrap(caption.arguments, 2 * _NARROW) or [""]
        lines = [f"{_first_line(caption._replace(name=''))} {_text(first)}".rstrip(), *map(_text, others)]
        note = "   ".join(filter(None, (caption.name and f"<i>{_text(caption.name)}</i>", _text(caption.figures))))
        if not caption.figures:
            return _lines([f"{_name(caption)}{lines[0]}", *lines[1:]])
        return _lines([*lines, f'<font point-size="{SMALL}">{note}</font>'])
    arguments = [line.replace("\0", " ") for line in textwrap.wrap(_glued(caption.arguments), _NARROW, break_long_words=False)]
    return _lines([_first_line(caption), *map(_small, filter(None, (*arguments, caption.figures)))])


def _glued(arguments: str) -> str:
    """So that lines break between arguments, never inside one."""
    return ", ".join(argument.replace(" ", "\0") for argument in arguments.split(", "))


def _name(caption: Caption) -> str:
    return f'<font point-size="{SMALL}"><i>{_text(caption.name)}</i></font>  ' if caption.name else ""


def _first_line(caption: Caption) -> str:
    return f"{_name(caption)}<b>{_text(f'{caption.title} {caption.repeats}'.strip()) or ' '}</b>"


def _lines(lines: Sequence[str], align: str = "center") -> str:
    rows = "".join(f'<tr><td align="{align}">{line}</td></tr>' for line in lines)
    return f'<<table border="0" cellspacing="0" cellpadding="0">{rows}</table>>'


def _small(text: str) -> str:
    return f'<font point-size="{SMALL}">{_text(text)}</font>'


def _legend(figure: Figure) -> str:
    used = {box.kind for panel in figure.panels for box in boxes_in(panel.contents)}
    cells = [
        f'<td bgcolor="{look.fill}" color="{INK}" border="{2 if look.outline == "bold" else 1}"'
        + (f' style="{look.outline}"' if look.outline in ("rounded", "dashed") else "")
        + f'><font point-size="{SMALL}" color="{look.ink}">{kind}</font></td>'
        for kind, look in LOOKS.items()
        if kind in used
    ]
    key = f'<td colspan="{len(cells) + 1}" align="left">{_small(SHARES_KEY)}</td>'
    return f'<table border="0" cellspacing="3" cellpadding="3"><tr>{"".join(cells)}<td></td></tr><tr>{key}</tr></table>'


def _text(text: str) -> str:
    """Graphviz reads both markup and backslash escapes in a label."""
    return html.escape(printable(text)).replace("\\", "\\\\")


def _tooltip(lines: Sequence[str]) -> str:
    return str(graphviz.nohtml("&#10;".join(map(_text, lines))))
