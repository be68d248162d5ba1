"""Writes an outline as a spec."""

from __future__ import annotations

import re
from typing import Any

from archspec.graph.ops import OPS, Shape
from archspec.language.resolved import flow_text
from archspec.views.program.patterns import Outline
from archspec.views.program.steps import FROM, NAME, Step, Variable, walk


def spec_text(outline: Outline, input_shape: Shape, description: str) -> str:
    head: dict[str, Any] = {"description": description}
    ends = [
        s for s in outline.sections.get("classifier", []) if {"units", "filters"} & s.args.keys()
    ]
    if ends and ends[-1].times == 1 and not ends[-1].each:
        key = "units" if "units" in ends[-1].args else "filters"
        head["params"] = {"classes": (classes := ends[-1].args[key])}
        heads = [
            s.bodies[0]
            for steps in outline.sections.values()
            for s in walk(steps)
            if s.callee == "aux"
        ]
        for last in [ends[-1], *(s for steps in heads for s in steps[-2:])]:
            if last.args.get(key) == classes:
                last.args[key] = Variable("classes")
    lines = [f"{key}: {_flow(value)}" for key, value in (head | {"input": input_shape}).items()]
    if outline.defaults:
        lines += ["", "defaults:", *(f"  {op}: {_flow(a)}" for op, a in outline.defaults.items())]
    lines += ["", "blocks:"] * bool(outline.blocks)
    for name, block in outline.blocks.items():
        defaults = block.signature.defaults
        params = [
            f"{key}: {_flow(defaults[key])}" if key in defaults else key
            for key in block.signature.positional
        ]
        lines += [f"  {name}:", *[f"    params: {{{', '.join(params)}}}"] * bool(params)]
        lines += ["    steps:", *(f"      {line}" for line in _steps(outline, block.steps))]
    for name, steps in outline.sections.items():
        lines += ["", f"{name}:", *(f"  {line}" for line in _steps(outline, steps))]
    return "\n".join(lines) + "\n"


def _steps(outline: Outline, steps: list[Step]) -> list[str]:
    """As a block list."""
    items: list[list[str]] = []
    for step in steps:
        if step.callee != NAME:
            items.append(_step(outline, step))
        elif items and re.fullmatch(r"\w+", items[-1][0]):
            items[-1] = [f"{items[-1][0]}:", f"name: {step.label}"]
        else:
            items += [["identity:"]] * (not items)  # a section began just before the name
            items[-1].append(f"name: {step.label}")
    return [line for item in items for line in _item(item)]


def _item(lines: list[str]) -> list[str]:
    return [f"- {lines[0]}", *(f"  {line}" for line in lines[1:])]


def _step(outline: Outline, step: Step) -> list[str]:
    if step.callee == FROM:
        return [f"from: {step.label}"]
    if step.callee == "aux":
        lines = ["aux:", "  steps:", *(f"    {line}" for line in _steps(outline, step.bodies[0]))]
    elif step.bodies:
        branches = (line for body in step.bodies for line in _item(_branch(outline, body)))
        lines = [f"{step.callee}:", *(f"  {line}" for line in branches)]
    else:
        lines = [_call(outline, step)]
    lines += [f"repeat: {_flow(step.times)}"] * (step.times != 1)
    lines += [f"each: {_flow(step.each)}"] * bool(step.each)
    return [f"{lines[0]}:", *lines[1:]] if lines[1:] and ":" not in lines[0] else lines


def _branch(outline: Outline, steps: list[Step]) -> list[str]:
    if len(steps) == 1 and steps[0].times == 1 and not steps[0].each:
        return _step(outline, steps[0])
    return _steps(outline, steps) or ["identity"]


def _call(outline: Outline, step: Step) -> str:
    signature = outline.signature(step.callee)
    in_order, named = signature.said(step.args)
    is_list = any(isinstance(value, tuple) for value in in_order)
    if named or (is_list and step.callee in OPS and OPS[step.callee].has_window_first):
        said = dict(zip(signature.positional, in_order, strict=False)) | named
        order = OPS[step.callee].args if step.callee in OPS else signature.positional
        return f"{step.callee}: {_flow({key: said[key] for key in order if key in said})}"
    if not in_order:
        return step.callee
    is_bare = len(signature.positional) == 1 or not (in_order[1:] or is_list)
    if is_bare and isinstance(in_order[0], dict):  # it would be read as arguments by name
        return f"{step.callee}: {_flow({signature.positional[0]: in_order[0]})}"
    return f"{step.callee}: {_flow(in_order[0] if is_bare else in_order)}"


def _flow(value: Any) -> str:
    match value:
        case Variable(name):
            return value.written(f"${name}")
        case dict():
            return f"{{{', '.join(f'{key}: {_flow(item)}' for key, item in value.items())}}}"
        case list() | tuple():
            return f"[{', '.join(map(_flow, value))}]"
        case float():
            if 0 < value < 0.1 and 1 / (whole := round(1 / value)) == value and whole % 10:
                return f"1/{whole}"
            # What is left of a sum such as 0.1 + 0.2 is noise.
            return re.sub(r"e-0", "e-", f"{value:.12g}")
    return flow_text(value)
