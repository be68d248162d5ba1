"""How a variant changes a spec: `set`, `--set`, and the merging of `defaults` and `train`."""

from __future__ import annotations

from collections.abc import Collection

from archspec.diagnostics import Diagnostic, Refusal, Source, Span, SpecError, suggest
from archspec.graph.kinds import TRUTH_WORDS
from archspec.graph.ops import MERGES
from archspec.language.document import Entry, Map, Scalar, Yaml, entries_of, is_null, text_of
from archspec.language.library import find_block
from archspec.language.reader import read
from archspec.language.report import Report
from archspec.language.syntax import STEP_KEYS, Spec, Step, parse_step, sequence
from archspec.language.validation import validate_steps
from archspec.recipe import RECIPE

_EDITS = ("before", "after", "replace")


def parse_assignment(text: str, option: str = "--set") -> tuple[str, Entry]:
    """One `--set PATH=VALUE`."""
    source = Source(option, text.encode(errors="replace").decode())
    path, equals, value = text.partition("=")
    span = Span(source, 1, 1, max(1, len(path)))
    if not equals or not value.strip():
        raise SpecError(Diagnostic("a change is written PATH=VALUE", span, "as in classes=100"))
    return path.strip(), Entry(span, read(source, len(path) + 1))


def merge_defaults(spec: Spec, callee: str, entry: Entry) -> None:
    inherited = entries_of(spec.defaults[callee].value) if callee in spec.defaults else {}
    spec.defaults[callee] = Entry(
        entry.key, Map(entry.value.span, inherited | entries_of(entry.value))
    )


def merge_recipe(old: Yaml | None, new: Yaml) -> Yaml:
    """Merge by key at every depth. Another optimizer or schedule drops the old one's keys."""
    if old is None or not isinstance(new, Map):
        return new
    if isinstance(old, Scalar) and isinstance(old.value, str) and old.value != "balanced":
        old = Map(old.span, {"name": Entry(old.span, old)})
    if not isinstance(old, Map) or text_of(new.get("name")) not in (None, text_of(old.get("name"))):
        return new
    merged = {
        key: Entry(span, merge_recipe(old.get(key), value))
        for key, (span, value) in new.entries.items()
    }
    return Map(new.span, old.entries | merged)


class _Steps:
    """The sections' steps by name, and what holds each, so that no change has to search."""

    def __init__(self, spec: Spec) -> None:
        self.named: dict[str, Step] = {}
        self.holders: dict[Step, Step] = {}
        self.enter(spec.body)

    def enter(self, top: Step) -> None:
        self.named |= top.named_steps()
        for holder in top.walk():
            self.holders |= dict.fromkeys(filter(None, [*holder.body, holder.otherwise]), holder)


def apply_changes(spec: Spec, changes: Collection[tuple[str, Entry]], report: Report) -> None:
    if not changes:
        return
    steps = _Steps(spec)
    for path, entry in changes:
        try:
            _apply(spec, steps, path, entry, report)
        except Refusal as refusal:
            report.add(refusal.at(entry.key))


def _apply(spec: Spec, steps: _Steps, path: str, entry: Entry, report: Report) -> None:
    head, *rest = path.split(".")
    name, _, part = path.rpartition(".")
    step = steps.named.get(name)
    if step and head == "train" and part in RECIPE.keys:
        raise Refusal(f"'{path}' could be the recipe's key or the step's", "rename the step")
    if step:
        _change_step(spec, steps, step, part, entry, report)
    elif path in spec.params:
        spec.params[path] = entry
    elif path == "input":
        spec.input = entry.value
    elif head == "train" and rest:
        spec.train = merge_recipe(spec.train, _nested(rest, entry))
        return
    elif head == "defaults" and len(rest) == 2:
        merge_defaults(
            spec, rest[0], Entry(entry.key.narrowed_to(rest[0]), _nested(rest[1:], entry))
        )
    else:
        raise _unmatched(spec, path)
    spec.alterations.append(entry.value.span)


def _nested(keys: list[str], entry: Entry) -> Yaml:
    value = entry.value
    for key in reversed(keys):
        value = Map(entry.value.span, {key: Entry(entry.key.narrowed_to(key), value)})
    return value


def _unmatched(spec: Spec, path: str) -> Refusal:
    steps = spec.body.named_steps()
    name, _, last = path.rpartition(".")
    forms = {"train": "train.KEY", "defaults": "defaults.CALLEE.ARG"}
    if form := forms.get(path.split(".")[0]):
        return Refusal(f"'{path}' is not a whole path", f"write {form}")
    if path in steps:
        return Refusal(f"'{path}' is a step", f"write {path}.ARG, or {path}.replace for all of it")
    if name == "params" and last in spec.params:
        return Refusal(f"'{path}' matches nothing", f"a param goes by its name alone: {last}")
    if name:
        advice = suggest(name, steps) or "only a step with a name can be reached"
        return Refusal(f"no step in the sections is named '{name}'", advice, name)
    hint = f"write train.{path}" if path in RECIPE.keys else suggest(path, [*spec.params, "input"])
    return Refusal(f"the spec has no param '{path}'", hint)


def _change_step(
    spec: Spec, steps: _Steps, step: Step, part: str, entry: Entry, report: Report
) -> None:
    entry = Entry(entry.key.narrowed_to(part), entry.value)
    block = find_block(step.callee or "", spec.blocks)
    is_parameter = block is not None and part in block.params
    if is_parameter and part in (*_EDITS, "repeat", "when"):
        raise Refusal(
            f"'{part}' could be the step's or {step.callee}'s parameter", "rename the parameter"
        )
    if part in _EDITS:
        report.extend(validate_steps(entry.value))
        _edit(steps, step, part, parse_step(entry.value))
    elif part == "when" and TRUTH_WORDS.get((text_of(entry.value) or "").lower()) is False:
        step.removed = True
    elif part in ("repeat", "when"):
        step.keys[part] = entry
        if is_null(entry.value):
            del step.keys[part]
        step.removed &= part != "when"
    elif part in STEP_KEYS and not is_parameter:
        raise Refusal(f"set cannot change a step's {part}", f"use {step.name}.replace", part)
    else:
        step.overrides[part] = entry


def _edit(steps: _Steps, step: Step, edit: str, new: Step) -> None:
    holder = steps.holders[step]
    if edit == "replace":
        for name in step.named_steps():
            steps.named.pop(name, None)
        if new.is_sequence and len(new.body) == 1 and not new.body[0].loop_keys:
            new = new.body[0]
        if new.name not in (None, step.name):
            new = Step(new.span, "steps", body=[new])
        new.keys["name"] = step.keys["name"]
    elif holder.callee in MERGES and ("branches" in step.keys or step.removed):
        message = f"'{step.name}' is not one branch, so nothing can go {edit} it"
        raise Refusal(message, f"use {step.name}.replace", edit)
    else:
        new = sequence(step.span, [new, step] if edit == "before" else [step, new])
    steps.enter(new)
    placed = [new]
    if step is holder.otherwise:
        holder.otherwise = new
    else:
        placed = new.body if new.is_sequence and holder.callee not in MERGES else placed
        at = holder.body.index(step)
        holder.body[at : at + 1] = placed
    steps.holders |= dict.fromkeys(placed, holder)
