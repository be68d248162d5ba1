"""What a word in a spec is: its costs and docs, and where it is defined."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from archspec.diagnostics import LETTERS, Span, SpecError
from archspec.editing.analysis import Analysis
from archspec.editing.completion import describe
from archspec.graph.ir import Cost
from archspec.graph.kinds import show
from archspec.graph.ops import OPS, show_shape
from archspec.language.document import plain
from archspec.language.library import BUILTINS, find_block
from archspec.language.loader import find_spec
from archspec.language.syntax import Block, Step
from archspec.language.workspace import StepRun
from archspec.views.tables import markdown_text

_WORD = rf"\$[{LETTERS}]+|[{LETTERS}./-]+"


class Meaning(NamedTuple):
    markdown: str
    definition: tuple[Path, int, int] | None = None  # with its line and column, from 1


def shape_hints(analysis: Analysis) -> Iterator[tuple[int, str]]:
    """By line. Of several steps on a line, the first holds the others."""
    seen = set()
    for step, _ in analysis.steps():
        if (runs := analysis.workspace.runs.get(step)) and step.span.line not in seen:
            seen.add(step.span.line)
            yield step.span.line, _shapes(runs)


def _shapes(runs: list[StepRun]) -> str:
    shapes = list(dict.fromkeys(show_shape(run.shape) for run in runs))
    return ", ".join(shapes) if len(shapes) < 3 else f"{shapes[0]} to {shapes[-1]}"


def meaning(analysis: Analysis, text: str, line: int, column: int) -> Meaning | None:
    """`text` is that of the line. Both numbers count from 1."""
    spec = analysis.workspace.spec
    words = (m for m in re.finditer(_WORD, text) if m.start() < column <= m.end() + 1)
    if spec is None or not (found := next(words, None)):
        return None
    word, before = found[0], [p for p in analysis.steps() if p[0].span.line <= line]
    step, block = max(
        before,
        key=lambda p: (p[0].span.line, p[0].span.column <= column, p[0].span.column),
        default=(None, None),
    )
    if word.endswith((".yaml", ".yml")) or text.startswith("extends:"):
        try:
            path = find_spec(word, Path(analysis.reference).parent, spec.span).path
        except SpecError:
            return None
        return Meaning(markdown_text(str(path)), (path, 1, 1))
    name = word.removeprefix("$").partition(".")[0]
    entries = spec.params | (block.params | block.lets if block else {})
    if name in entries and (word[0] == "$" or not step or step.span.line != line):
        entry = entries[name]
        return Meaning(
            markdown_text(f"{name}: {show(plain(entry.value))}"), _place(analysis, entry.key)
        )
    is_called = step and step.span.line == line and step.callee == word
    costs = _costs(analysis, step) if step and is_called else ""
    if word in OPS:
        return Meaning(f"`{word}`\n\n{OPS[word].doc}{costs}")
    if callee := _replaced(block) if word == "super" else find_block(word, spec.blocks):
        return Meaning(describe(callee) + costs, _place(analysis, callee.span))
    if named := (block or spec).body.named_steps().get(name):
        return Meaning(
            f"`{name}`{_costs(analysis, named)}", _place(analysis, named.keys["name"].key)
        )
    if step and step.callee in OPS and (arg := OPS[step.callee].args.get(word)):
        return Meaning(f"`{word}`: {arg.kind.expects}")
    return Meaning(costs.strip()) if costs else None


def _replaced(block: Block | None) -> Block | None:
    return block and (block.replaces[0] if block.replaces else find_block(block.name, {}))


def _costs(analysis: Analysis, step: Step) -> str:
    if not (runs := analysis.workspace.runs.get(step)):
        return ""
    cost = Cost.total(run.cost for run in runs)
    calls = f", in {len(runs)} calls" if runs[1:] else ""
    return f"\n\nOutput {_shapes(runs)}; {cost.params:,} parameters and {cost.macs:,} MACs{calls}"


def _place(analysis: Analysis, span: Span) -> tuple[Path, int, int] | None:
    path = (
        BUILTINS
        if span.source.owner == "builtin"
        else analysis.workspace.files.get(span.source.name)
    )
    return (path, span.line, span.column) if path else None
