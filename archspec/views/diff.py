"""What differs between two networks, as lines of text or as data."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from archspec.graph.ir import Cost, Graph, Item
from archspec.graph.kinds import show
from archspec.graph.ops import Shape, show_shape
from archspec.language.compiler import Compiled
from archspec.views import labels
from archspec.views.alignment import MARKS, Change, find_changes


def _side(graph: Graph, item: Item | None) -> dict[str, Any] | None:
    if item is None:
        return None
    return {
        "path": item.path,
        "call": labels.call(item),
        "shape": list(graph.nodes[item.output].shape),
        "params": item.cost.params,
        "macs": item.cost.macs,
    }


def _totals(network: Compiled) -> dict[str, Any]:
    graph = network.graph
    return {
        "name": network.name,
        "input": list(graph.input_shape),
        "outputs": [list(shape) for shape in graph.output_shapes],
        "params": graph.cost.params,
        "macs": graph.cost.macs,
    }


def _recipe_changes(before: Compiled, after: Compiled) -> dict[str, dict[str, Any]]:
    return {
        key: {"before": value, "after": after.recipe[key]}
        for key, value in before.recipe.items()
        if value != after.recipe[key]
    }


def diff_data(before: Compiled, after: Compiled) -> dict[str, Any]:
    changes = [
        {
            "change": change.kind,
            "before": _side(before.graph, change.before),
            "after": _side(after.graph, change.after),
            "details": list(change.details),
        }
        for change in find_changes(before.graph, after.graph)
    ]
    recipe = _recipe_changes(before, after)
    return {"before": _totals(before), "after": _totals(after), "changes": changes, "train": recipe}


def diff_lines(before: Compiled, after: Compiled) -> Iterator[str]:
    changes = find_changes(before.graph, after.graph)
    yield from (_line(change, before.graph, after.graph) for change in changes)
    if not changes:
        yield "the networks are the same"
    for key, change in _recipe_changes(before, after).items():
        yield f"~ train.{key}: {show(change['before'])} -> {show(change['after'])}"
    yield ""
    old, new = before.graph, after.graph
    outputs = (", ".join(map(show_shape, graph.output_shapes)) for graph in (old, new))
    yield f"Output: {' -> '.join(dict.fromkeys(outputs))}"
    yield f"Parameters: {_from_to(old.cost.params, new.cost.params)}"
    yield f"MACs: {_from_to(old.cost.macs, new.cost.macs)}"


def _from_to(old: int, new: int) -> str:
    if old == new:
        return f"{old:,}"
    return f"{old:,} -> {new:,} ({new - old:+,}{f', {new / old - 1:+.1%}' if old else ''})"


def _line(change: Change, before: Graph, after: Graph) -> str:
    old, new = change.before, change.after
    item = new or old
    assert item
    shapes: list[Shape] = [
        graph.nodes[side.output].shape for graph, side in ((before, old), (after, new)) if side
    ]
    was, now = (side.cost if side else Cost() for side in (old, new))
    effects = [" -> ".join(dict.fromkeys(map(show_shape, shapes)))]
    for step, what in ((now.params - was.params, "parameters"), (now.macs - was.macs, "MACs")):
        effects += [f"{'+' * (step > 0)}{labels.compact(step)} {what}"] * bool(step)
    details = [*change.details[:3], *["..."] * (len(change.details) > 3)]
    what = labels.call(item) + (f" ({'; '.join(details)})" if details else "")
    return f"{MARKS[change.kind]} {item.path}: {what}  [{', '.join(effects)}]"
