"""Source positions, the errors that users see, and how they are printed."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal

Owner = Literal["user", "shipped", "builtin"]

# For a pattern's [...]. Python's \w lacks the marks that write vowels in Hindi, Thai and others.
LETTERS = r"\w\u0300-\u1dff\u200c\u200d\u3099\u309a"
_WIDEST_EXCERPT = 100
_UNPRINTABLE = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


@dataclass(frozen=True, eq=False)
class Source:
    """A file, or one `--set`, under the name by which messages call it."""

    name: str
    text: str = field(repr=False)
    owner: Owner = "user"

    @cached_property
    def _lines(self) -> list[str]:
        return re.split("[\n\x85\u2028\u2029]", self.text)  # YAML's line breaks

    def line(self, number: int) -> str:
        return self._lines[number - 1] if number <= len(self._lines) else ""


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of one line. Lines and columns count from 1."""

    source: Source
    line: int
    column: int
    width: int = 1

    def __str__(self) -> str:
        return f"{printable(self.source.name)}:{self.line}:{self.column}"

    @property
    def editable(self) -> bool:
        return self.source.owner == "user"

    def narrowed_to(self, word: str) -> Span:
        """The first place where `word` stands inside this span, if it does."""
        start = self.column - 1
        text = self.source.line(self.line)[start : start + self.width]
        found = re.search(rf"(?<![\w$]){re.escape(word)}(?!\w)", text)
        if not found:
            return self
        return Span(self.source, self.line, self.column + found.start(), len(word))

    def excerpt(self) -> list[str]:
        """The source line, and carets under the span."""
        if not self.source.text:
            return []
        start = self.column - 1
        skipped = start - _WIDEST_EXCERPT // 2 if start > _WIDEST_EXCERPT - 10 else 0
        text = self.source.line(self.line)[skipped : skipped + _WIDEST_EXCERPT].rstrip()
        start -= skipped
        carets = "^" * max(1, min(self.width, len(text) - start))
        text = printable(text.replace("\t", "→"))
        return [f"{self.line:>5} | {text}".rstrip(), f"      | {' ' * start}{carets}"]


@dataclass(frozen=True)
class Diagnostic:
    """One mistake in a spec, or one warning about it."""

    message: str
    span: Span
    hint: str | None = None
    notes: tuple[str, ...] = ()
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        lines = [f"{self.span}: {self.severity}: {printable(self.message)}", *self.span.excerpt()]
        lines += [f"  {printable(note)}" for note in self.notes]
        if self.hint:
            lines.append(f"  hint: {printable(self.hint)}")
        return "\n".join(lines)


class ArchspecError(Exception):
    """A problem that the user can mend. It is shown without a traceback."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message, self.hint = message, hint

    def __str__(self) -> str:
        hint = f"\n  hint: {printable(self.hint)}" if self.hint else ""
        return f"error: {printable(self.message)}{hint}"


class SpecError(ArchspecError):
    """Everything that is wrong with a spec, in `diagnostics`."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(diagnostics[0].message, diagnostics[0].hint)
        self.args = self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class Refusal(Exception):
    """A mistake found by code that does not know where in the spec it is working.

    `about` is the argument or the word at fault, for the caller to point at.
    """

    def __init__(self, message: str, hint: str | None = None, about: str | None = None) -> None:
        super().__init__(message)
        self.message, self.hint, self.about = message, hint, about

    def at(self, span: Span) -> Diagnostic:
        place = span.narrowed_to(self.about) if self.about else span
        return Diagnostic(self.message, place, self.hint)


def printable(text: str) -> str:
    """`text` on one line, with nothing in it that a terminal would obey."""
    return re.sub(_UNPRINTABLE, "\ufffd", text)


def install_hint(extra: str) -> str:
    """Also for those who installed a wheel or a git URL, and have no folder."""
    import shlex
    from importlib.metadata import requires

    lines = [line.partition(";") for line in requires("archspec-keras") or ()]
    wanted = [package.strip() for package, _, marker in lines if extra in re.split("['\"]", marker)]
    return f'pip install ".[{extra}]" in archspec\'s folder, or: pip install {shlex.join(wanted)}'


def nearest(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `word` is most likely a misspelling of."""
    return _nearest(word, tuple(candidates))


@lru_cache(32)  # a loop meets the same mistake in every round
def _nearest(word: str, candidates: tuple[str, ...]) -> str | None:
    import difflib

    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(word.lower()[:100], by_lower_case, n=1, cutoff=0.66)
    return by_lower_case[matches[0]] if matches else None


def suggest(word: str, candidates: Iterable[str]) -> str | None:
    """A hint with the nearest spelling or, failing that, a short list of choices."""
    choices = list(dict.fromkeys(candidates))
    if match := nearest(word, choices):
        return f"did you mean '{match}'?"
    return f"choose from {', '.join(choices)}" if 0 < len(choices) <= 20 else None


def listing(items: Iterable[object], conjunction: str = "and") -> str:
    """'a, b and c'."""
    *others, last = map(str, items)
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """'1 layer', '2,000 layers'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
