"""Gathers layers into the graph and its tree, and gives each a place of its own."""

from __future__ import annotations

from collections import Counter

from archspec.graph.ir import Cost, Group, GroupKind, Item, Node
from archspec.graph.ops import Args


class Siblings:
    """The items of one group, while it is being filled."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.items: list[Item] = []
        self._counts: Counter[str] = Counter()

    def place(self, label: str) -> str:
        """A new path: `conv`, then `conv_2`, so that appending a step moves no other."""
        label = label.replace("/", "_")
        unique = label
        while unique in self._counts:
            self._counts[label] += 1
            unique = f"{label}_{self._counts[label]}"
        self._counts[unique] = 1
        return f"{self.path}/{unique}" if self.path else unique

    def open(self, label: str) -> Siblings:
        return Siblings(self.place(label))

    def close(
        self,
        inner: Siblings,
        kind: GroupKind,
        callee: str,
        ends: tuple[Node | None, Node | None],
        name: str | None = None,
        given: Args | None = None,
        parameters: tuple[str, ...] = (),
    ) -> None:
        """Add `inner` as a group between its input and output, unless it is empty or has failed."""
        first, last = ends
        if first and last and (inner.items or kind == "branch"):
            cost = Cost.total(item.cost for item in inner.items)
            group = Group(
                kind,
                inner.path,
                callee,
                given or {},
                tuple(inner.items),
                first.index,
                last.index,
                cost,
                name,
                parameters,
            )
            self.items.append(group)
