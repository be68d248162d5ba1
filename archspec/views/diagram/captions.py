"""The words and figures in a diagram."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from archspec.diagnostics import printable
from archspec.graph.ir import Cost, Graph, Group, Item, Node
from archspec.graph.kinds import show
from archspec.graph.ops import OPS, Shape
from archspec.views import labels

TIMES = "\N{MULTIPLICATION SIGN}"
SHARES_KEY = "P, M: share of the parameters and MACs of the network, or of the opened block"
_LONGEST = 60
_WORDS_ALONE = ("padding", "activation")


class Caption(NamedTuple):
    title: str
    name: str = ""
    arguments: str = ""
    repeats: str = ""
    figures: str = ""
    details: tuple[str, ...] = ()  # lines, for hovering


def shape_text(shape: Shape) -> str:
    return TIMES.join(map(str, shape))


def costs(cost: Cost) -> str:
    return f"{labels.compact(cost.params)} parameters, {labels.compact(cost.macs)} MACs"


class Captions:
    def __init__(self, graph: Graph, letters: Mapping[Group, str]) -> None:
        self.graph, self._letters = graph, letters

    def letter(self, item: Item) -> str:
        """Which of its block's outlines this call has, if there are several."""
        return (
            f" ({self._letters[item]})" if isinstance(item, Group) and item in self._letters else ""
        )

    def terminal(self, name: str, node: int) -> Caption:
        source = self.graph.nodes[node]
        return Caption(
            _short(name), arguments=shape_text(source.shape), details=(printable(source.path),)
        )

    def box(self, run: Sequence[Item], cost: Cost, whole: Cost) -> Caption:
        parts = (("P", cost.params, whole.params), ("M", cost.macs, whole.macs))
        shares = "  ".join(
            f"{letter} {_percent(part / total)}" for letter, part, total in parts if part
        )
        return self.frame(run)._replace(arguments=_short(self._arguments(run[0])), figures=shares)

    def frame(self, run: Sequence[Item]) -> Caption:
        item = run[0]
        names = list(dict.fromkeys(filter(None, (repeat.name for repeat in run))))
        name = ", ".join(names) if len(names) < 3 else f"{names[0]} to {names[-1]}"
        title = labels.callee(item) + self.letter(item)
        if isinstance(item, Node) and item.op == "activation":
            title = item.args["activation"]
        if isinstance(item, Group) and item.kind == "steps":
            title, name = name, ""
        repeats = f"{TIMES}{len(run)}" if len(run) > 1 else ""
        return Caption(_short(title), _short(name), repeats=repeats, details=self._details(run))

    def heading(self, group: Group) -> Caption:
        """Of a block that is drawn on its own, with the sizes of one call."""
        section, *steps = group.path.split("/")
        place = steps[0] if steps[1:] or group.name else section
        figures = _short(f"as in {place}")
        # By name, so that they explain the bare numbers on this block's boxes.
        arguments = _short(self._arguments(group, by_name=True), 2 * _LONGEST)
        return self.frame([group])._replace(name="", arguments=arguments, figures=figures)

    def _arguments(self, item: Item, *, by_name: bool = False) -> str:
        if isinstance(item, Node) and item.op == "activation":
            return ""  # it is the box's title
        rank = len(self.graph.nodes[item.output].shape) - 1
        given = labels.given_arguments(item)
        if isinstance(item, Node) and "activation" in item.args and item.activation:
            given["activation"] = item.activation
        if isinstance(item, Node) and item.op in ("max_pool", "avg_pool"):
            given = {"pool_size": None} | given | {"pool_size": item.args["pool_size"]}
        args = item.args if isinstance(item, Node) else {}
        # Strides may come from the spec's defaults.
        if (strides := args.get("strides")) and strides != args.get("pool_size", (1,) * rank):
            given.setdefault("strides", strides[0] if len(set(strides)) == 1 else strides)
        order = labels.positional(item)
        words, is_in_order = [], not by_name
        for position, (name, value) in enumerate(given.items()):
            is_in_order &= order[position : position + 1] == (name,)
            words.append(_argument(name, value, rank, is_in_order))
        return ", ".join(words)

    def _details(self, run: Sequence[Item]) -> tuple[str, ...]:
        first, last = run[0], run[-1]
        cost, whole = Cost.total(item.cost for item in run), self.graph.cost
        shapes = ", ".join(shape_text(self.graph.nodes[source].shape) for source in first.inputs)
        lines = [
            first.path if first is last else f"{first.path} to {last.path}",
            *(f"{name}: {show(value)}" for name, value in _effective(first).items()),
            f"{shapes} to {shape_text(self.graph.nodes[last.output].shape)}",
        ]
        for count, total, what in (
            (cost.params, whole.params, "parameters"),
            (cost.macs, whole.macs, "MACs"),
        ):
            lines += (
                [f"{count:,} {what}, {_percent(count / total)} of the network's"] if count else []
            )
        return tuple(_short(line, 200) for line in lines)


def _effective(item: Item) -> dict[str, object]:
    """A block's given arguments, or a layer's that differ from its op's defaults."""
    if isinstance(item, Group):
        return dict(item.given)
    declared = OPS[item.op].args
    return {
        name: value
        for name, value in item.args.items()
        if (set(value) if isinstance(value, tuple) else [value])
        not in ({declared[name].default}, [declared[name].default])
    }


def _argument(name: str, value: object, rank: int, is_in_order: bool) -> str:
    """As papers write it: 3x3, stride 2, valid."""
    if name in ("kernel_size", "pool_size"):
        sizes = value if isinstance(value, list | tuple) else [value] * max(1, rank)
        return TIMES.join(map(show, sizes))
    if isinstance(value, bool):
        return f"{'' if value else 'no '}{name.removeprefix('use_')}"
    text = labels.value_text(name, value)
    if name == "strides":
        return f"stride {text}"
    return (
        text
        if is_in_order or (name in _WORDS_ALONE and isinstance(value, str))
        else f"{name} {text}"
    )


def _percent(share: float) -> str:
    return "<0.1%" if share < 0.0005 else f"{share:.{int(share < 0.0995)}%}"


def _short(text: str, longest: int = _LONGEST) -> str:
    return printable(
        text if len(text) <= longest else f"{text[: longest - 1]}\N{HORIZONTAL ELLIPSIS}"
    )
