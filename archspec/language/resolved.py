"""Writes a merged spec out again, so that it no longer needs its parents and imports."""

from __future__ import annotations

from typing import Any

import yaml

from archspec.graph.ops import MERGES
from archspec.language.document import Entry, plain, text_of
from archspec.language.reader import scalar_value
from archspec.language.syntax import Block, Spec, Step

REPLACED_BLOCKS = "replaced-blocks-{}.yaml"


class _Dumper(yaml.SafeDumper):
    """Quotes text that YAML 1.2 would read as a number, such as 1e3."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = None if isinstance(scalar_value(data), str) and not set(data) & set("() ") else "'"
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def flow_text(value: Any) -> str:
    """A value as YAML on one line."""
    return yaml.dump(
        [value],
        Dumper=_Dumper,
        default_flow_style=True,
        sort_keys=False,
        allow_unicode=True,
        width=10**9,
    )[1:-2]


def resolved_files(spec: Spec, main: str) -> dict[str, str]:
    """File names and texts. Blocks that `super` calls go into files that `main` imports."""
    named = spec.body.named_steps()
    changes = {
        f"{name}.{key}": plain(e.value)
        for name, step in named.items()
        for key, e in step.overrides.items()
    }
    changes |= {f"{name}.when": False for name, step in named.items() if step.removed}
    documents: dict[str, dict[str, Any]] = {
        main: {
            "name": spec.name,
            "description": spec.description,
            "params": _plain_entries(spec.params),
            "input": spec.input and plain(spec.input),
            "defaults": _plain_entries(spec.defaults),
            **{section: _plain_step(steps) for section, steps in spec.sections.items()},
            "set": changes,
            "train": spec.train and plain(spec.train),
        }
    }
    document, blocks = documents[main], list(spec.blocks.values())
    while blocks:
        document["blocks"] = {block.name: _plain_block(block) for block in blocks}
        if blocks := [block.replaces[0] for block in blocks if block.replaces]:
            name = document["import"] = REPLACED_BLOCKS.format(len(documents))
            document = documents[name] = {}
    return {
        name: yaml.dump(
            {key: value for key, value in document.items() if value},
            Dumper=_Dumper,
            sort_keys=False,
            allow_unicode=True,
            default_flow_style=None,
            width=100,
        )
        for name, document in documents.items()
    }


def _plain_entries(entries: dict[str, Entry]) -> dict[str, Any]:
    return {key: plain(entry.value) for key, entry in entries.items()}


def _plain_block(block: Block) -> dict[str, Any]:
    return {**plain(block.definition), "steps": _plain_step(block.body)}


def _plain_step(step: Step) -> Any:
    body = [_plain_step(child) for child in step.body]
    if step.is_sequence:
        return body
    written: dict[str, Any] = {}
    if step.callee in (*MERGES, "steps"):
        written[step.callee] = body
    elif step.callee:
        argument = step.argument and plain(step.argument)
        written[step.callee] = (
            {**(argument or {}), "steps": body} if step.callee == "aux" else argument
        )
    for key, entry in step.keys.items():
        written[key] = text_of(entry.value) if key in ("name", "from") else plain(entry.value)
    if step.otherwise:
        written["else"] = _plain_step(step.otherwise)
    return step.callee if written == {step.callee: None} else written
