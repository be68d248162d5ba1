"""Writes a figure as a Mermaid flowchart, for READMEs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from archspec.views.diagram.captions import Caption
from archspec.views.diagram.dot import MARK
from archspec.views.diagram.figure import Figure
from archspec.views.diagram.palette import INK, LOOKS, REGION, RULE
from archspec.views.diagram.sketch import Box, Frame, boxes_in

_OUTLINES = {"bold": ",stroke-width:2px", "dashed": ",stroke-dasharray:4 3"}


def to_mermaid(figure: Figure, across: bool) -> str:
    direction = "LR" if across else "TB"
    lines = [f"%% {MARK}"]
    for panel in figure.panels:
        heading = panel.heading or Caption(figure.title)
        lines += [f'subgraph {panel.id}["{_first_line(heading)}"]', f"  direction {direction}"]
        lines += (f"  {line}" for line in _contents(panel.contents))
        for edge in panel.edges:
            label = f'|"{edge.label}"|' if edge.label else ""
            lines.append(
                f"  {edge.source} {'-.->' if edge.is_aside else '-->'}{label} {edge.target}"
            )
        lines += ["end", f"style {panel.id} fill:#ffffff,stroke:{RULE},color:{INK}"]
    used = {box.kind for panel in figure.panels for box in boxes_in(panel.contents)}
    looks = {kind: look for kind, look in LOOKS.items() if kind in used}
    lines += ['subgraph legend["legend"]', "  direction LR"]
    lines += (f'  legend_{kind}["{kind}"]:::is_{kind}' for kind in looks)
    lines += ["end", f"style legend fill:#ffffff,stroke:{RULE},color:{INK}"]
    for kind, look in looks.items():
        outline = _OUTLINES.get(look.outline, "")
        lines.append(f"classDef is_{kind} fill:{look.fill},color:{look.ink},stroke:{INK}{outline}")
    lines.append(f"classDef is_terminal fill:#ffffff,stroke:none,color:{INK}")
    return f"flowchart {direction}\n" + "".join(f"  {line}\n" for line in lines)


def _contents(contents: Sequence[Box | Frame]) -> Iterator[str]:
    for part in contents:
        caption = part.caption
        if isinstance(part, Frame):
            yield f'subgraph {part.id}["{_first_line(caption)}"]'
            yield from (f"  {line}" for line in _contents(part.contents))
            yield "end"
            yield f"style {part.id} fill:{REGION},stroke:{RULE},color:{INK}"
        else:
            text = "<br>".join(
                filter(
                    None, (_first_line(caption), _text(caption.arguments), _text(caption.figures))
                )
            )
            is_round = part.kind in LOOKS and LOOKS[part.kind].outline == "rounded"
            opening, closing = ("(", ")") if is_round else ("[", "]")
            yield f'{part.id}{opening}"{text}"{closing}:::is_{part.kind}'


def _first_line(caption: Caption) -> str:
    name = f"{caption.name}: " if caption.name else ""
    return _text(f"{name}{caption.title} {caption.repeats}".strip()) or " "


def _text(text: str) -> str:
    """Mermaid reads HTML, Markdown and maths in a label. Each mark becomes an entity."""
    marks = (
        r"""[!"#$&'*;<>@\[\\\]^`{|}~]|%%|:(?! )|(?<![^\W_])_|_(?![^\W_])|^[-+]|(?<=\d)[.)](?= )"""
    )
    return re.sub(marks, lambda found: "".join(f"#{ord(mark)};" for mark in found[0]), text)
