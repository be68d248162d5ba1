"""Evaluates a call's arguments: from the call, else from the spec's `defaults`."""

from __future__ import annotations

from collections.abc import Mapping

from archspec.diagnostics import Diagnostic, SpecError
from archspec.graph.kinds import is_number, show
from archspec.graph.ops import OPS
from archspec.language.calls import Callee
from archspec.language.document import Entry, Scalar, Seq, entries_of
from archspec.language.library import find_block
from archspec.language.scope import Scope, Value
from archspec.language.syntax import Block, Spec, Step

_CONVOLUTIONS = ("conv", "separable_conv", "conv_transpose", "conv_module")


class Defaults:
    """The spec's `defaults`, and which of them no step has used yet."""

    def __init__(self, spec: Spec, scope: Scope) -> None:
        self._blocks, self._report = spec.blocks, scope.shared.report
        self._values: dict[str, dict[str, Value | None]] = {}
        self._unused: dict[tuple[str, str], Entry] = {}
        self._entries = {callee: entries_of(entry.value) for callee, entry in spec.defaults.items()}
        for callee, entries in self._entries.items():
            values = self._values[callee] = dict.fromkeys(entries)
            for name, entry in entries.items():
                with self._report.catching():
                    value = scope.evaluate(entry.value)
                    if value.data is None:
                        del values[name]
                        continue
                    if callee in OPS and name in OPS[callee].args:
                        scope.read(OPS[callee].args[name].kind, f"{callee}'s {name}", value)
                    values[name], self._unused[callee, name] = value, entry

    def has(self, callee: str, name: str) -> bool:
        return name in self._values.get(callee, ())

    def missing_from(
        self, given: Mapping[str, object], callee: Callee, step: Step
    ) -> dict[str, Value | None]:
        """The entries for the arguments that a call left unsaid."""
        hidden = (
            callee.block
            and step.callee != "super"
            and find_block(callee.name, self._blocks) is not callee.block
        )
        values = {} if hidden else self._values.get(callee.name, {})
        taken = {
            name: value
            for name, value in values.items()
            if name not in given and name in callee.parameters
        }
        for name in taken:
            self._unused.pop((callee.name, name), None)
        return taken

    def warn_of_overrides(self, block: Block, callee: str, given: Mapping[str, Value]) -> None:
        """Warn where a built-in block hands an op its own parameter, hiding the op's default."""
        for name, default in self._values.get(callee, {}).items():
            if default is None or name not in given or name not in block.params:
                continue
            self._unused.pop((callee, name), None)
            if given[name].data != default.data and name not in self._values.get(block.name, ()):
                self._report.warn(
                    f"{block.name} overrides this with its own parameter {name}",
                    self._entries[callee][name].key,
                    f"add {block.name}: {show({name: default.data})} to defaults",
                )

    def warn_of_unused(self) -> None:
        for (callee, name), entry in self._unused.items():
            self._report.warn(f"no step uses this default for {callee}'s {name}", entry.key)


def refuse_ambiguous_stride(
    step: Step, callee: Callee, given: Mapping[str, Value], rank: int
) -> None:
    """`conv: [64, 3, 3]` reads as a 3x3 kernel just as well as stride 3."""
    written = step.argument
    if callee.name not in _CONVOLUTIONS or rank != 2 or not isinstance(written, Seq):
        return
    if (
        callee.positional[1:3] != ("kernel_size", "strides")
        or len(written.items) < 3
        or "strides" in step.overrides
    ):
        return
    third = written.items[2]
    kernel, stride = (
        given[name].data if name in given else None for name in ("kernel_size", "strides")
    )
    if isinstance(third, Scalar) and "$" not in third.text:
        kernel, stride = (
            int(n) if isinstance(n, str) and n.isdecimal() else n for n in (kernel, stride)
        )
        if is_number(kernel) and is_number(stride) and stride > 2 and stride >= kernel:  # type: ignore[operator]
            filters = written.items[0].text if isinstance(written.items[0], Scalar) else "..."
            raise SpecError(
                Diagnostic(
                    f"this could be a {kernel}x{stride} kernel, "
                    f"or kernel {kernel} with stride {stride}",
                    written.span,
                    f"write [{filters}, [{kernel}, {stride}]] for that kernel, or "
                    f"{show({'filters': filters, 'kernel_size': kernel, 'strides': stride})}",
                )
            )
