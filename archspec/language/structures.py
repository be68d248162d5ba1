"""Runs the steps that hold other steps: groups, auxiliary heads and merges."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from archspec.diagnostics import Diagnostic, Refusal, SpecError
from archspec.graph.ir import Group, Node, Output
from archspec.graph.kinds import NON_NEGATIVE
from archspec.graph.ops import Family
from archspec.language import merge_hints
from archspec.language.place import Place
from archspec.language.report import Reported
from archspec.language.scope import Scope, Value
from archspec.language.syntax import Step

if TYPE_CHECKING:
    from archspec.language.expansion import Expansion

AUX_WEIGHT = 0.3


class Omitted(Exception):
    """The branch leaves its merge."""


class Structures:
    def __init__(self, expansion: Expansion) -> None:
        self.expansion, self.errors = expansion, expansion.errors
        self.aux_outputs: list[Output] = []

    def _run_body(self, step: Step, tensor: Node | None, place: Place) -> Node | None:
        for child in step.body:
            tensor = self.expansion.run(child, tensor, place)
        return tensor

    def group(self, step: Step, tensor: Node | None, place: Place, name: str | None) -> Node | None:
        if not name and not {"repeat", "each"} & step.keys.keys():
            return self._run_body(step, tensor, place)
        inner = place.out.open(name or "steps")
        result = self._run_body(step, tensor, place._replace(out=inner))
        place.out.close(inner, "steps", "steps", (tensor, result), name)
        return result

    def aux(
        self,
        step: Step,
        values: Mapping[str, Value | None],
        tensor: Node | None,
        place: Place,
        name: str | None,
    ) -> Node | None:
        value = values.get("weight")
        weight = place.scope.read(NON_NEGATIVE, "aux's weight", value) if value else AUX_WEIGHT
        inner, position, calls_before = (
            place.out.open(name or "aux"),
            len(self.aux_outputs),
            self.expansion.calls_made,
        )
        head = self._run_body(step, tensor, place._replace(out=inner))
        self.expansion.calls_made = calls_before  # a tap does nothing to the branch that it is on
        if head and not inner.items:
            self.errors.in_step(Diagnostic("this aux head has no layers", step.span), place.trail)
        elif head:
            self.aux_outputs.insert(position, Output(head.index, weight))
            place.out.close(inner, "aux", "aux", (tensor, head), name, {"weight": weight})
        return tensor

    def merge(
        self, step: Step, callee: str, tensor: Node | None, place: Place, name: str | None
    ) -> Node | None:
        inner = place._replace(out=place.out.open(name or callee))
        results: dict[int, Node | None] = {}
        number = 0
        for branch in step.body:
            for scope in self._branch_scopes(branch, tensor, inner):
                number += 1
                try:
                    results[number] = (
                        self._branch(branch, number, tensor, inner._replace(scope=scope))
                        if scope
                        else None
                    )
                except Omitted:
                    continue
        if not results:
            self.errors.in_step(
                Diagnostic(f"no branch of {callee} is left", step.span), place.trail
            )
        found = {number: node for number, node in results.items() if node}
        if not found or len(found) < len(results) or tensor is None:
            return None
        result = next(iter(found.values()))
        if len(found) > 1:
            try:
                result = self.expansion.layer(
                    step, callee, {}, {}, list(found.values()), inner.out.path, inner, None
                )
            except Refusal as refusal:
                groups = [item for item in inner.out.items if isinstance(item, Group)]
                hint = merge_hints.explain(callee, dict(zip(found, groups, strict=True)), found)
                self.errors.in_step(Diagnostic(refusal.message, step.span, hint), place.trail)
                return None
        place.out.close(inner.out, "merge", callee, (tensor, result), name)
        return result

    def _branch_scopes(
        self, branch: Step, tensor: Node | None, place: Place
    ) -> Iterable[Scope | None]:
        """A scope for each branch that the step stands for, or one None if that is unknown."""
        if "branches" not in branch.keys or branch.removed:
            yield place.scope
            return
        try:
            if branch.broken:
                raise Reported
            rows = self.expansion.rows(branch, "branches", tensor, place)
        except (Reported, SpecError) as error:
            if isinstance(error, SpecError):
                self.errors.in_values(error, place)
            yield None
            return
        body, names = place.scope.body, branch.named_steps()
        assert body
        for row in rows:
            body.in_branches -= names.keys()
            yield place.scope.with_values(row)
            body.in_branches |= names.keys()
            for name in names:
                body.results.pop(name, None)

    def _branch(self, branch: Step, number: int, tensor: Node | None, place: Place) -> Node | None:
        inner, calls_before = place.out.open(f"branch_{number}"), self.expansion.calls_made
        result = self.expansion.run(branch, tensor, place._replace(out=inner))
        if branch.removed or (
            branch.is_sequence and branch.body and all(s.removed for s in branch.body)
        ):
            raise Omitted
        if result and self.expansion.calls_made == calls_before:
            hint = "a shortcut is identity; a branch with when says else: identity or else: omit"
            self.errors.in_step(
                Diagnostic("nothing runs in this branch", branch.span, hint), place.trail
            )
            return None
        match inner.items:
            case [Node(family=Family.ACTIVATION | Family.NORMALISATION) as only] if (
                tensor and only.inputs == (tensor.index,)
            ):
                hint = (
                    "if it belongs after the branch above or after the merge, mend its indentation"
                )
                self.errors.report.warn(f"this branch is only {only.op}", branch.span, hint)
        place.out.close(inner, "branch", "branch", (tensor, result))
        return result
