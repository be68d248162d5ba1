"""The JSON Schema of a spec, derived from the op and recipe declarations.

A part that can be wrong has a `title` and a `description`, which complete the sentence
"TITLE must be DESCRIPTION". Wrong argument names and counts have neither: the compiler words
those itself, for ops and blocks alike.
"""

from __future__ import annotations

from functools import cache
from typing import Any

from archspec.graph.kinds import COUNT, NON_NEGATIVE, SHAPE, TRUTH, Kind, Schema
from archspec.graph.ops import MERGES, OPS, Op
from archspec.language.syntax import SECTIONS
from archspec.recipe import RECIPE, Key, Keys, Variants

_STEPS = {"$ref": "#/definitions/steps"}

# The kind behind each part made by `_value`, by the part's identity.
KINDS: dict[int, Kind] = {}


def _part(title: str, description: str, types: str, **more: Any) -> Schema:
    return {"title": title, "description": description, "type": types.split(), **more}


def _value(title: str, kind: Kind) -> Schema:
    # The lone anyOf reports a mistake inside a list as one in the whole value.
    part = {"title": title, "description": kind.expects, "anyOf": [kind.schema()]}
    KINDS[id(part)] = kind
    return part


def _text(title: str) -> Schema:
    return _part(title, "text", "string number boolean null", minLength=1)


def _closed(properties: Schema) -> Schema:
    return {"properties": properties, "additionalProperties": False}


def _call(op: Op, arguments: Schema) -> Schema:
    ordered = [arguments[name] for name in op.positional]
    unnamed: Schema = ordered[0] if ordered else {"type": ["null", "array"], "maxItems": 0}
    if len(ordered) > 1:
        in_order = {"items": ordered, "additionalItems": False}
        unnamed = {"if": {"type": "array"}, "then": in_order, "else": ordered[0]}
    return {
        "description": op.doc,
        "if": {"type": "object"},
        "then": _closed(arguments),
        "else": unnamed,
    }


def _step_keys() -> Schema:
    rows = "lists by name, a list of rows, or an expression"
    aux = {"weight": _value("aux's weight", NON_NEGATIVE), "steps": _STEPS}
    return {
        **{name: _part(name, "a list of branches", "array", items=_STEPS) for name in MERGES},
        "steps": _STEPS,
        "aux": _part(
            "aux", "a mapping with weight and steps", "object", required=["steps"], **_closed(aux)
        ),
        "repeat": _value("repeat", COUNT),
        "each": _part("each", rows, "object array string null"),
        "branches": _part("branches", f"a count, {rows}", "number object array string null"),
        "index": _part(
            "index", "a name such as stage", "string null", pattern=r"^[^\s!-/:-@\[-^`{-~]+$"
        ),
        "when": _value("when", TRUTH),
        "else": _STEPS,
        "name": _text("name"),
        "from": _text("from"),
    }


def _recipe(path: str, declared: Key | Keys | Variants) -> Schema:
    if isinstance(declared, Key):
        return _value(path, declared.kind)
    if isinstance(declared, Keys):
        keys = {name: _recipe(f"{path}.{name}", key) for name, key in declared.keys.items()}
        return {"description": declared.doc, "type": ["object", "null"], **_closed(keys)}
    names = {"anyOf": [{"enum": [*declared.variants, None]}, {"type": "string", "pattern": r"\$"}]}
    variants = []
    for name, variant in declared.variants.items():
        then = _recipe(path, variant)
        then["properties"]["name"] = {}
        variants.append(
            {"if": {"required": ["name"], "properties": {"name": {"const": name}}}, "then": then}
        )
    return {
        "description": declared.doc,
        "if": {"type": "object"},
        "then": {"properties": {"name": names}, "allOf": variants},
        "else": names,
    }


@cache
def spec_schema() -> Schema:
    arguments = {
        name: {arg.name: _value(f"{name}'s {arg.name}", arg.kind) for arg in op.args.values()}
        for name, op in OPS.items()
        if name not in MERGES
    }
    calls = {name: _call(OPS[name], named) for name, named in arguments.items()}
    named_values = "a mapping of names to values"
    block = {
        "description": _part("description", "text", "string number null"),
        "params": _part("params", f"{named_values}, as in {{filters, strides: 1}}", "object null"),
        "let": _part("let", named_values, "object null"),
        "steps": _STEPS,
    }
    default = _part("an entry of defaults", "a mapping of arguments by name", "object null")
    properties = {
        "name": _text("name"),
        "description": block["description"],
        "input": _value("input", SHAPE),
        "params": _part("params", named_values, "object null"),
        **dict.fromkeys(SECTIONS, _STEPS),
        "blocks": _part(
            "blocks",
            "a mapping of names to blocks",
            "object null",
            additionalProperties=_part(
                "a block", "a mapping with steps", "object", required=["steps"], **_closed(block)
            ),
        ),
        "defaults": _part(
            "defaults",
            "a mapping of ops and blocks to arguments",
            "object null",
            properties={
                name: {"allOf": [default, _closed(named)]} for name, named in arguments.items()
            },
            additionalProperties=default,
        ),
        "import": _part(
            "import",
            "a file or a list of files",
            "string array null",
            items=_part("import", "a file", "string"),
        ),
        "extends": _part("extends", "a file or a shipped spec's name", "string null"),
        "set": _part("set", "a mapping of paths to values", "object null"),
        "train": _recipe("train", RECIPE),
    }
    steps = _part(
        "a step",
        "an op or a block, with or without arguments",
        "string object array null",
        items=_STEPS,
        properties=calls | _step_keys(),
    )
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **_part("a spec", "a mapping with keys such as input and learner", "object"),
        **_closed(properties),
        "definitions": {"steps": steps},
    }
