"""Rows of text as a terminal table, as Markdown or as CSV."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence

from archspec.diagnostics import printable

_GAP = 2
_NARROWEST = 16


def print_table(
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    *,
    right: Collection[int] = (),
    wrap: int | None = 0,
    bold: Collection[int] = (),
) -> None:
    """Fit the terminal by wrapping column `wrap`. `right` are columns, and `bold` are rows.

    rich's own Table measures and renders every cell, which takes longer than compiling the spec.
    """
    from rich.cells import cell_len
    from rich.console import Console
    from rich.segment import Segment, Segments
    from rich.style import Style

    console = Console()
    table = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(cell_len(row[column]) for row in table) for column in range(len(header))]
    spare = console.width - sum(widths) - _GAP * (len(widths) - 1)
    if wrap is not None:
        widths[wrap] = max(min(_NARROWEST, widths[wrap]), widths[wrap] + min(0, spare))

    def lines(row: list[str]) -> Iterable[str]:
        pieces = [""] if wrap is None else _wrapped(row[wrap], widths[wrap])
        for number, piece in enumerate(pieces):
            cells = [
                piece.rstrip() if i == wrap else cell * (number == 0) for i, cell in enumerate(row)
            ]
            gaps = [
                " " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)
            ]
            padded = (
                gap + cell if i in right else cell + gap
                for i, (cell, gap) in enumerate(zip(cells, gaps, strict=True))
            )
            yield (" " * _GAP).join(padded).rstrip()

    segments = []
    for number, row in enumerate(table, -1):
        style = (
            Style(bold=True) if (number < 0 or number in bold) and not console.no_color else None
        )
        segments += [part for line in lines(row) for part in (Segment(line, style), Segment.line())]
        if number < 0:
            segments.append(Segment(f"{'-' * (sum(widths) + _GAP * (len(widths) - 1))}\n"))
    console.print(Segments(segments), crop=False, end="")


def _wrapped(text: str, width: int) -> list[str]:
    """Lines that keep the text's indent, hang by two more, and do not part a key from its value."""
    from rich.cells import cell_len, chop_cells

    if cell_len(text) <= width:
        return [text]
    indent = min(len(text) - len(text.lstrip()), width // 2)
    lines = [" " * indent]
    for pair in re.findall(r"\S+: \S+|\S+", text):
        room = width - indent - 2
        words = [pair] if cell_len(pair) <= room else pair.split()
        for part in (part for word in words for part in chop_cells(word, room)):
            if lines[-1].strip() and cell_len(lines[-1] + part) > width:
                lines.append(" " * (indent + 2))
            lines[-1] += f"{part} "
    return lines


def markdown_text(text: str) -> str:
    """`text` with nothing in it that Markdown would take for markup."""
    return re.sub(
        r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", lambda found: f"\\{found[0]}", printable(text)
    )


def markdown_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], right: Collection[int] = ()
) -> str:
    """The cells are Markdown already."""
    rule = ["--:" if column in right else "---" for column in range(len(header))]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def csv_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def line(row: Sequence[object]) -> str:
        text = io.StringIO()
        # With its usual line end, since that is what makes it quote a carriage return.
        csv.writer(text).writerow(
            f"'{c}" if isinstance(c, str) and re.match(r"\s*[-=+@]| *[\t\r]", c) else c for c in row
        )
        return text.getvalue().removesuffix("\r\n") + "\n"

    return "".join(map(line, (header, *rows)))
