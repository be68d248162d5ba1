"""Runs a spec's steps, loops and blocks, and so builds the graph.

A step that fails yields None in place of a tensor. Later steps still run on it, to find the
mistakes that do not depend on its shape.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from archspec.diagnostics import Diagnostic, Refusal, Span, SpecError, listing
from archspec.graph.ir import Cost, Graph, Group, Node, Output
from archspec.graph.kinds import REQUIRED, TEXT, TRUTH, is_number
from archspec.graph.ops import MERGES, OPS, Shape
from archspec.language import blame
from archspec.language.arguments import Defaults, refuse_ambiguous_stride
from archspec.language.assembly import Siblings
from archspec.language.calls import Callee, bind, find_callee, find_replaced
from archspec.language.checks import Checker, Position
from archspec.language.document import Entry, Map, Scalar, is_null, plain, text_of
from archspec.language.expressions import CHEAP_STEPS
from archspec.language.loops import Row, rounds
from archspec.language.place import Errors, Place, Trail
from archspec.language.report import Reported
from archspec.language.scope import Body, Scope, Value
from archspec.language.structures import Omitted, Structures
from archspec.language.syntax import SECTIONS, STRUCTURES, Block, Spec, Step, parse_body
from archspec.language.validation import validate_steps
from archspec.language.workspace import StepRun, Workspace

MAX_STEPS = 100_000
MAX_LAYERS = 20_000
MAX_RECURSION = 64
MAX_NESTING = 1_000
MAX_PATH = 10_000  # characters, which every layer inside holds again


class Expansion:
    def __init__(self, spec: Spec, scope: Scope, workspace: Workspace | None = None) -> None:
        self._workspace = workspace
        self.spec, self.scope, self.report = spec, scope, scope.shared.report
        self.defaults = Defaults(spec, scope)
        self.nodes: list[Node] = []
        self.sites: list[tuple[Span, Trail]] = []  # of each node
        self.errors = Errors(spec, self.report)
        self.structures = Structures(self)
        self.steps_run = 0
        self.calls_made = 0
        self._declared: dict[Block, frozenset[str]] = {}
        self._parsed: dict[tuple[Step, str], Step] = {}

    def graph(self, shape: Shape | None) -> Graph | None:
        """The graph, or None if there are errors."""
        self.nodes.append(Node.input(shape or ()))
        self.sites.append((self.spec.span, ()))
        tensor = self.nodes[0] if shape else None
        scope = replace(self.scope, body=Body(tensor, self.spec.body.named_steps()))
        top = Siblings("")
        for section in SECTIONS:
            if section in self.spec.sections:
                inner, first = top.open(section), tensor
                tensor = self.run(self.spec.sections[section], tensor, Place(scope, inner))
                top.close(inner, "section", section, (first, tensor))
        if tensor is None or self.report.failed:
            return None
        sections = tuple(item for item in top.items if isinstance(item, Group))
        graph = Graph(
            tuple(self.nodes), sections, (Output(tensor.index), *self.structures.aux_outputs)
        )
        self._check_all_used(graph)
        self.defaults.warn_of_unused()
        return graph

    def _check_all_used(self, graph: Graph) -> None:
        ends = {output.node for output in graph.outputs}
        for node in graph.nodes[1:]:
            if not graph.consumers[node.index] and node.index not in ends:
                span, trail = self.sites[node.index]
                hint = "the step after it takes its input from elsewhere"
                self.errors.in_step(
                    Diagnostic(f"the result of {node.op} reaches no output", span, hint), trail
                )
        if graph.outputs[0].node == 0 and not self.report.failed:
            self.report.error(
                "the network has no layers",
                self.spec.span,
                "list steps under stem, learner or classifier",
            )

    # Steps and their keys

    def run(
        self, step: Step, tensor: Node | None, place: Place, name: str | None = None
    ) -> Node | None:
        """Run a step with all its keys. `name` is that of the step whose `else` this is."""
        if step.is_sequence and not (name or step.broken):
            for child in step.body:
                tensor = self.run(child, tensor, place)
            return tensor
        result, first = tensor, len(self.nodes)
        if step.broken or step.removed:
            self._count(1, step.span, place)
        try:
            if step.broken:
                raise Reported
            if not step.removed:
                result = self._run_rounds(step, tensor, place, step.name or name)
        except Reported:
            result = None
        except SpecError as error:
            self.errors.in_values(error, place)
            result = None
        finally:
            if step.name and place.scope.body:
                place.scope.body.results[step.name] = result
        if result is None:
            self.calls_made += 1  # so that its branch is not also reported as empty
        elif self._workspace and (len(self.nodes) > first or result is not tensor):
            cost = Cost.total(node.cost for node in self.nodes[first:])
            self._workspace.runs.setdefault(step, []).append(StepRun(result.shape, cost))
        return result

    def rows(self, step: Step, key: str, tensor: Node | None, place: Place) -> Iterable[Row]:
        if key not in step.keys:
            return [{}]
        count, rows = rounds(step, key, self._entering(step, tensor, place.scope))
        span = step.keys[key].key
        if self.steps_run + count > MAX_STEPS or not count:
            self._count(count or 1, span, place)
        self.scope.shared.spend(count * len(place.scope.values) // CHEAP_STEPS, span)
        return rows

    def _count(self, steps: int, span: Span, place: Place) -> None:
        """Also those that are passed over, as a loop around them takes time too."""
        self.steps_run += steps
        if self.steps_run > MAX_STEPS:
            raise self.errors.exhausted(f"the spec runs over {MAX_STEPS:,} steps", span, place)

    def _run_rounds(
        self, step: Step, tensor: Node | None, place: Place, name: str | None
    ) -> Node | None:
        has_run = False
        for row in self.rows(step, "each" if "each" in step.keys else "repeat", tensor, place):
            self._count(1, step.span, place)
            if place.depth > MAX_NESTING:
                raise self.errors.exhausted(
                    f"steps nest over {MAX_NESTING:,} deep", step.span, place
                )
            if len(place.out.path) + len(name or step.callee or "") > MAX_PATH:
                message = f"the names around this step come to over {MAX_PATH:,} characters"
                raise self.errors.exhausted(message, step.span, place)
            outer = place.scope.with_values(row) if row else place.scope
            scope = _at(outer, tensor) if has_run else self._entering(step, tensor, outer)
            if self._holds(step, scope):
                assert scope.incoming
                tensor = self._call(
                    step, scope.incoming(), place._replace(scope=scope, depth=place.depth + 1), name
                )
                has_run = True
            elif step.otherwise:
                tensor = self.run(
                    step.otherwise, tensor, place._replace(scope=outer, depth=place.depth + 1), name
                )
        return tensor

    def _holds(self, step: Step, scope: Scope) -> bool:
        if "when" not in step.keys:
            return True
        written = step.keys["when"].value
        value = scope.evaluate(written)
        if is_number(value.data) and written.span.editable:  # it is the comparison that is missing
            value = value._replace(origin=written.span)
        return bool(scope.read(TRUTH, "when", value))

    def _entering(self, step: Step, tensor: Node | None, scope: Scope) -> Scope:
        """The scope in which `$in` is the step's input, after `from`."""
        direct = _at(scope, tensor)
        if "from" not in step.keys:
            return direct

        def earlier() -> Node | None:
            written, body = step.keys["from"].value, scope.body
            name = text_of(written) or ""
            assert body
            if name[:1] == "$" and name[1:] in (*body.declared, "input"):
                name = name[1:]
            elif "$" in name and name not in body.declared:
                name = direct.read(TEXT, "from", direct.evaluate(written))
            try:
                return body.result(name, self.report)
            except Refusal as refusal:
                raise SpecError(refusal.at(written.span)) from None

        return scope.entering(earlier)

    # Calls

    def _call(self, step: Step, tensor: Node | None, place: Place, name: str | None) -> Node | None:
        if step.callee is None:
            self.calls_made += 1
            return tensor
        if step.callee == "omit":
            raise Omitted
        callee = self._callee(step, place)
        if callee.name in STRUCTURES and step.callee != callee.name:
            step = self._as_structure(step, callee.name, place)
        if callee.name in MERGES:
            return self.structures.merge(step, callee.name, tensor, place, name)
        if callee.name == "steps":
            return self.structures.group(step, tensor, place, name)
        given = self._given(step, callee, place)
        if tensor:
            refuse_ambiguous_stride(step, callee, given, len(tensor.shape) - 1)
        if place.block and place.block.builtin and not callee.block:
            self.defaults.warn_of_overrides(place.block, callee.name, given)
        values: dict[str, Value | None] = {}
        if step.callee == "super":
            values = {
                key: value for key, value in place.arguments.items() if key in callee.parameters
            }
        values |= given
        values |= self.defaults.missing_from(values, callee, step)
        shown = {key: value.data for key, value in given.items()}
        if callee.block:
            return self._block(step, callee.block, values, shown, tensor, place, name)
        if callee.name == "aux":
            return self.structures.aux(step, values, tensor, place, name)
        return self._op(step, callee.name, values, shown, tensor, place, name)

    def _callee(self, step: Step, place: Place) -> Callee:
        name, span = step.callee or "", step.span
        if name == "super":
            return find_replaced(place.block, span)
        if "$" in name:
            value = place.scope.evaluate(Scalar(span, name, name))
            name, span = place.scope.read(TEXT, "the op or block to call", value), value.origin
        return find_callee(name, span, self.spec.blocks)

    def _as_structure(self, step: Step, callee: str, place: Place) -> Step:
        """Parse and check the body of `- $merge: [...]`, now that it is known to have one."""
        if (step, callee) not in self._parsed:
            argument = step.argument or Scalar(step.span, None, "")
            self.report.extend(validate_steps(Map(step.span, {callee: Entry(step.span, argument)})))
            parsed = self._parsed[step, callee] = Step(
                step.span, callee, argument, overrides=step.overrides
            )
            parse_body(parsed)
            Checker(self.spec, self.scope).check_step(
                parsed, place.block, place.scope.values, Position.OTHER
            )
        if self._parsed[step, callee].broken:
            raise Reported
        return self._parsed[step, callee]

    def _given(self, step: Step, callee: Callee, place: Place) -> dict[str, Value]:
        given, failed = {}, False
        for key, written in bind(step, callee).items():
            try:
                if (value := place.scope.evaluate(written)).data is not None:
                    given[key] = value
            except Reported:
                failed = True
            except SpecError as error:
                self.errors.in_values(error, place)
                failed = True
        if failed:
            raise Reported
        return given

    def _require(self, step: Step, callee: str, missing: list[str]) -> None:
        if missing:
            raise SpecError(Diagnostic(f"{callee} needs {listing(missing)}", step.span))

    def _op(
        self,
        step: Step,
        callee: str,
        values: Mapping[str, Value | None],
        shown: dict[str, Any],
        tensor: Node | None,
        place: Place,
        name: str | None,
    ) -> Node | None:
        op, args = OPS[callee], {}
        for key, value in values.items():
            try:
                if value:
                    args[key] = place.scope.read(op.args[key].kind, f"{callee}'s {key}", value)
            except SpecError as error:
                self.errors.in_values(error, place)
        self._require(
            step,
            callee,
            [a.name for a in op.args.values() if a.default is REQUIRED and a.name not in values],
        )
        self.calls_made += 1
        if tensor is None or len(args) < len(values):
            return None
        if callee in ("identity", "linear") or args == {"activation": "linear"}:
            return tensor
        try:
            return self.layer(
                step, callee, args, shown, [tensor], place.out.place(name or callee), place, name
            )
        except Refusal as refusal:
            if culprit := values.get(refusal.about or ""):
                raise SpecError(Diagnostic(refusal.message, culprit.origin, refusal.hint)) from None
            origins = [value.origin for value in values.values() if value]
            self.errors.in_step(
                Diagnostic(refusal.message, step.span, refusal.hint), place.trail, origins
            )
            return None

    def layer(
        self,
        step: Step,
        callee: str,
        given: dict[str, Any],
        shown: dict[str, Any],
        inputs: list[Node],
        path: str,
        place: Place,
        name: str | None,
    ) -> Node:
        if len(self.nodes) > MAX_LAYERS:
            raise self.errors.exhausted(
                f"the network has over {MAX_LAYERS:,} layers", step.span, place
            )
        node = Node.applying(callee, given, inputs, len(self.nodes), path, shown, name)
        self.nodes.append(node)
        self.sites.append((step.span, place.trail))
        place.out.items.append(node)
        return node

    def _block(
        self,
        step: Step,
        block: Block,
        values: dict[str, Value | None],
        shown: dict[str, Any],
        tensor: Node | None,
        place: Place,
        name: str | None,
    ) -> Node | None:
        self._require(
            step,
            block.name,
            [
                key
                for key, entry in block.params.items()
                if key not in values and is_null(entry.value)
            ],
        )
        if (
            step.callee != "super"
            and sum(site.block == block.name for site in place.trail) >= MAX_RECURSION
        ):
            message = f"{block.name} calls itself more than {MAX_RECURSION} deep"
            raise self.errors.exhausted(
                message,
                step.span,
                place,
                "end it with a when, or call super for the block that it replaces",
            )
        if block not in self._declared:
            self._declared[block] = frozenset(block.body.named_steps())
        self.scope.shared.spend(3 * (len(block.params) + len(block.lets)), step.span)
        known: dict[str, Value | None] = {}
        scope = Scope(self.scope.shared, known, Body(tensor, self._declared[block]), lambda: tensor)
        site = blame.CallSite(
            "super" if step.callee == "super" else block.name,
            step.span,
            tuple(v.origin for v in values.values() if v),
        )
        inner = Place(
            scope, place.out.open(name or block.name), block, {}, (*place.trail, site), place.depth
        )
        for key, entry in (block.params | block.lets).items():
            try:
                known[key] = values[key] if key in values else scope.evaluate(entry.value)
            except Reported:
                known[key] = None
            except SpecError as error:
                self.errors.in_values(error, inner)
                known[key] = None
        result = self.run(
            block.body, tensor, inner._replace(arguments={key: known[key] for key in block.params})
        )
        in_order = {key: shown[key] for key in block.params if key in shown}
        for key, entry in list(block.params.items())[2:]:
            is_default = key in shown and shown[key] == plain(entry.value)
            if is_default and not self.defaults.has(block.name, key):
                del in_order[key]  # it says nothing in a table or a picture
        place.out.close(
            inner.out, "block", block.name, (tensor, result), name, in_order, tuple(block.params)
        )
        return result


def _at(scope: Scope, tensor: Node | None) -> Scope:
    return scope.entering(lambda: tensor)
