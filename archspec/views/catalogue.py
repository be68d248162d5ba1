"""The shipped specs, the built-in blocks and the ops, for `archspec list`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from archspec.graph.kinds import REQUIRED, show
from archspec.graph.ops import OPS, Arg, Family, show_shape
from archspec.graph.ops.arguments import is_weight_option
from archspec.language.compiler import compile_spec
from archspec.language.document import plain
from archspec.language.library import builtin_blocks, shipped_specs
from archspec.language.structures import AUX_WEIGHT
from archspec.language.syntax import Block
from archspec.views.labels import compact
from archspec.views.tables import print_table

Entry = dict[str, Any]


def specs() -> list[Entry]:
    # By path, since a user's file of the same name would win.
    networks = (compile_spec(str(path)) for path in shipped_specs().values())
    return [
        {
            "name": network.name,
            "description": network.description,
            "input": list(network.graph.input_shape),
            "params": network.graph.cost.params,
            "macs": network.graph.cost.macs,
            "settings": network.params,
        }
        for network in networks
    ]


def blocks() -> list[Entry]:
    return [
        {
            "name": name,
            "description": block.description,
            "signature": block_signature(block),
        }
        for name, block in builtin_blocks().items()
    ]


def block_signature(block: Block) -> str:
    return ", ".join(
        key if (default := plain(entry.value)) is None else f"{key}: {show(default)}"
        for key, entry in block.params.items()
    )


def ops() -> list[Entry]:
    found = []
    for op in sorted(OPS.values(), key=lambda op: list(Family).index(op.family)):
        positional = _signature(op.args[name] for name in op.positional)
        named = _signature(arg for arg in op.args.values() if arg.name not in op.positional)
        parts = [f"[{positional}]" * bool(positional), named, "BRANCHES" * (op.family == "merge")]
        found.append(
            {
                "name": op.name,
                "description": op.doc,
                "family": str(op.family),
                "signature": " ".join(filter(None, parts)),
            }
        )
    structures = (
        ("steps", "Groups steps, so that a step's keys apply to all of them.", "STEPS"),
        ("aux", "Taps its input for an auxiliary classifier.", f"steps, weight: {AUX_WEIGHT}"),
    )
    return found + [
        {"name": name, "description": text, "family": "structure", "signature": signature}
        for name, text, signature in structures
    ]


def _signature(args: Iterable[Arg]) -> str:
    return ", ".join(
        arg.name if arg.default is REQUIRED else f"{arg.name}: {show(arg.default)}"
        for arg in args
        if not is_weight_option(arg.name)
    )


LISTS: dict[str, Callable[[], list[Entry]]] = {"specs": specs, "blocks": blocks, "ops": ops}


def print_list(name: str, entries: list[Entry]) -> None:
    if name == "specs":
        rows = [
            [
                entry["name"],
                show_shape(entry["input"]),
                f"{entry['params']:,}",
                compact(entry["macs"]),
                ", ".join(entry["settings"]),
            ]
            for entry in entries
        ]
        print_table(("Spec", "Input", "Params", "MACs", "Settings"), rows, right=(1, 2, 3), wrap=4)
        return
    header = ("Block", "Parameters") if name == "blocks" else ("Op", "Arguments [by position]")
    print_table(header, [[entry["name"], entry["signature"]] for entry in entries], wrap=1)
    if name == "ops":
        print("\nOps with weights also take Keras's initializers, regularizers and constraints.")
