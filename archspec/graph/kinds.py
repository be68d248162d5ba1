"""The kinds of value that arguments and recipe keys take.

A kind describes itself in words and as JSON Schema, and reads an evaluated value.
"""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Final

from archspec.diagnostics import Refusal, listing, suggest

Schema = dict[str, Any]
# Evaluates text such as `1/255` that stands where a number or a list is expected.
TextEvaluator = Callable[[str], Any]

REQUIRED: Final = object()
TRUTH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
EXPRESSION: Schema = {"type": "string", "pattern": r"\$"}


def show(value: Any) -> str:
    """A value as a spec would spell it."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(show, value))}]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {show(item)}" for key, item in value.items()) + "}"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def quote(value: Any) -> str:
    """A value inside a message."""
    text = f"'{value}'" if isinstance(value, str) else show(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def snapped(number: float) -> float:
    """The integer within 1e-9 of `number`, if there is one."""
    if isinstance(number, float) and abs(number) < 2**63 and abs(math.remainder(number, 1)) <= 1e-9:
        return round(number)
    return number


def is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


class Mismatch(Exception):
    """A value is not of its kind. The argument, if any, is a hint."""


class Kind(ABC):
    expects: str

    @abstractmethod
    def schema(self) -> Schema:
        """What may be written in a spec, expressions and `null` included."""

    @abstractmethod
    def convert(self, value: Any, evaluate: TextEvaluator) -> Any:
        """The value in its canonical form. Raises `Mismatch`."""

    def read(self, subject: str, value: Any, evaluate: TextEvaluator) -> Any:
        try:
            return self.convert(value, evaluate)
        except Mismatch as mismatch:
            message = f"{subject} must be {self.expects}, not {quote(value)}"
            raise Refusal(message, *mismatch.args) from None


class Number(Kind):
    def __init__(
        self,
        *,
        least: float | None = None,
        above: float | None = None,
        most: float | None = None,
        below: float | None = None,
        whole: bool = False,
    ) -> None:
        self.least, self.above, self.most, self.below, self.whole = least, above, most, below, whole
        bounds = {"at least": least, "above": above, "at most": most, "below": below}
        limits = " and ".join(f"{word} {at}" for word, at in bounds.items() if at is not None)
        limits = f"of {limits}" if limits.startswith("at ") else limits
        self.expects = f"a {'whole ' if whole else ''}number {limits}".rstrip()

    def schema(self) -> Schema:
        bounds = {
            "minimum": self.least,
            "exclusiveMinimum": self.above,
            "maximum": self.most,
            "exclusiveMaximum": self.below,
        }
        types = ["integer" if self.whole else "number", "string", "null"]
        return {"type": types} | {word: at for word, at in bounds.items() if at is not None}

    def convert(self, value: Any, evaluate: TextEvaluator) -> Any:
        number = evaluate(value) if isinstance(value, str) else value
        if not is_number(number) or not abs(number) < 2**63:
            raise Mismatch
        if self.whole and not isinstance(number := snapped(number), int):
            raise Mismatch(f"round(...) would make it {math.floor(number + 0.5)}")
        if (
            (self.least is not None and number < self.least)
            or (self.above is not None and number <= self.above)
            or (self.most is not None and number > self.most)
            or (self.below is not None and number >= self.below)
        ):
            raise Mismatch
        return number


class Truth(Kind):
    expects = "true or false"

    def schema(self) -> Schema:
        any_case = (re.sub(r"\w", lambda c: f"[{c[0]}{c[0].upper()}]", w) for w in TRUTH_WORDS)
        return {"type": ["boolean", "string", "null"], "pattern": rf"\$|^({'|'.join(any_case)})$"}

    def convert(self, value: Any, evaluate: TextEvaluator) -> bool:
        if isinstance(value, str):
            value = TRUTH_WORDS.get(value.lower(), value)
        if not isinstance(value, bool):
            raise Mismatch(*(["compare it, as in $depth > 0"] if is_number(value) else []))
        return value


class Choice(Kind):
    def __init__(self, *options: str, called: str | None = None) -> None:
        self.options = options
        self.expects = called or listing(options, "or")

    def schema(self) -> Schema:
        return {"anyOf": [{"enum": [*self.options, None]}, EXPRESSION]}

    def convert(self, value: Any, evaluate: TextEvaluator) -> str:
        if isinstance(value, str) and value in self.options:
            return value
        hint = suggest(value, self.options) if isinstance(value, str) else None
        raise Mismatch(hint if hint and hint.startswith("did") else None)


class Text(Kind):
    expects = "text"

    def schema(self) -> Schema:
        return {"type": ["string", "number", "null"]}

    def convert(self, value: Any, evaluate: TextEvaluator) -> str:
        if not isinstance(value, str) and not is_number(value):
            raise Mismatch
        return str(value)


class ListOf(Kind):
    """A list that is not empty or, with `or_one`, also a single item."""

    def __init__(self, item: Kind, expects: str, *, or_one: bool = False) -> None:
        self.item, self.expects, self.or_one = item, expects, or_one

    def schema(self) -> Schema:
        items = {"type": ["array", "string", "null"], "items": self.item.schema(), "minItems": 1}
        return {"anyOf": [self.item.schema(), items]} if self.or_one else items

    def convert(self, value: Any, evaluate: TextEvaluator) -> Any:
        if isinstance(value, str) and not isinstance(self.item, Text | Choice):
            value = evaluate(value)
        if isinstance(value, list) and value:
            return tuple(self.item.convert(item, evaluate) for item in value)
        if not self.or_one or value == []:
            raise Mismatch
        return self.item.convert(value, evaluate)


class MapOf(Kind):
    """A mapping to values of one kind or, in its place, one of some `words`."""

    def __init__(
        self, item: Kind, expects: str, *, keys: tuple[str, ...] = (), words: tuple[str, ...] = ()
    ) -> None:
        self.item, self.expects, self.keys = item, expects, keys
        self.words = Choice(*words, called=expects)

    def schema(self) -> Schema:
        mapping: Schema = {"type": "object", "additionalProperties": self.item.schema()}
        if self.keys:
            mapping["propertyNames"] = {"enum": list(self.keys)}
        return {"anyOf": [mapping, self.words.schema()]}

    def convert(self, value: Any, evaluate: TextEvaluator) -> Any:
        if not isinstance(value, dict):
            return self.words.convert(value, evaluate)
        if self.keys and not value.keys() <= set(self.keys):
            raise Mismatch
        return {key: self.item.convert(item, evaluate) for key, item in value.items()}


class Configured(Kind):
    """A name alone, or a mapping with `name` and some of that name's options."""

    def __init__(self, names: Choice, options: Mapping[str, Mapping[str, Kind]]) -> None:
        self.names, self.options, self.expects = names, options, names.expects

    def schema(self) -> Schema:
        return {"anyOf": [{"type": "object", "required": ["name"]}, self.names.schema()]}

    def convert(self, value: Any, evaluate: TextEvaluator) -> Any:
        if not isinstance(value, dict):
            return self.names.convert(value, evaluate)
        name = self.names.convert(value.get("name"), evaluate)
        kinds = self.options.get(name, {})
        if value.keys() - {"name", *kinds}:
            raise Mismatch(f"{name} takes {listing(kinds or ['no options'])}")
        given = {
            key: kind.convert(value[key], evaluate) for key, kind in kinds.items() if key in value
        }
        return {"name": name} | given if given else name


NUMBER = Number()
POSITIVE = Number(above=0)
NON_NEGATIVE = Number(least=0)
FRACTION = Number(least=0, below=1)
INTEGER = Number(whole=True)
COUNT = Number(least=0, whole=True)
SIZE = Number(least=1, whole=True)
TRUTH = Truth()
TEXT = Text()
SIZES = ListOf(SIZE, "a whole number of at least 1, or a list with one per axis", or_one=True)
SHAPE = ListOf(SIZE, "a list of whole numbers of at least 1")
NUMBERS = ListOf(NUMBER, "a number, or a list with one per channel", or_one=True)
