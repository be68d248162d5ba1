"""Evaluates expressions: a small subset of Python, interpreted here and never executed."""

from __future__ import annotations

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from archspec.diagnostics import LETTERS, Refusal, suggest
from archspec.graph.kinds import INTEGER, NUMBER, TRUTH, quote, snapped
from archspec.graph.ops import Shape, show_shape
from archspec.language import habits
from archspec.language.functions import FUNCTIONS, power
from archspec.language.reader import scalar_value

MAX_LENGTH = 1_000
MAX_OPERATIONS = 100_000
CHEAP_STEPS = 100  # characters read or names copied, that count as one operation

REFERENCE = re.compile(rf"\$([{LETTERS}]+)")
_QUOTED_OR_REFERENCE = re.compile(rf"""'[^']*'|"[^"]*"|{REFERENCE.pattern}""")
_MARK = "\u01c2"  # a letter to Python's parser, which stands in for `$`
_CONSTANTS = {"true": True, "false": False}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: lambda a, b: a // b if type(a) is type(b) is int else math.floor(snapped(a / b)),
    ast.Mod: operator.mod,
    ast.Pow: power,
}
_ORDERINGS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Tensor(NamedTuple):
    """What `$in`, `$input` and a named result stand for."""

    shape: Shape


class LimitExceeded(Refusal):
    """Too much work was asked for, so compiling stops."""


def references(text: str) -> list[str]:
    return [name for name in _QUOTED_OR_REFERENCE.findall(text) if name]


@lru_cache(maxsize=4096)
def _parse(text: str) -> tuple[ast.expr, dict[str, str]]:
    """The syntax tree, in which the n-th `$name` is the mark and n, and what each stands for."""
    if len(text) > MAX_LENGTH:
        raise LimitExceeded(f"the expression is longer than {MAX_LENGTH:,} characters")
    names: dict[str, str] = {}

    def mark(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        names[marked := f"{_MARK}{len(names)}"] = found[1]
        return f" {marked} "

    source = _QUOTED_OR_REFERENCE.sub(mark, " ".join(text.replace(_MARK, "?").split("\n"))).strip()
    try:
        if "#" in re.sub("""'[^']*'|"[^"]*\"""", "", source):  # Python would drop the rest
            raise SyntaxError
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode="eval").body, names
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        hint = "write $name, without braces" if "${" in text else habits.for_text(text)
        raise Refusal(f"{quote(text)} is not an expression", hint) from None


class Evaluation:
    """One expression being evaluated. `operations` is the work that it has taken."""

    def __init__(self, look_up: Callable[[str], Any]) -> None:
        self.look_up = look_up
        self.operations = 0
        self._names: dict[str, str] = {}
        self._found: dict[str, Any] = {}

    def run(self, text: str) -> Any:
        outer = self._names
        tree, self._names = _parse(text)
        try:
            return self._value(tree, {})
        except ZeroDivisionError:
            raise Refusal("division by zero") from None
        except OverflowError:
            raise Refusal("a number in this expression is not below 2^63") from None
        finally:
            self._names = outer

    def spend(self, operations: int) -> None:
        self.operations += operations
        if self.operations > MAX_OPERATIONS:
            raise LimitExceeded(f"the expression takes over {MAX_OPERATIONS:,} operations")

    def spend_on_items(self, value: Any) -> Any:
        """Charge for every item at every depth, so that lists of lists cannot grow unseen."""
        if isinstance(value, (list, dict)):
            self.spend(len(value))
            for item in value.values() if isinstance(value, dict) else value:
                self.spend_on_items(item)
        return value

    def text_value(self, text: str) -> Any:
        """What text means where a number or a list is expected; itself if it is a mere word."""
        self.spend(len(text) // CHEAP_STEPS)
        value = scalar_value(text.strip())
        if not isinstance(value, str) or value.isidentifier() or "$" in value:
            return value
        return self.run(text)

    def number(self, value: Any) -> Any:
        if type(value) in (int, float) and abs(value) < 2**63:
            return value
        return NUMBER.read("this operand", value, self.text_value)

    def integer(self, value: Any, subject: str) -> int:
        if type(value) is int:
            return value
        return int(INTEGER.read(subject, value, self.text_value))

    def items(self, value: Any) -> list[Any]:
        found = self.text_value(value) if isinstance(value, str) else value
        if not isinstance(found, list):
            raise Refusal(f"a list is expected here, not {quote(value)}")
        return found

    def _truth(self, node: ast.expr, bound: Mapping[str, Any]) -> bool:
        value = self._value(node, bound)
        return value is True or bool(TRUTH.read("a condition", value, self.text_value))

    def _value(self, node: ast.expr, bound: Mapping[str, Any]) -> Any:
        self.operations += 1  # without a call, as this is the innermost loop
        if self.operations > MAX_OPERATIONS:
            self.spend(0)
        value = self._compute(node, bound)
        kind = type(value)
        if kind is Tensor:
            raise Refusal("a tensor is not a value", "use its .channels, .shape, .height or .width")
        if (kind is int or kind is float) and not abs(value) < 2**63:
            raise OverflowError
        # Not to 0, which would swallow an epsilon of 1e-10.
        return (snapped(value) or value) if kind is float else value

    def _compute(self, node: ast.expr, bound: Mapping[str, Any]) -> Any:
        # The commonest nodes come first, and without patterns, which take ten times as long.
        if type(node) is ast.Name:
            return self._name(node.id, bound)
        if type(node) is ast.Constant and type(node.value) in (int, float, str, bool):
            return node.value
        if type(node) is ast.BinOp and type(node.op) in _ARITHMETIC:
            left, right = self._value(node.left, bound), self._value(node.right, bound)
            return self._arithmetic(node.op, left, right)
        if type(node) is ast.Attribute:
            return _attribute(self._compute(node.value, bound), node.attr)
        if type(node) is ast.Subscript:
            return self._subscript(self._value(node.value, bound), node.slice, bound)
        if type(node) is ast.Call:
            return self._call(node, bound)
        match node:
            case ast.List(elts=items):
                return [self.spend_on_items(self._value(item, bound)) for item in items]
            case ast.ListComp(elt=item, generators=loops):
                return [
                    self.spend_on_items(self._value(item, row)) for row in self._rows(loops, bound)
                ]
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return not self._truth(operand, bound)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                number = self.number(self._value(operand, bound))
                return -number if isinstance(sign, ast.USub) else number
            case ast.BoolOp(op=op, values=operands):
                combine = all if isinstance(op, ast.And) else any
                return combine(self._truth(operand, bound) for operand in operands)
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return self._value(body if self._truth(test, bound) else otherwise, bound)
            case ast.Compare():
                return self._chain(node, bound)
        raise self._unsupported(node)

    def _call(self, node: ast.Call, bound: Mapping[str, Any]) -> Any:
        if type(node.func) is not ast.Name or node.keywords or (name := node.func.id)[0] == _MARK:
            raise self._unsupported(node)
        if name not in FUNCTIONS:
            raise Refusal(f"there is no function '{name}'", suggest(name, FUNCTIONS), name)
        return FUNCTIONS[name].call(self, name, [self._value(item, bound) for item in node.args])

    def _unsupported(self, node: ast.expr) -> Refusal:
        shown = re.sub(rf"{_MARK}\d+", lambda n: f"${self._names.get(n[0], '')}", ast.unparse(node))
        hint = "write ** for a power" if "^" in shown else habits.for_text(shown)
        return Refusal(f"{quote(shown)} is not allowed in an expression", hint)

    def _name(self, name: str, bound: Mapping[str, Any]) -> Any:
        if name[0] == _MARK:
            name = self._names[name]
            if name in bound:
                raise Refusal(
                    f"'{name}' is this list's own variable", "write it without the $", f"${name}"
                )
            if name not in self._found:
                self._found[name] = self.look_up(name)
            return self._found[name]
        if name in bound:
            return bound[name]
        if name.lower() in _CONSTANTS:
            return _CONSTANTS[name.lower()]
        if name.lower() in ("yes", "no", "on", "off"):
            return name
        raise Refusal(
            f"'{name}' means nothing here", f"write ${name} for a value, or '{name}' for text", name
        )

    def _rows(
        self, loops: list[ast.comprehension], bound: Mapping[str, Any]
    ) -> Iterator[Mapping[str, Any]]:
        loop = loops[0]
        if not isinstance(loop.target, ast.Name) or loop.target.id[0] == _MARK or loop.is_async:
            raise Refusal(
                "a list's variable is one name without a $", "as in [2**k for k in range(4)]"
            )
        for item in self.items(self._value(loop.iter, bound)):
            self.spend(1)
            row = {**bound, loop.target.id: item}
            if not loop.ifs or all(self._truth(test, row) for test in loop.ifs):
                yield from self._rows(loops[1:], row) if len(loops) > 1 else (row,)

    def _subscript(self, owner: Any, index: ast.expr, bound: Mapping[str, Any]) -> Any:
        if isinstance(owner, dict):
            key = str(self._value(index, bound))
            if key not in owner:
                raise Refusal(f"{quote(owner)} has no key '{key}'", suggest(key, owner))
            return owner[key]
        items = self.items(owner)
        if isinstance(index, ast.Slice):
            parts = (index.lower, index.upper, index.step)
            start, stop, step = (
                self.integer(self._value(p, bound), "an index") if p else None for p in parts
            )
            if step == 0:
                raise Refusal("a slice cannot step by 0")
            return self.spend_on_items(items[start:stop:step])
        position = self.integer(self._value(index, bound), "an index")
        if not -len(items) <= position < len(items):
            raise Refusal(f"{quote(items)} has no index {position}", "indices count from 0")
        return items[position]

    def _arithmetic(self, op: ast.operator, left: Any, right: Any) -> Any:
        if type(left) in (int, float) and type(right) in (int, float):
            return _ARITHMETIC[type(op)](left, right)
        left, right = (
            self.text_value(side) if isinstance(side, str) else side for side in (left, right)
        )
        lists = isinstance(left, list) + isinstance(right, list)
        if lists == 2 and isinstance(op, ast.Add):
            return self.spend_on_items(left + right)
        if lists == 1 and isinstance(op, ast.Mult):
            hint = 'write "[x * 2 for x in LIST]" to scale it, or LIST + LIST to repeat it'
            raise Refusal("a list times a number could scale it or repeat it", hint)
        return _ARITHMETIC[type(op)](self.number(left), self.number(right))

    def _chain(self, node: ast.Compare, bound: Mapping[str, Any]) -> bool:
        left = self._value(node.left, bound)
        for op, operand in zip(node.ops, node.comparators, strict=True):
            right = self._value(operand, bound)
            if type(op) in _ORDERINGS:
                holds = _ORDERINGS[type(op)](self.number(left), self.number(right))
            elif isinstance(op, ast.Eq | ast.NotEq):
                holds = self._equal(left, right) == isinstance(op, ast.Eq)
            elif isinstance(op, ast.In | ast.NotIn):
                holds = any(self._equal(left, item) for item in self.items(right)) == isinstance(
                    op, ast.In
                )
            else:
                raise self._unsupported(node)
            if not holds:
                return False
            left = right
        return True

    def _equal(self, left: Any, right: Any) -> bool:
        self.spend(1)
        if isinstance(left, bool) != isinstance(right, bool) and None not in (left, right):
            message = f"cannot compare {quote(left)} with {quote(right)}: only one is a truth value"
            raise Refusal(message, "use the truth value itself, as in 'when: $flag'")
        if isinstance(left, str) != isinstance(right, str) and None not in (left, right):
            left, right = (
                self.text_value(side) if isinstance(side, str) else side for side in (left, right)
            )
        if isinstance(left, list) and isinstance(right, list):
            return len(left) == len(right) and all(map(self._equal, left, right))
        return bool(self.spend_on_items(left) == right)


def _attribute(owner: Any, name: str) -> Any:
    if not isinstance(owner, Tensor):
        raise Refusal(
            f"{quote(owner)} has no .{name}", "only $in, $input and named results have", name
        )
    shape = owner.shape
    if name in ("channels", "shape"):
        return shape[-1] if name == "channels" else list(shape)
    known = {"height": shape[0], "width": shape[1]} if len(shape) == 3 else {}
    if name not in known:
        hint = suggest(name, ["channels", "shape", *known])
        raise Refusal(f"a tensor of {show_shape(shape)} has no .{name}", hint, name)
    return known[name]
