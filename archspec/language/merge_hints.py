"""Explains why the branches of a merge do not fit together."""

from collections.abc import Mapping
from math import prod

from archspec.graph.ir import Group, Node


def explain(merge: str, branches: Mapping[int, Group], results: Mapping[int, Node]) -> str | None:
    """Compare the first branch with the first whose size differs. Both map from branch numbers."""
    first, *others = results
    other = next((n for n in others if results[n].shape[:-1] != results[first].shape[:-1]), None)
    if other is None:
        return "a 1x1 convolution can give a branch the channels of the others"
    if len(results[first].shape) != len(results[other].shape):
        return "keepdims: true makes a global pool keep its rank" if merge == "multiply" else None
    for verb, describe in (("has stride", _stride), ("pads", _padding)):
        mine, theirs = describe(branches[first]), describe(branches[other])
        if mine != theirs and mine and theirs:
            return f"branch {first} {verb} {mine} and branch {other} {verb} {theirs}"
    shrinking = [n for n in (first, other) if _padding(branches[n]) == "'valid'"]
    return (
        f"branch {shrinking[0]} pads 'valid', which shrinks it; 'same' does not"
        if shrinking
        else None
    )


def _stride(branch: Group) -> str:
    return f"{prod(node.windows[0].stride for node in branch.nodes() if node.windows):g}"


def _padding(branch: Group) -> str | None:
    paddings = {
        node.args.get("padding")
        for node in branch.nodes()
        if any(window.extent > 1 for window in node.windows or ())
    }
    return next((f"'{padding}'" for padding in ("valid", "same") if padding in paddings), None)
