"""YAML text to a document, by the rules of YAML 1.2 and within the size limits.

It is built from the parser's events because PyYAML's own composer reads YAML 1.1, keeps the last
of two equal keys, and crashes on deep nesting.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from archspec.diagnostics import Diagnostic, Source, Span, SpecError
from archspec.language import habits
from archspec.language.document import Entry, Map, Scalar, Seq, Yaml, is_null, items_of
from archspec.language.report import MAX_ERRORS

MAX_BYTES = 1_000_000
MAX_DEPTH = 100
MAX_NODES = 100_000

_WORDS = (
    dict.fromkeys(("", "~", "null", "Null", "NULL"))
    | dict.fromkeys(("true", "True", "TRUE"), True)
    | dict.fromkeys(("false", "False", "FALSE"), False)
)
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_OTHER_BASE = re.compile(r"0o[0-7]{1,100}|0x[0-9a-fA-F]{1,100}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_STANDARD_TAG = re.compile(r"tag:yaml.org,2002:(str|int|float|bool|null|seq|map)")


def scalar_value(text: str) -> Any:
    """What unquoted text means in YAML 1.2."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _OTHER_BASE.fullmatch(text):
        return int(text, 0)
    return float(text) if _FLOAT.fullmatch(text) else text


def read(source: Source, start: int = 0) -> Yaml:
    """The document that begins at column `start` of `source`. Raises `SpecError`."""
    try:
        return _Reader(source, " " * start + source.text[start:]).document()
    except yaml.MarkedYAMLError as error:
        marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and got there first
            raise _too_deep(Span(source, marks[0].line + 1, marks[0].column + 1)) from None
        # A missing colon or bracket is noticed only later; the user edits where it began.
        unfinished = re.search("could not find|end of stream", str(error.problem))
        mark = marks[-1] if unfinished or not source.line(marks[0].line + 1).strip() else marks[0]
        lines = [source.line(mark.line + 1) for mark in marks]
        hint = habits.for_pasted(source.text) or habits.for_syntax(lines)
        span = Span(source, mark.line + 1, mark.column + 1)
        raise _error(f"invalid YAML: {error.problem}", span, hint) from None
    except yaml.reader.ReaderError as error:
        before = source.text.encode()[: error.position].decode(errors="ignore").split("\n")
        span = Span(source, len(before), len(before[-1]) + 1)
        raise _error(f"invalid YAML: {error.reason}", span, "save the file as UTF-8 text") from None


def _too_deep(span: Span) -> SpecError:
    return _error(f"the file nests more than {MAX_DEPTH} deep", span)


def _error(message: str, span: Span, hint: str | None = None) -> SpecError:
    return SpecError(Diagnostic(message, span, hint))


class _Anchored(NamedTuple):
    node: Yaml
    size: int
    height: int


class _Reader:
    def __init__(self, source: Source, text: str) -> None:
        self.source = source
        self.events: Iterator[Any] = yaml.parse(text, Loader=yaml.CSafeLoader)
        self.anchors: dict[str, _Anchored | None] = {}  # None while it is being read
        self.size = 0
        self.deepest = 0
        self.mistakes: list[Diagnostic] = []

    def document(self) -> Yaml:
        found = [
            self.node(next(self.events), depth=0, in_flow=False)
            for event in self.events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
        found = [node for node in found if not is_null(node)]
        if found[1:]:
            raise _error("a second YAML document starts here", found[1].span, "keep one to a file")
        if self.mistakes:
            raise SpecError(*self.mistakes[:MAX_ERRORS])
        return found[0] if found else Scalar(Span(self.source, 1, 1), None, "")

    def span(self, event: Any) -> Span:
        start, end = event.start_mark, event.end_mark
        width = end.column - start.column if end.line == start.line else 1000
        return Span(self.source, start.line + 1, start.column + 1, max(1, width))

    def grow(self, size: int, depth: int, span: Span) -> None:
        self.size += size
        self.deepest = max(self.deepest, depth)
        if self.size > MAX_NODES:
            raise _error(f"the file has over {MAX_NODES:,} nodes, with aliases expanded", span)
        if depth > MAX_DEPTH:
            raise _too_deep(span)

    def node(self, event: Any, depth: int, in_flow: bool) -> Yaml:
        span = self.span(event)
        if isinstance(event, yaml.AliasEvent):
            return self.alias(str(event.anchor), span, depth)
        if event.tag and not _STANDARD_TAG.fullmatch(event.tag):
            raise _error(f"the tag {event.tag} has no meaning in a spec", span)
        if event.anchor:
            self.anchors[event.anchor] = None
        size_before, deepest_before, self.deepest = self.size, self.deepest, 0
        node: Yaml
        if isinstance(event, yaml.ScalarEvent):
            self.grow(1, depth, span)
            node = self.scalar(event, span, in_flow)
        else:
            self.grow(1, depth + 1, span)
            node = self.collection(event, span, depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = _Anchored(
                node, self.size - size_before, self.deepest - depth
            )
        self.deepest = max(self.deepest, deepest_before)
        return node

    def alias(self, name: str, span: Span, depth: int) -> Yaml:
        if name not in self.anchors:
            raise _error(f"no anchor &{name} stands before this alias", span)
        anchored = self.anchors[name]
        if anchored is None:
            raise _error(f"the alias *{name} is inside itself", span)
        self.grow(anchored.size, depth + anchored.height, span)
        return anchored.node

    def scalar(self, event: Any, span: Span, in_flow: bool) -> Scalar:
        text = event.value
        is_text = event.tag.endswith("str") if event.tag else bool(event.style)
        if in_flow and not is_text:
            if text.count("(") > text.count(")"):
                hint = habits.for_split_item(self.source.line(span.line)[span.column - 1 :])
                self.mistakes.append(Diagnostic(f"YAML ends '{text}' at the comma", span, hint))
            elif re.search(r"\sfor \w+ in\s", text):
                hint = "an expression that starts with [ needs quotes around it"
                self.mistakes.append(
                    Diagnostic("YAML takes this expression for a list", span, hint)
                )
        return Scalar(span, text if is_text else scalar_value(text), text)

    def collection(self, start: Any, span: Span, depth: int) -> Yaml:
        items = []
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            items.append(self.node(event, depth, bool(start.flow_style)))
        end = event.end_mark
        if start.flow_style and end and end.line + 1 == span.line:
            span = Span(self.source, span.line, span.column, end.column + 1 - span.column)
        return (
            Seq(span, items)
            if isinstance(start, yaml.SequenceStartEvent)
            else self.mapping(items, span)
        )

    def mapping(self, items: list[Yaml], span: Span) -> Map:
        entries: dict[str, Entry] = {}
        for key, value in zip(items[::2], items[1::2], strict=True):
            if not isinstance(key, Scalar):
                raise _error("a key must be a word, not a list or a mapping", key.span)
            if key.text in entries and ")" not in key.text:  # half a pair is already reported
                note = f"first given at {entries[key.text].key}"
                self.mistakes.append(
                    Diagnostic(f"'{key.text}' is given twice", key.span, notes=(note,))
                )
            entries[key.text] = Entry(key.span, value)
        if "<<" not in entries:
            return Map(span, entries)
        # Merged keys come first, since a block's parameters are positional.
        merged: dict[str, Entry] = {}
        for other in items_of(entries.pop("<<").value):
            if not isinstance(other, Map):
                raise _error("<< merges mappings only", other.span)
            merged |= {key: entry for key, entry in other.entries.items() if key not in merged}
        return Map(span, merged | entries)
