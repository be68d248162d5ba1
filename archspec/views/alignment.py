"""Aligns two networks by their structure, to find what was added, removed or changed."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

from archspec.graph.ir import Graph, Group, Item, Node
from archspec.graph.kinds import show
from archspec.views import labels

MARKS = {"added": "+", "removed": "-", "changed": "~"}
# Steps are matched by the first of these that they share.
Key = Callable[[Item], Hashable]


class Change(NamedTuple):
    kind: Literal["added", "removed", "changed"]
    before: Item | None
    after: Item | None
    details: tuple[str, ...] = ()


def find_changes(before: Graph, after: Graph) -> list[Change]:
    return _Comparison(before, after).changes()


class _Comparison:
    """Shapes and costs play no part in it, as one edit changes those of all later steps."""

    def __init__(self, before: Graph, after: Graph) -> None:
        self.before, self.after = before, after
        self._numbers: dict[Hashable, int] = {}
        self._forms: dict[Item, int] = {}
        # A skip connection's far end is compared once both graphs are aligned.
        self._counterparts: dict[int, int] = {0: 0}
        self._jumps: dict[Item, tuple[int, ...]] = {}
        for graph in (before, after):
            self._find_jumps(graph.sections, 0, is_merge=False)

    def changes(self) -> list[Change]:
        old, new = self.before.nodes[0], self.after.nodes[0]
        found = [Change("changed", old, new)] * (old.shape != new.shape)
        sections = _align(self.before.sections, self.after.sections, [labels.callee])
        return found + [change for pair in sections for change in self._pair(*pair)]

    def _find_jumps(self, items: Sequence[Item], start: int, *, is_merge: bool) -> None:
        """Note each item that reads something other than what stands before it."""
        previous = start
        ends = [item.output for item in items[:-1]]
        for item in items:
            if isinstance(item, Group):
                self._find_jumps(item.children, item.input, is_merge=item.kind == "merge")
            sources = item.inputs
            if sources != (previous,) and not (is_merge and list(sources) == ends):
                self._jumps[item] = sources
            elif isinstance(item, Group) and item.output != _last_output(item):
                self._jumps[item] = (item.output,)
            if not is_merge and labels.callee(item) != "aux":
                previous = item.output

    def _form(self, item: Item) -> int:
        """Equal for the same layers with the same arguments."""
        if item not in self._forms:
            inside = item.args if isinstance(item, Node) else list(map(self._form, item.children))
            key = (labels.callee(item), show(inside), show(_weight(item)), item in self._jumps)
            self._forms[item] = self._numbers.setdefault(key, len(self._numbers))
        return self._forms[item]

    def _sequence(self, old: Sequence[Item], new: Sequence[Item]) -> Iterator[Change]:
        keys: list[Key] = [
            lambda item: (item.name, self._form(item)),
            lambda item: (item.name, labels.call(item)),
            lambda item: item.name or item,
            self._form,
            labels.call,
            labels.callee,
        ]
        for pair in _align(old, new, keys):
            yield from self._pair(*pair)

    def _pair(self, old: Item | None, new: Item | None) -> Iterator[Change]:
        if old is None or new is None:
            item, graph = (old, self.before) if old else (new, self.after)
            assert item
            is_section = isinstance(item, Group) and item.kind == "section"
            for part in item.children if isinstance(item, Group) and is_section else [item]:
                skips = tuple(f"from {_owner(graph, node)}" for node in self._jumps.get(part, ()))
                yield Change("removed", part, None) if old else Change("added", None, part, skips)
            return
        details = [*self._rewiring(old, new), *_own_differences(old, new)]
        inner: list[Change] = []
        if isinstance(old, Group) and isinstance(new, Group) and old.callee == new.callee:
            inner = list(self._sequence(old.children, new.children))
            if old.kind == "block" and inner:
                # A block's call is the line that the user would edit.
                details = details or list(dict.fromkeys(map(_inside, inner)))
                inner = []
            elif old.kind == "block":
                details = list(self._rewiring(old, new))  # other arguments, to the same effect
        if isinstance(old, Node) or isinstance(new, Node) or old.callee != new.callee:
            self._counterparts[old.output] = new.output
        if details:
            yield Change("changed", old, new, tuple(details))
        yield from inner

    def _rewiring(self, old: Item, new: Item) -> Iterator[str]:
        was, now = self._jumps.get(old, ()), self._jumps.get(new, ())
        if tuple(self._counterparts.get(source) for source in was) == now:
            return
        names = [
            ", ".join(_owner(graph, source) for source in sources) or "the step before"
            for graph, sources in ((self.before, was), (self.after, now))
        ]
        if names[0] != names[1]:  # else the step that it reads has itself changed
            yield f"from {names[0]} -> {names[1]}"


def _last_output(group: Group) -> int:
    main_line = [child for child in group.children if labels.callee(child) != "aux"]
    return main_line[-1].output if main_line else group.input


def _owner(graph: Graph, node: int) -> str:
    """The outermost named step that ends in this node."""
    named = (item.name for item in graph.walk() if item.name and item.output == node)
    return next(named, graph.nodes[node].path)


def _weight(item: Item) -> object:
    return item.given["weight"] if isinstance(item, Group) and item.kind == "aux" else None


def _align(
    old: Sequence[Item], new: Sequence[Item], keys: Sequence[Key]
) -> Iterator[tuple[Item | None, Item | None]]:
    """Pairs in order. What one key leaves unmatched is tried with the next."""
    if not (old and new and keys):
        yield from ((item, None) for item in old)
        yield from ((None, item) for item in new)
        return
    left, right = list(map(keys[0], old)), list(map(keys[0], new))
    # Matching is quadratic on long runs of equal steps, so the common ends are taken first.
    head = _common(left, right)
    tail = _common(left[head:][::-1], right[head:][::-1])
    matcher = SequenceMatcher(None, left[head : len(left) - tail], right[head : len(right) - tail])
    yield from zip(old[:head], new[:head], strict=True)
    for verdict, *ends in matcher.get_opcodes():
        a, b, c, d = (head + end for end in ends)
        if verdict == "equal":
            yield from zip(old[a:b], new[c:d], strict=True)
        else:
            yield from _align(old[a:b], new[c:d], keys[1:])
    yield from zip(old[len(old) - tail :], new[len(new) - tail :], strict=True)


def _common(left: Sequence[Hashable], right: Sequence[Hashable]) -> int:
    unequal = (i for i, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(unequal, min(len(left), len(right)))


def _own_differences(old: Item, new: Item) -> list[str]:
    if labels.callee(old) != labels.callee(new):
        return [f"was {labels.call(old)}"]
    was, now = (item.args if isinstance(item, Node) else item.given for item in (old, new))
    return [
        f"{name} {_value(was, name)} -> {_value(now, name)}"
        for name in {**was, **now}
        if was.get(name) != now.get(name)
    ]


def _value(arguments: Any, name: str) -> str:
    value = arguments.get(name, "default")
    return show(value[0] if isinstance(value, tuple) and len(set(value)) == 1 else value)


def _inside(change: Change) -> str:
    item = change.after or change.before
    assert item
    if change.kind != "changed":
        return f"{MARKS[change.kind]}{labels.call(item)}"
    callee, details = labels.callee(item), ", ".join(change.details)
    return details if details.startswith(f"{callee} ") else f"{callee}: {details}"
