"""The pipeline from a spec's files to its checked graph."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from archspec.diagnostics import Diagnostic, Source, Span, SpecError
from archspec.graph.ir import Graph
from archspec.graph.kinds import SHAPE, show
from archspec.graph.ops import Shape
from archspec.language.changes import apply_changes, parse_assignment
from archspec.language.checks import Checker, check_additions
from archspec.language.document import Map
from archspec.language.expansion import Expansion
from archspec.language.loader import Loader
from archspec.language.recipe_reader import RecipeReader
from archspec.language.report import Report
from archspec.language.scope import Scope, evaluate_params
from archspec.language.syntax import Spec
from archspec.language.workspace import Workspace
from archspec.recipe import Recipe


@dataclass(frozen=True, repr=False)
class Compiled:
    name: str
    description: str
    graph: Graph
    recipe: Recipe
    params: dict[str, object]
    warnings: tuple[Diagnostic, ...]
    spec: Spec
    reference: str
    assignments: tuple[str, ...]
    texts: Mapping[Path, str]  # of the files, as they were read

    def __reduce__(self) -> tuple[object, ...]:
        return compile_spec, (self.reference, self.assignments, Workspace(self.texts))

    def over(self, assignments: Iterable[str]) -> Compiled:
        """With these changes made after its own."""
        return compile_spec(
            self.reference, (*self.assignments, *assignments), Workspace(self.texts)
        )

    def under(self, assignments: Iterable[str]) -> Compiled:
        """With these changes made before its own `--set`s, which therefore win."""
        return compile_spec(
            self.reference, (*assignments, *self.assignments), Workspace(self.texts)
        )


def compile_spec(
    reference: str, assignments: Iterable[str] = (), workspace: Workspace | None = None
) -> Compiled:
    """Compile a path or a shipped spec's name, with `PATH=VALUE` changes. Raises `SpecError`."""
    report = Report()
    try:
        with room_to_recurse():
            compiled = _compile(reference, tuple(assignments), report, workspace)
    except SpecError as error:
        report.raise_errors(*error.diagnostics)
    report.raise_errors()
    assert compiled
    return compiled


def _compile(
    reference: str, assignments: tuple[str, ...], report: Report, workspace: Workspace | None
) -> Compiled | None:
    start = Span(Source(reference, ""), 1, 1)
    loader = Loader(report, workspace or Workspace())
    spec = loader.workspace.spec = loader.load(loader.find(reference, Path(), start), start)
    changes = list(map(parse_assignment, assignments))
    apply_changes(spec, changes, report)
    loader.documents += [Map(entry.key, {"set": entry}) for _, entry in changes]
    if loader.additions:
        check_additions(spec, loader.additions, loader.documents, report)
    scope = evaluate_params(spec.params, report)
    Checker(spec, scope).check_spec()
    shape = None
    with report.catching():
        shape = _input_shape(spec, scope)
    had_failed = report.failed
    graph = Expansion(spec, scope, workspace).graph(shape)
    if shape and len(shape) == 4 and report.failed and not had_failed:
        report.add_note(
            f"the input is a 3D volume; if {shape[0]} is a batch size, write {show(shape[1:])}"
        )
    recipe = RecipeReader(spec, scope).read(graph)
    params = {name: value.data for name, value in scope.shared.params.items() if value}
    if graph is None:
        return None
    return Compiled(
        spec.name,
        spec.description,
        graph,
        recipe,
        params,
        report.warnings,
        spec,
        reference,
        assignments,
        loader.texts,
    )


def _input_shape(spec: Spec, scope: Scope) -> Shape:
    if spec.input is None:
        raise SpecError(
            Diagnostic("the spec has no input", spec.span, "add one, as in input: [32, 32, 3]")
        )
    value = scope.evaluate(spec.input)
    sizes = value.data if isinstance(value.data, list) else []
    free = [size in (None, "None", "none", -1) for size in sizes]
    if (len(sizes) > 1 and free[0] and not any(free[1:])) or len(sizes) == 5:
        raise SpecError(
            Diagnostic("input leaves out the batch", value.origin, f"write {show(sizes[1:])}")
        )
    if any(free):
        raise SpecError(
            Diagnostic(
                "input needs a number for every size",
                value.origin,
                "shapes and costs depend on them; leave the batch out",
            )
        )
    if isinstance(value.data, int) and value.data > 0:
        raise SpecError(Diagnostic("input must be a list", value.origin, f"write [{value.data}]"))
    shape: Shape = scope.read(SHAPE, "input", value)
    if len(shape) > 4:
        raise SpecError(Diagnostic("input has at most 4 sizes: [D, H, W, C]", value.origin))
    # A volume is seldom that shallow, and a picture seldom has more channels than it is wide.
    if len(shape) == 4 and shape[0] == 1:
        scope.shared.report.warn(
            "this input is a 3D volume of depth 1",
            value.origin,
            f"if 1 is a batch size, write {show(shape[1:])}",
        )
    if len(shape) == 3 and shape[0] in (1, 3) and shape[1] == shape[2] > 4:
        scope.shared.report.warn(
            f"this input has {shape[2]} channels",
            value.origin,
            f"channels come last: {show((*shape[1:], shape[0]))}",
        )
    return shape


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """Nesting has limits of its own, which need more frames than Python allows by default."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 20_000))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
