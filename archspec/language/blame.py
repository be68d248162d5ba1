"""Chooses where an error inside blocks points: the place that the user would edit."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from archspec.diagnostics import Diagnostic, Span

_LONGEST_TRAIL = 6


class CallSite(NamedTuple):
    block: str
    span: Span
    origins: tuple[Span, ...]  # of its arguments


def for_step(
    diagnostic: Diagnostic,
    trail: Sequence[CallSite],
    origins: Iterable[Span],
    alterations: Sequence[Span],
) -> Diagnostic:
    """Point an error about shapes at the step in the sections, with the way in as notes."""
    spans = [*(site.span for site in trail), diagnostic.span]
    notes = [f"in {site.block}, {inner}" for site, inner in zip(trail, spans[1:], strict=True)]
    span = spans[0]
    if not span.editable:
        arguments = [*origins, *(origin for site in reversed(trail) for origin in site.origins)]
        suspects = (*spans, *arguments, *reversed(alterations))
        span = next((suspect for suspect in suspects if suspect.editable), span)
        notes = [f"at {spans[0]}", *notes] if span.editable else notes
    return replace(diagnostic, span=span, notes=_shortened(notes))


def for_value(
    diagnostic: Diagnostic, trail: Sequence[CallSite], alterations: Sequence[Span]
) -> Diagnostic:
    """Leave an error about a value where that was written, with the calls that led there."""
    span = diagnostic.span
    if not span.editable:
        return for_step(diagnostic, trail, (), alterations)
    notes = [
        f"in {site.block}, called at {site.span}"
        for site in reversed(trail)
        if site.span.editable and (site.span.source, site.span.line) != (span.source, span.line)
    ]
    return replace(diagnostic, notes=(*diagnostic.notes, *_shortened(notes)))


def _shortened(notes: list[str]) -> tuple[str, ...]:
    if len(notes) <= _LONGEST_TRAIL:
        return tuple(notes)
    return (*notes[:2], f"... through {len(notes) - 4} more blocks", *notes[-2:])
