"""Matches the arguments that a step gives to its callee's parameters."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from archspec.diagnostics import Diagnostic, Span, SpecError, counted, listing
from archspec.graph.kinds import show
from archspec.graph.ops import OPS
from archspec.language import habits
from archspec.language.document import Entry, Map, Seq, Yaml, is_null, plain
from archspec.language.library import callees, find_block
from archspec.language.syntax import STEP_KEYS, Block, Step


class Callee(NamedTuple):
    name: str
    parameters: Collection[str]
    positional: tuple[str, ...]
    block: Block | None = None


def block_callee(block: Block) -> Callee:
    return Callee(block.name, block.params, tuple(block.params), block)


def find_callee(name: str, span: Span, defined: Mapping[str, Block]) -> Callee:
    """The op, structure or block that `name` means where it was written. Raises `SpecError`."""
    if op := OPS.get(name):
        return Callee(name, op.args, op.positional)
    if name in ("steps", "aux"):
        return Callee(name, ("weight",) if name == "aux" else (), ())
    if block := find_block(name, defined, for_builtin=span.source.owner == "builtin"):
        return block_callee(block)
    hint = habits.for_callee(name, callees(defined))
    raise SpecError(Diagnostic(f"there is no op or block '{name}'", span, hint))


def find_replaced(block: Block | None, span: Span) -> Callee:
    """What `super` calls inside `block`."""
    replaced = block and (block.replaces or (find_block(block.name, {}),))
    if not replaced or replaced[0] is None:
        raise SpecError(
            Diagnostic("super belongs in a block that replaces another of its name", span)
        )
    if len(replaced) > 1:
        places = listing(rival.span for rival in replaced if rival)
        raise SpecError(
            Diagnostic(
                "super could call either import's block", span, notes=(f"defined at {places}",)
            )
        )
    return block_callee(replaced[0])


def bind(step: Step, callee: Callee) -> dict[str, Yaml]:
    """The step's arguments by name. Raises `SpecError`."""
    named = (step.argument.entries if isinstance(step.argument, Map) else {}) | step.overrides
    if step.span.source.owner == "builtin" and callee.block and not callee.block.builtin:
        _require_parameters(callee.block, named)
    if unknown := unknown_arguments(callee, named):
        raise SpecError(*unknown)
    return _by_position(step, callee) | {name: entry.value for name, entry in named.items()}


def unknown_arguments(callee: Callee, named: Mapping[str, Entry]) -> list[Diagnostic]:
    found = []
    for name, entry in named.items():
        if name not in callee.parameters:
            hint = habits.for_key(name, callee.parameters)
            if name in STEP_KEYS:
                hint = f"{name} goes beside the call, level with '{callee.name}'"
            found.append(Diagnostic(f"{callee.name} has no argument '{name}'", entry.key, hint))
    return found


def _require_parameters(block: Block, passed: Mapping[str, Entry]) -> None:
    if missing := [name for name in passed if name not in block.params]:
        message = f"this {block.name} lacks {listing(missing)}, which built-in blocks pass to it"
        raise SpecError(Diagnostic(message, block.span, "add them to its params"))


def _by_position(step: Step, callee: Callee) -> dict[str, Yaml]:
    argument = step.argument
    if argument is None or isinstance(argument, Map) or is_null(argument):
        return {}
    if isinstance(argument, Seq) and callee.name in OPS and OPS[callee.name].has_window_first:
        raise SpecError(_ambiguous_window(callee, argument))
    in_order = (
        argument.items if isinstance(argument, Seq) and len(callee.positional) != 1 else [argument]
    )
    for item in in_order:
        if isinstance(item, Map) and item.entries and item.entries.keys() <= set(callee.parameters):
            hint = "give all of them by name, inside {...}"
            raise SpecError(
                Diagnostic("arguments go by position or by name, not both", item.span, hint)
            )
    if len(in_order) > len(callee.positional):
        message = f"{callee.name} takes no arguments{' by position' * bool(callee.parameters)}"
        if callee.positional:
            message = (
                f"{callee.name} takes {counted(len(callee.positional), 'argument')} by position: "
                f"{listing(callee.positional)}"
            )
        by_name = [name for name in callee.parameters if name not in callee.positional]
        advice = f"give arguments by name, as in {{{by_name[0]}: ...}}" if by_name else None
        advice = "PyTorch's Linear is called 'dense' here" if callee.name == "linear" else advice
        raise SpecError(Diagnostic(message, in_order[len(callee.positional)].span, advice))
    return dict(zip(callee.positional, in_order, strict=False))


def _ambiguous_window(callee: Callee, argument: Seq) -> Diagnostic:
    values, size = plain(argument), callee.positional[0]
    hint = f"write {callee.name}: {show({size: values})} for the window"
    if len(values) > 1:
        hint += f", or {show(dict(zip((size, 'strides', 'padding'), values, strict=False)))}"
    message = f"a list after {callee.name} could be its window, or its size and stride"
    return Diagnostic(message, argument.span, hint)
