"""What `$names` mean at one place in a spec, and the evaluation of YAML there.

Each value carries the place where it was written, so that an error in a block's depths can point
at the argument or the `--set` that caused it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from archspec.diagnostics import Diagnostic, Refusal, Span, SpecError, nearest
from archspec.graph.ir import Node
from archspec.graph.kinds import Kind, Mismatch
from archspec.language import habits
from archspec.language.document import Entry, Scalar, Seq, Yaml, texts
from archspec.language.expressions import REFERENCE, Evaluation, LimitExceeded, Tensor, references
from archspec.language.reader import MAX_DEPTH
from archspec.language.report import Exhausted, Report, Reported

MAX_TOTAL_OPERATIONS = 2_000_000


class Value(NamedTuple):
    data: Any
    origin: Span
    parts: Mapping[Any, Value] | None = None  # a written list's or mapping's items
    depth: int = 0

    def part(self, key: Any) -> Value:
        return self.parts[key] if self.parts else Value(self.data[key], self.origin)


@dataclass
class Body:
    """The sections together, or one call of a block. A tensor that is None has failed."""

    input: Node | None
    declared: Collection[str]
    results: dict[str, Node | None] = field(default_factory=dict)
    in_branches: set[str] = field(default_factory=set)

    def result(self, name: str, report: Report) -> Node | None:
        if name == "input":
            return self.input
        if name in self.results:
            return self.results[name]
        if name in self.in_branches:
            raise Refusal(
                f"'{name}' is inside branches, so it has several results", "name the merge"
            )
        if name not in self.declared:
            match = nearest(name, [*self.declared, "input"])
            hint = f"did you mean '{match}'?" if match else "a block sees only its own steps' names"
            raise Refusal(f"no step is named '{name}'", hint)
        if report.failed:
            return None
        raise Refusal(f"the step '{name}' has not run at this point")


@dataclass
class Globals:
    """What all scopes share."""

    report: Report
    params: dict[str, Value | None] = field(default_factory=dict)
    operations: int = 0

    def spend(self, operations: int, span: Span) -> None:
        self.operations += operations
        if self.operations > MAX_TOTAL_OPERATIONS:
            message = f"the spec's expressions take over {MAX_TOTAL_OPERATIONS:,} operations in all"
            raise Exhausted(Diagnostic(message, span))


@dataclass(slots=True)
class Scope:
    shared: Globals
    values: Mapping[str, Value | None] = field(default_factory=dict)  # loops, let and parameters
    body: Body | None = None
    incoming: Callable[[], Node | None] | None = None  # lazy: its `from` may never be needed

    def with_values(self, values: Mapping[str, Value | None]) -> Scope:
        return Scope(self.shared, {**self.values, **values}, self.body, self.incoming)

    def entering(self, incoming: Callable[[], Node | None]) -> Scope:
        return Scope(self.shared, self.values, self.body, incoming)

    def evaluate(self, node: Yaml) -> Value:
        """Raises `SpecError`, or `Reported` if it depends on an earlier mistake."""
        if node.rejected:
            raise Reported
        if isinstance(node, Scalar):
            if isinstance(node.value, str) and "$" in node.value:
                return self._expression(node.value, node.span)
            return Value(node.value, node.span)
        parts: dict[Any, Value]
        if isinstance(node, Seq):
            parts = dict(enumerate(map(self.evaluate, node.items)))
            data: Any = [part.data for part in parts.values()]
        else:
            parts = {key: self.evaluate(entry.value) for key, entry in node.entries.items()}
            data = {key: part.data for key, part in parts.items()}
        depth = 1 + max((part.depth for part in parts.values()), default=0)
        if depth > MAX_DEPTH:
            raise Exhausted(Diagnostic(f"this value nests more than {MAX_DEPTH} deep", node.span))
        self._within_limits(node.span, lambda evaluation: evaluation.spend_on_items(data), [])
        return Value(data, _blame(node.span, parts.values()), parts, depth)

    def read(self, kind: Kind, subject: str, value: Value) -> Any:
        """The value in its kind's canonical form."""

        def evaluate_text(text: str) -> Any:
            try:
                return self.text_value(text, value.origin)
            except Exhausted:
                raise
            except SpecError as error:
                raise Mismatch(error.hint or error.message) from None

        try:
            return kind.read(subject, value.data, evaluate_text)
        except Refusal as refusal:
            words = (
                " ".join(map(str, value.data)) if isinstance(value.data, list) else str(value.data)
            )
            hint = habits.for_missing_dollar(words, self.names()) or refusal.hint
            raise SpecError(Diagnostic(refusal.message, value.origin, hint)) from None

    def text_value(self, text: str, origin: Span) -> Any:
        """What text without a `$` means where a number or a list is expected."""
        return self._within_limits(origin, lambda evaluation: evaluation.text_value(text), [])

    def names(self) -> list[str]:
        tensors = ["in", "input", *self.body.results] if self.body else []
        return [*self.values, *self.shared.params, *tensors]

    def _expression(self, text: str, span: Span) -> Value:
        used: list[Value] = []
        data = self._within_limits(span, lambda evaluation: evaluation.run(text), used)
        if used and REFERENCE.fullmatch(text):
            # A value that is only handed on keeps its origin, unless the user cannot edit that.
            return (
                used[0]
                if used[0].origin.editable or not span.editable
                else used[0]._replace(origin=span)
            )
        depth = max((value.depth for value in used), default=0) + text.count("[")
        return Value(data, _blame(span, used), None, depth if isinstance(data, list) else 0)

    def _within_limits(
        self, span: Span, work: Callable[[Evaluation], Any], used: list[Value]
    ) -> Any:
        evaluation = Evaluation(lambda name: self._look_up(name, used))
        try:
            result = work(evaluation)
        except LimitExceeded as refusal:
            raise Exhausted(refusal.at(span)) from None
        except Refusal as refusal:
            self.shared.spend(evaluation.operations, span)
            raise SpecError(refusal.at(_blame(span, reversed(used)))) from None
        self.shared.spend(evaluation.operations, span)
        return result

    def _look_up(self, name: str, used: list[Value]) -> Any:
        if name not in self.values and self.body and self.incoming:
            if name == "in":
                return _tensor(self.incoming())
            if name == "input" or name in self.body.declared:
                return _tensor(self.body.result(name, self.shared.report))
        holder = self.values if name in self.values else self.shared.params
        if name not in holder:
            raise Refusal(f"${name} is not defined here", self._hint_for(name), f"${name}")
        if (value := holder[name]) is None:
            raise Reported
        used.append(value)
        return value.data

    def _hint_for(self, name: str) -> str | None:
        if self.body is None and name in ("in", "input", "i"):
            return "outside a step, only params can be used"
        if name == "i":
            return (
                "$i counts the rounds of a loop around this step; a block does not see its caller's"
            )
        match = nearest(name, self.names())
        return f"did you mean ${match}?" if match else None


def _tensor(node: Node | None) -> Tensor:
    if node is None:
        raise Reported
    return Tensor(node.shape)


def _blame(span: Span, sources: Iterable[Value]) -> Span:
    """`span` or, if the user cannot edit it, the first of `sources` that they can."""
    return span if span.editable else next((v.origin for v in sources if v.origin.editable), span)


def evaluate_params(params: Mapping[str, Entry], report: Report) -> Scope:
    """The scope that holds a spec's params, each evaluated after those that it uses."""
    scope = Scope(Globals(report, dict.fromkeys(params)))
    uses = {
        name: [used for text in texts(entry.value) for used in references(text) if used in params]
        for name, entry in params.items()
    }
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        circle = error.args[1][::-1]
        place = next(
            (params[n].value.span for n in circle if params[n].key.editable), params[circle[0]].key
        )
        raise SpecError(
            Diagnostic(f"params depend on each other: {' -> '.join(circle[:20])}", place)
        ) from None
    for name in order:
        with report.catching():
            scope.shared.params[name] = scope.evaluate(params[name].value)
    return scope
