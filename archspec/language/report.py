"""Collects diagnostics, so that independent mistakes are all reported in one run."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from archspec.diagnostics import Diagnostic, Span, SpecError

MAX_ERRORS, _MAX_MEETINGS = 20, 1_000


class Reported(Exception):
    """What is being worked out depends on a mistake that has been reported already."""


class Exhausted(SpecError):
    """A limit was passed. Nothing after it is worth checking."""


class Report:
    def __init__(self) -> None:
        self._errors: dict[Hashable, Diagnostic] = {}
        self._meetings = 0
        self._warnings: dict[Hashable, Diagnostic] = {}

    @property
    def failed(self) -> bool:
        return bool(self._errors)

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return _in_reading_order(self._warnings.values())

    def add(self, diagnostic: Diagnostic, cause: Hashable = None) -> None:
        """Keep one error for each place and `cause`, however often a loop or a block meets it."""
        kept = self._errors.setdefault((diagnostic.span, cause), diagnostic)
        self._meetings += 1
        if len(self._errors) >= MAX_ERRORS or self._meetings >= _MAX_MEETINGS:
            raise Exhausted(kept)

    def extend(self, diagnostics: Iterable[Diagnostic]) -> None:
        for diagnostic in diagnostics:
            self.add(diagnostic)

    def error(self, message: str, span: Span, hint: str | None = None, *notes: str) -> None:
        self.add(Diagnostic(message, span, hint, notes))

    def add_note(self, note: str) -> None:
        """To the latest error."""
        key, error = self._errors.popitem()
        self._errors[key] = replace(error, notes=(*error.notes, note))

    def warn(self, message: str, span: Span, hint: str | None = None) -> None:
        if span.editable:
            self._warnings.setdefault(
                (span, message), Diagnostic(message, span, hint, (), "warning")
            )

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Record the block's mistakes and go on after it."""
        try:
            yield
        except Reported:
            pass
        except Exhausted:
            raise
        except SpecError as error:
            self.extend(error.diagnostics)

    def raise_errors(self, *last: Diagnostic) -> None:
        if errors := dict.fromkeys([*self._errors.values(), *last]):
            raise SpecError(*_in_reading_order(errors)) from None


def _in_reading_order(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    return tuple(
        sorted(diagnostics, key=lambda d: (d.span.source.name, d.span.line, d.span.column))
    )
