"""A YAML document whose every part remembers where it was written."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from archspec.diagnostics import Span


@dataclass(slots=True, eq=False)
class Scalar:
    span: Span
    value: Any
    text: str  # as written, so that `name: 010` stays 010
    rejected: bool = False  # its mistake has been reported


@dataclass(slots=True, eq=False)
class Seq:
    span: Span
    items: list[Yaml] = field(default_factory=list)
    rejected: bool = False


class Entry(NamedTuple):
    key: Span
    value: Yaml


@dataclass(slots=True, eq=False)
class Map:
    span: Span
    entries: dict[str, Entry] = field(default_factory=dict)
    rejected: bool = False

    def get(self, key: str) -> Yaml | None:
        """The value of `key`, unless it is missing or `null`."""
        entry = self.entries.get(key)
        return None if entry is None or is_null(entry.value) else entry.value


Yaml = Scalar | Seq | Map


def is_null(node: Yaml) -> bool:
    return isinstance(node, Scalar) and node.value is None


def entries_of(node: Yaml | None) -> dict[str, Entry]:
    return node.entries if isinstance(node, Map) else {}


def items_of(node: Yaml | None) -> list[Yaml]:
    """A list's items. Anything else stands for a list of one, and `null` for none."""
    if node is None or is_null(node):
        return []
    return node.items if isinstance(node, Seq) else [node]


def text_of(node: Yaml | None) -> str | None:
    return node.text if isinstance(node, Scalar) and node.value is not None else None


def plain(node: Yaml) -> Any:
    """The node as lists, dicts and scalars."""
    if isinstance(node, Seq):
        return [plain(item) for item in node.items]
    if isinstance(node, Map):
        return {key: plain(entry.value) for key, entry in node.entries.items()}
    return node.value


def texts(node: Yaml) -> Iterator[str]:
    """Every key and piece of text in the node, but for names and descriptions."""
    if isinstance(node, Seq):
        for item in node.items:
            yield from texts(item)
    elif isinstance(node, Map):
        for key, entry in node.entries.items():
            if key not in ("name", "description"):
                yield key
                yield from texts(entry.value)
    elif isinstance(node.value, str):
        yield node.value
