"""What can be checked without running a step: callees, argument names, keys and names."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from enum import Enum, auto

from archspec.diagnostics import Diagnostic, Span, SpecError, listing, nearest, suggest
from archspec.graph.ops import MERGES, OPS
from archspec.language import habits
from archspec.language.calls import bind, find_callee, find_replaced, unknown_arguments
from archspec.language.document import Entry, Yaml, entries_of, text_of, texts
from archspec.language.expressions import references
from archspec.language.library import REDEFINABLE, builtin_blocks, callees
from archspec.language.report import Report
from archspec.language.scope import Scope
from archspec.language.syntax import RESERVED_NAMES, STEP_KEYS, STRUCTURES, Block, Spec, Step


class Position(Enum):
    BRANCH = auto()  # directly in a merge
    WHOLE_BRANCH = auto()  # all that a branch holds, so that `omit` can leave the merge
    OTHER = auto()


class Checker:
    """Reports mistakes, and marks their steps as broken so that expansion passes over them."""

    def __init__(self, spec: Spec, scope: Scope) -> None:
        self.spec, self.params, self.report = spec, scope.shared.params, scope.shared.report

    def check_spec(self) -> None:
        self._check_reserved(self.spec.params, "param")
        self._check_body(self.spec.body, None)
        pending = list(self.spec.blocks.values())
        for block in pending:
            self._check_block(block)
            pending += [replaced for replaced in block.replaces if replaced not in pending]
        for name, entry in self.spec.defaults.items():
            with self.report.catching():
                if name in STRUCTURES and name != "aux":
                    raise SpecError(Diagnostic(f"{name} has no arguments to default", entry.key))
                callee = find_callee(name, entry.key, self.spec.blocks)
                self.report.extend(unknown_arguments(callee, entries_of(entry.value)))

    def _check_reserved(self, entries: Mapping[str, Entry], what: str) -> None:
        for name, entry in entries.items():
            if name in RESERVED_NAMES:
                self.report.error(
                    f"a {what} cannot be called '{name}'",
                    entry.key,
                    f"${name} has a meaning of its own",
                )
            elif hint := habits.for_text(name) or (
                name.startswith("$") and "write it without the $"
            ):
                self.report.error(f"'{name}' is not a name", entry.key, hint)

    def _check_block(self, block: Block) -> None:
        if block.name in (*OPS, *STRUCTURES, *STEP_KEYS, "super", "omit") or "$" in block.name:
            meaning = "an op" if block.name in OPS else "part of the language"
            self.report.error(
                f"a block cannot be called '{block.name}', which is {meaning}", block.span
            )
        self._check_reserved(block.params, "parameter")
        self._check_reserved(block.lets, "let value")
        for name in block.lets.keys() & block.params.keys():
            self.report.error(
                f"'{name}' is already a parameter of {block.name}", block.lets[name].key
            )
        self._check_body(block.body, block)

    def _check_body(self, body: Step, block: Block | None) -> None:
        local = {*block.params, *block.lets} if block else set()
        for step in body.walk():
            local |= _loop_variables(step)
        seen: dict[str, Span] = {}
        for step in body.walk():
            if (name := step.name) is None:
                continue
            span = step.keys["name"].value.span
            if name in RESERVED_NAMES:
                self.report.error(
                    f"a step cannot be called '{name}'", span, f"${name} has a meaning of its own"
                )
            elif name in seen:
                first, span = (seen[name], span) if span.editable else (span, seen[name])
                self.report.error(
                    f"two steps are named '{name}'", span, None, f"the other is at {first}"
                )
            elif name in local or name in self.params:
                what = "a value in this body" if name in local else "a param"
                span = span if span.editable or name in local else self.spec.params[name].key
                self.report.error(f"'{name}' names both a step and {what}", span, "rename one")
            seen[name] = span
        self.check_step(body, block, local, Position.OTHER)

    def check_step(
        self, step: Step, block: Block | None, local: Collection[str], position: Position
    ) -> None:
        if not step.broken:
            step.broken = True
            with self.report.catching():
                _check_keys(step, position)
                self._check_call(step, block, local, position)
                step.broken = False
        is_whole = position is not Position.OTHER and not {"repeat", "each"} & step.keys.keys()
        inherited = Position.WHOLE_BRANCH if is_whole else Position.OTHER
        inner = inherited if step.callee == "steps" and len(step.body) == 1 else Position.OTHER
        for child in step.body:
            self.check_step(
                child, block, local, Position.BRANCH if step.callee in MERGES else inner
            )
        if step.otherwise:
            self.check_step(step.otherwise, block, local, inherited)

    def _check_call(
        self, step: Step, block: Block | None, local: Collection[str], position: Position
    ) -> None:
        name, span = step.callee, step.span
        if step.surplus:
            raise SpecError(*self._surplus_keys(step))
        if name is None:
            if "from" not in step.keys:
                raise _error(
                    "this step calls nothing",
                    span,
                    "its keys go level with a call, without a dash of their own",
                )
            if step.overrides:
                raise _error(
                    "a lone from has no arguments", next(iter(step.overrides.values())).key
                )
        elif name == "omit":
            if position is Position.OTHER or step.argument:
                raise _error(
                    "omit can only stand for a whole branch of a merge",
                    span,
                    "to skip a step, when is enough",
                )
        elif name == "super":
            bind(step, find_replaced(block, span))
        elif "$" not in name:
            if name in (*local, *self.params) and name not in callees(self.spec.blocks):
                raise _error(
                    f"there is no op or block '{name}'",
                    span,
                    f"write ${name} to call what it names",
                )
            bind(step, find_callee(name, span, self.spec.blocks))
            _check_branches(step)
        elif name[1:] not in local:
            value = self.params.get(name[1:])
            if value and isinstance(value.data, str) and value.data not in STRUCTURES:
                bind(step, find_callee(value.data, value.origin, self.spec.blocks))

    def _surplus_keys(self, step: Step) -> Iterable[Diagnostic]:
        known = callees(self.spec.blocks)
        keys = {step.callee or "": step.span} | {
            key: entry.key for key, entry in step.surplus.items()
        }
        name = next(
            (key for key in keys if key in known or "$" in key or key == "super"), step.callee or ""
        )
        span = keys.pop(name)
        parameters = (
            ()
            if "$" in name or name == "super"
            else find_callee(name, span, self.spec.blocks).parameters
        )
        if misplaced := [
            key for key in keys if key in parameters or (name, key) == ("aux", "steps")
        ]:
            message = (
                f"{listing(misplaced)} {'stand' if misplaced[1:] else 'stands'} beside {name}, "
                "not inside it"
            )
            yield Diagnostic(
                message,
                keys[misplaced[0]],
                f"indent arguments further than '{name}', and give all of them by name",
            )
        for key, key_span in keys.items():
            if key in misplaced:
                continue
            if key in known:
                yield Diagnostic(
                    f"this step calls both {name} and {key}",
                    key_span,
                    "start each step with its own dash",
                )
            else:
                yield Diagnostic(f"a step has no key '{key}'", key_span, suggest(key, STEP_KEYS))


def _error(message: str, span: Span, hint: str | None = None) -> SpecError:
    return SpecError(Diagnostic(message, span, hint))


def _loop_variables(step: Step) -> set[str]:
    names = {text_of(step.keys["index"].value) or ""} if "index" in step.keys else set()
    for key in step.loop_keys:
        names |= entries_of(step.keys[key].value).keys()
    return names


def _check_keys(step: Step, position: Position) -> None:
    keys, loops = step.keys, step.loop_keys
    if position is Position.BRANCH and (sequential := [key for key in loops if key != "branches"]):
        raise _error(
            f"{sequential[0]} on a branch could mean several branches or one longer branch",
            keys[sequential[0]].key,
            "write branches for several, or wrap the step in a list for a sequence",
        )
    if len(loops) > 1:
        place = keys[loops[0]].key if keys[loops[0]].key.editable else keys[loops[1]].key
        raise _error(
            f"a step cannot have both {loops[0]} and {loops[1]}", place, "nest one inside steps"
        )
    if "branches" in keys and position is not Position.BRANCH:
        raise _error(
            "branches belongs directly on a branch of a merge",
            keys["branches"].key,
            "for a sequence, use repeat or each",
        )
    if "index" in keys and not loops:
        raise _error(
            "index needs a loop to count", keys["index"].key, "add repeat, each or branches"
        )
    if "index" in keys and (name := text_of(keys["index"].value)) in ("in", "input"):
        raise _error(f"a loop variable cannot be called '{name}'", keys["index"].value.span)
    if step.otherwise and "when" not in keys:
        raise _error("else needs a when", step.otherwise.span)


def _check_branches(step: Step) -> None:
    if (
        step.callee in MERGES
        and len(step.body) < 2
        and not any("branches" in b.keys for b in step.body)
    ):
        raise _error(
            f"{step.callee} has {'one branch' if step.body else 'no branches'}, "
            "so there is nothing to merge",
            step.span,
            "start each branch with its own dash; a shortcut is identity",
        )


def check_additions(
    spec: Spec,
    additions: Iterable[tuple[str, str, Span]],
    documents: Iterable[Yaml],
    report: Report,
) -> None:
    """Refuse a child's new param or block that nothing mentions: it is likely a misspelling."""
    words = {text for document in documents for text in _mentions(document)}
    used = {name for text in words for name in references(text)}
    words |= {
        word for text in words if "$" in text for word in text.replace('"', "'").split("'")[1::2]
    }
    pending = [block for name, block in builtin_blocks().items() if name in words]
    for block in pending:
        inner = [b for name in texts(block.definition) if (b := builtin_blocks().get(name))]
        words |= {b.name for b in inner if b.name in REDEFINABLE}
        pending += [b for b in inner if b not in pending]
    for kind, name, span in additions:
        if name not in (used if kind == "param" else words):
            known = spec.params if kind == "param" else [*spec.blocks, *builtin_blocks()]
            match = nearest(name, [other for other in known if other != name])
            hint = f"did you mean '{match}'?" if match else None
            report.error(f"nothing uses the new {kind} '{name}'", span, hint)


def _mentions(document: Yaml) -> Iterable[str]:
    """A document's texts, without the keys that define its params and blocks."""
    for key, entry in entries_of(document).items():
        if key in ("params", "blocks"):
            for definition in entries_of(entry.value).values():
                yield from texts(definition.value)
        elif key not in ("name", "description"):
            yield from texts(entry.value)
