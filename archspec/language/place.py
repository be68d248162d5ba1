"""Where a step runs, and how its errors are reported from there."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from archspec.diagnostics import Diagnostic, Span, SpecError
from archspec.language import blame
from archspec.language.assembly import Siblings
from archspec.language.report import Exhausted, Report
from archspec.language.scope import Scope, Value
from archspec.language.syntax import Block, Spec

Trail = tuple[blame.CallSite, ...]


class Place(NamedTuple):
    scope: Scope
    out: Siblings
    block: Block | None = None
    arguments: Mapping[str, Value | None] = {}  # of that block's call, for `super`
    trail: Trail = ()
    depth: int = 0


class Errors(NamedTuple):
    spec: Spec
    report: Report

    def in_step(self, found: Diagnostic, trail: Trail, origins: Iterable[Span] = ()) -> None:
        blamed = blame.for_step(found, trail, origins, self.spec.alterations)
        self.report.add(blamed, cause=found.span)

    def in_values(self, error: SpecError, place: Place) -> None:
        if isinstance(error, Exhausted):
            raise error
        for found in error.diagnostics:
            self.report.add(blame.for_value(found, place.trail, self.spec.alterations))

    def exhausted(
        self, message: str, span: Span, place: Place, hint: str | None = None
    ) -> Exhausted:
        found = Diagnostic(message, span, hint)
        return Exhausted(blame.for_step(found, place.trail, (), self.spec.alterations))
