"""Writes a network as a Keras module that needs nothing of archspec."""

from __future__ import annotations

import json
import re
import textwrap
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

from archspec.diagnostics import printable
from archspec.graph.ir import Group
from archspec.language.compiler import Compiled, room_to_recurse
from archspec.language.library import find_block
from archspec.lowering import Call, Constant, frames_needed, layer_name
from archspec.views.program.blocks import RESERVED, Program, identifier, to_program
from archspec.views.program.generalise import tabulated
from archspec.views.program.steps import (
    FROM,
    INPUT_CHANNELS,
    NAME,
    Block,
    Step,
    Variable,
    walk,
)

_WIDTH = 88
_INDENT = "    "
_DEEPEST_BY_DEFAULT = 800  # layers on a path, within Python's own recursion limit


@room_to_recurse()
def python_source(network: Compiled) -> str:
    writer = _Writer(to_program(network.graph))
    parts = [_composite(name, call) for name, call in writer.program.composites.items()]
    descriptions = {
        identifier(item.callee): written.description
        for item in network.graph.walk()
        if isinstance(item, Group) and (written := find_block(item.callee, network.spec.blocks))
    }
    for name, block in writer.program.blocks.items():
        parts.append(writer.function(name, block, descriptions.get(name, "")))
    parts.append(writer.build_model(network))
    imports = "import keras\nfrom keras import layers"
    if len(network.graph.nodes) > _DEEPEST_BY_DEFAULT:
        imports = f"import sys\n\n{imports}\n\n# Keras recurses once for each layer on a path.\n"
        limit = frames_needed(len(network.graph.nodes))
        imports += f"sys.setrecursionlimit(max(sys.getrecursionlimit(), {limit}))"
    heading = "\n".join(_docstring(f"{network.name}, in Keras 3. {network.description}"))
    return "\n\n\n".join([f"{heading}\n\n{imports}", *("\n".join(p) for p in parts)]) + "\n"


class _Writer:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._with_heads: set[str] = {"aux"}  # what adds to the auxiliary outputs

    def function(self, name: str, block: Block, description: str) -> list[str]:
        signature = block.signature
        if any(step.callee in self._with_heads for step in walk(block.steps)):
            self._with_heads.add(name)
        parameters = [
            f"{key}={_value(signature.defaults[key])}" if key in signature.defaults else key
            for key in signature.positional
        ]
        parameters = ["x", *["heads"] * (name in self._with_heads), *parameters]
        lines = self._body(block.steps, signature.positional)
        if lines and lines[-1].startswith("x = "):
            lines[-1] = f"return {lines[-1].removeprefix('x = ')}"
        else:
            lines.append("return x")
        if any(
            Variable(INPUT_CHANNELS) == _unit(v) for s in walk(block.steps) for v in s.args.values()
        ):
            lines.insert(0, "channels = x.shape[-1]")
        head = _wrapped(f"def {name}({', '.join(parameters)}):")
        return [*head, *_indented(_docstring(description)), *_indented(lines, wrap=True)]

    def build_model(self, network: Compiled) -> list[str]:
        graph, sections = network.graph, self.program.sections
        lines = [f"x = inputs = keras.Input({graph.input_shape})"]
        lines += ["heads = []"] * (len(graph.outputs) > 1)
        parameters, classes = "", graph.output_shapes[0][-1]
        last = [s for steps in sections.values() for s in steps if "units" in s.args][-1:]
        if last and last[0].args["units"] == classes and len(graph.outputs) == 1:
            parameters, last[0].args["units"] = f"classes={classes}", Variable("classes")
        for name, steps in sections.items():
            is_titled = name not in ("input", "output")
            lines += ["", f"# {name.title()}"] * is_titled + self._body(steps, ())
        order = self.program.aux_order
        heads = "*heads" if order == sorted(order) else ", ".join(f"heads[{i}]" for i in order)
        outputs = f"[x, {heads}]" if order else "x"
        lines += ["", f'return keras.Model(inputs, {outputs}, name="{layer_name(network.name)}")']
        return [f"def build_model({parameters}):", *_indented(lines, wrap=True)]

    def _body(self, steps: list[Step], parameters: tuple[str, ...]) -> list[str]:
        steps = tabulated(steps, {*RESERVED, *self.program.blocks, *parameters})
        return self._sequence(steps, "x", "x")

    def _sequence(self, steps: list[Step], source: str, target: str) -> list[str]:
        """Statements that leave in `target` what the steps make of `source`."""
        lines: list[str] = []
        for when, group in groupby(steps, lambda step: step.when):
            inner: list[str] = []
            for step in group:
                loop = _loop(step)
                if source != target and (loop or when is not True or step.callee in (NAME, "aux")):
                    (inner if when is True else lines).append(f"{target} = {source}")
                    source = target
                statements = list(self._statements(step, source, target))
                inner += [loop, *_indented(statements)] if loop else statements
                source = target
            lines += inner if when is True else [f"if {_value(when)}:", *_indented(inner)]
        return lines

    def _statements(self, step: Step, source: str, target: str) -> Iterator[str]:
        if step.callee == NAME:
            yield f"{step.label}_tensor = {source}"
        elif step.callee == FROM:
            yield f"{target} = {step.label}_tensor"
        elif step.callee == "steps":
            yield from self._sequence(step.bodies[0], source, target)
        elif step.callee == "aux":
            head = "branch_aux" if target == "x" else f"{target}_aux"
            yield from self._sequence(step.bodies[0], source, head)
            yield f"heads.append({head})"
        elif step.bodies:
            yield from self._merge(step, source, target)
        else:
            yield f"{target} = {self._call(step, source)}"

    def _merge(self, step: Step, source: str, target: str) -> Iterator[str]:
        is_joined = step.args["shortcut"]
        if is_joined is False and step.bodies[0]:
            yield from self._sequence(step.bodies[0], source, target)
            return
        results = []
        for number, body in enumerate(step.bodies, 1):
            branch = f"branch{number}" if target == "x" else f"{target}_{number}"
            results.append(branch if body else source)
            yield from self._sequence(body, source, branch)
        joined = f"{step.callee}()([{', '.join(results)}])"
        if is_joined is not True:
            joined += f" if {_value(is_joined)} else {results[0]}"
        yield f"{target} = {joined}"

    def _call(self, step: Step, source: str) -> str:
        if step.callee in self.program.composites:
            return f"{step.callee}({source})"
        block = self.program.blocks.get(step.callee)
        signature = block.signature if block else self.program.layers[step.callee]
        in_order, named = signature.said(step.args)
        words = [*map(_value, in_order), *(f"{k}={_value(v)}" for k, v in named.items())]
        if block:
            first = [source, *["heads"] * (step.callee in self._with_heads)]
            return f"{step.callee}({', '.join([*first, *words])})"
        return f"{step.callee}({', '.join(words)})({source})"


def _loop(step: Step) -> str | None:
    if step.each:
        rows = [row if row[1:] else row[0] for row in zip(*step.each.values(), strict=True)]
        return f"for {', '.join(step.each)} in {_value(rows)}:"
    return None if step.times == 1 else f"for _ in range({_value(step.times)}):"


def _composite(name: str, root: Call) -> list[str]:
    lines: list[str] = []
    results: dict[Call, str] = {}

    def visit(item: Call | int | Constant) -> str:
        if not isinstance(item, Call):
            return "x" if isinstance(item, int) else _value(item.value)
        if item not in results:
            inputs = list(map(visit, item.inputs))
            options = [f"{key}={_value(value)}" for key, value in item.options.items()]
            if item.target.startswith("layers."):
                applied = f"[{', '.join(inputs)}]" if inputs[1:] else inputs[0]
                text = f"{item.target}({', '.join(options)})({applied})"
            else:
                text = f"keras.{item.target}({', '.join([*inputs, *options])})"
            results[item] = f"x{len(results) + 1}"
            lines.append(f"return {text}" if item is root else f"{results[item]} = {text}")
        return results[item]

    visit(root)
    return [f"def {name}(x):", *_indented(lines, wrap=True)]


def _unit(value: Any) -> Any:
    return Variable(value.name) if isinstance(value, Variable) else value


def _value(value: Any) -> str:
    match value:
        case Variable(name):
            return value.written("channels" if name == INPUT_CHANNELS else name)
        case Call(target, options):
            return f"keras.{target}({', '.join(f'{k}={_value(v)}' for k, v in options.items())})"
        case str():
            return json.dumps(value)
        case list():
            return f"[{', '.join(map(_value, value))}]"
        case tuple():
            return f"({', '.join(map(_value, value))}{',' * (len(value) == 1)})"
    return "..." if value is ... else repr(value)


def _docstring(text: str) -> list[str]:
    safe = printable(" ".join(text.split()))
    lines = textwrap.wrap(safe, _WIDTH - 10)
    lines = [line.replace("\\", "\\\\").replace('"', '\\"') for line in lines]
    if len(lines) > 1:
        return [f'"""{lines[0]}', *lines[1:], '"""']
    return [f'"""{line}"""' for line in lines]


def _indented(lines: list[str], *, wrap: bool = False) -> list[str]:
    lines = [f"{_INDENT}{line}" if line else "" for line in lines]
    return [part for line in lines for part in _wrapped(line)] if wrap else lines


def _wrapped(line: str) -> list[str]:
    """A long statement, broken inside its longest pair of brackets."""
    if len(line) <= _WIDTH or not re.match(r" *(\w+ = |return |def |for )", line):
        return [line]
    pairs, opened = [], []
    commas: dict[int, list[int]] = {}  # by the bracket that holds them
    for at, character in enumerate(re.sub('"[^"]*"', lambda text: " " * len(text[0]), line)):
        if character in "([":
            opened.append(at)
        elif character in ")]":
            pairs.append((opened.pop(), at))
        elif character == "," and opened:
            commas.setdefault(opened[-1], []).append(at)
    if not pairs:
        return [line]
    start, end = max(pairs, key=lambda pair: (pair[0] in commas, pair[1] - pair[0]))
    indent = " " * (len(line) - len(line.lstrip()))
    inside = [indent + _INDENT + line[start + 1 : end]]
    if len(inside[0]) > _WIDTH and start in commas:
        cuts = [start, *commas[start], end]
        inside = [f"{indent}{_INDENT}{line[a + 1 : b].strip()}," for a, b in pairwise(cuts)]
    return [line[: start + 1], *inside, indent + line[end:]]
