"""Finds the blocks, defaults and sections that a person would write for plain steps."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from archspec.graph.kinds import REQUIRED
from archspec.graph.ops import MERGES, OPS, Family
from archspec.language.library import builtin_blocks
from archspec.language.syntax import STEP_KEYS
from archspec.views.program.generalise import generalise, repeated, tabulated
from archspec.views.program.steps import FROM, NAME, Block, Signature, Step, same, unused, walk

_PRODUCTS = tuple(name for name, op in OPS.items() if op.kernels)
_NORMS = ("batch_norm", "layer_norm", "group_norm")
_COLLAPSING = ("flatten", "global_avg_pool", "global_max_pool")
_SHORT_NAMES = {"batch_norm": "bn", "layer_norm": "ln", "group_norm": "gn", "activation": "act"}
_SHORT_NAMES |= {"separable_conv": "separable", "depthwise_conv": "depthwise"}
_RESERVED = {*STEP_KEYS, "classes", "logits"}
_LONGEST_STEM, _LONGEST_PATTERN = 8, 5  # in layers with kernels, and in steps
_MOST_PARAMS = 4

# Where a pattern occurs: the list that holds it, and its bounds there.
Site = tuple[list[Step], int, int]


@dataclass
class Outline:
    sections: dict[str, list[Step]]
    blocks: dict[str, Block] = field(default_factory=dict)
    defaults: dict[str, dict[str, Any]] = field(default_factory=dict)

    def signature(self, callee: str) -> Signature:
        if callee in self.blocks:
            return self.blocks[callee].signature
        op = OPS[callee]
        defaults = {name: arg.default for name, arg in op.args.items()}
        return Signature(op.positional, defaults | self.defaults.get(callee, {}))

    def sequences(self) -> Iterator[list[Step]]:
        for section in self.sections.values():
            yield section
            for step in walk(section):
                yield from step.bodies


def outline(steps: list[Step]) -> Outline:
    found = Outline(_sections(steps), defaults=_defaults(steps))
    _name_blocks(found, [site for steps in found.sequences() for site in _modules(steps)])
    height = 1
    while any(_height(step) >= height for steps in found.sequences() for step in steps):
        sites = [site for steps in found.sequences() for site in _merges(steps, height)]
        height += not _name_blocks(found, sites)
    _fold_runs(found)
    while _name_blocks(found, _commonest_pattern(found)):
        _fold_runs(found)
    for section in found.sections.values():
        section[:] = tabulated(section, _RESERVED)
    return found


def _fold_runs(found: Outline) -> None:
    for section in found.sections.values():
        section[:] = repeated(section)


def _is_activation(step: Step) -> bool:
    op = OPS.get(step.callee)
    return bool(op and op.family is Family.ACTIVATION) and step.callee != "softmax"


def _defaults(steps: list[Step]) -> dict[str, dict[str, Any]]:
    """Values that most calls of an op share, where they are not its own defaults."""
    defaults: dict[str, dict[str, Any]] = {}
    for name, op in OPS.items():
        calls = [step for step in walk(steps) if step.callee == name]
        for arg in op.args.values() if len(calls) > 2 else ():
            values = [step.args[arg.name] for step in calls]
            commonest, count = Counter(map(repr, values)).most_common(1)[0]
            value = next(value for value in values if repr(value) == commonest)
            is_shape = arg.default is REQUIRED or arg.per_axis
            # A call could not undo the default, as null counts as unsaid.
            if is_shape or None in values or same(value, arg.default) or 2 * count <= len(calls):
                continue
            defaults.setdefault(name, {})[arg.name] = value
    return defaults


def _sections(steps: list[Step]) -> dict[str, list[Step]]:
    products = [at for at, step in enumerate(steps) if step.callee in _PRODUCTS]
    merges = [at for at, step in enumerate(steps) if step.bodies]
    collapsing = [at for at, step in enumerate(steps) if step.callee in _COLLAPSING]
    last = collapsing[0] if collapsing else products[-1] if products else len(steps)
    last = last if last > max(merges, default=0) or collapsing else len(steps)
    early = [at for at in products if at < min([*merges, last])]
    starts = [start for _, start, _ in _modules(steps) if start < last]
    after_pool = [start for start in starts[1:3] if steps[start - 1].callee.endswith("pool")]
    is_plain = all(steps[at].callee == "conv" for at in early)
    if merges and is_plain and len(early) <= _LONGEST_STEM:
        first = min(merges[0], last)
    else:
        first = (after_pool or starts[1:] or [0])[0]
    sections = {"stem": steps[:first], "learner": steps[first:last], "classifier": steps[last:]}
    return {name: section for name, section in sections.items() if section}


def _modules(steps: list[Step]) -> Iterator[Site]:
    """Each layer with a kernel, and its padding, normalisation and activation."""

    def role(at: int) -> str | None:
        if not free <= at < len(steps):
            return None
        callee = steps[at].callee
        return "activation" if _is_activation(steps[at]) else "norm" if callee in _NORMS else callee

    free = 0
    for at, step in enumerate(steps):
        if steps[at - 1].bodies and at and _is_activation(step):  # it belongs to that merge
            free = at + 1
        if step.callee not in _PRODUCTS:
            continue
        start, end, missing = at - (role(at - 1) == "pad"), at + 1, {"norm", "activation"}
        while (found := role(start - 1)) in missing:
            start, missing = start - 1, missing - {found}
        while (found := role(end)) in missing:
            end, missing = end + 1, missing - {found}
        yield steps, start, end
        free = end


def _height(step: Step) -> int:
    inner = (_height(child) for body in step.bodies for child in body)
    return 1 + max(inner, default=0) if step.bodies else 0


def _merges(steps: list[Step], height: int) -> Iterator[Site]:
    for at, step in enumerate(steps):
        if step.callee in MERGES and _height(step) == height:
            yield steps, at, at + 1 + any(map(_is_activation, steps[at + 1 : at + 2]))


def _commonest_pattern(found: Outline) -> list[Site]:
    """The run of steps whose block would save the most lines."""
    candidates: dict[object, list[Site]] = {}
    for steps in found.sections.values():
        for length in range(2, _LONGEST_PATTERN + 1):
            for start in range(len(steps) - length + 1):
                run = steps[start : start + length]
                if run[0].callee not in (*_PRODUCTS, *found.blocks) or _is_wired(run):
                    continue
                sites = candidates.setdefault(tuple(step.outline() for step in run), [])
                if not sites or sites[-1][0] is not steps or sites[-1][2] <= start:
                    sites.append((steps, start, start + length))

    def saving(sites: list[Site]) -> int:
        _, start, end = sites[0]
        return (len(sites) - 1) * (end - start - 1)

    for sites in sorted(candidates.values(), key=saving, reverse=True):
        if saving(sites) < 3:
            break
        block, _ = generalise([steps[start:end] for steps, start, end in sites])
        if len(block.signature.positional) <= _MOST_PARAMS:  # else it is chance, not a pattern
            return sites
    return []


def _is_wired(steps: list[Step]) -> bool:
    return any(step.callee in (NAME, FROM, "aux") for step in walk(steps))


def _name_blocks(found: Outline, sites: list[Site]) -> bool:
    """Make a block of each pattern that recurs, and call it. True if there is one."""
    patterns: dict[object, list[Site]] = {}
    for steps, start, end in sites:
        run = steps[start:end]
        if (run[1:] or run[0].bodies) and not _is_wired(run):
            patterns.setdefault(tuple(step.outline() for step in run), []).append(
                (steps, start, end)
            )
    calls = []
    for places in (places for places in patterns.values() if len(places) > 1):
        cases = [repeated(steps[start:end]) for steps, start, end in places]
        if len({tuple(step.outline() for step in case) for case in cases}) > 1:
            cases = [steps[start:end] for steps, start, end in places]
        name = unused(_block_name(cases[0]), [*found.blocks, *builtin_blocks(), *OPS])
        found.blocks[name], arguments = generalise(cases, reserved=_RESERVED)
        for (steps, start, end), args in zip(places, arguments, strict=True):
            calls.append((start, end, steps, Step(name, args, channels=steps[start].channels)))
    for start, end, steps, call in sorted(calls, key=lambda call: -call[0]):
        steps[start:end] = [call]
    return bool(calls)


def _block_name(steps: list[Step]) -> str:
    first = steps[0]
    if first.bodies:
        has_shortcut = not all(first.bodies)
        return {
            "add": "identity_block" if has_shortcut else "projection_block",
            "concat": "growth_block" if has_shortcut else "mixed_block",
            "multiply": "gate",
        }.get(first.callee, f"{first.callee}_block")
    if any(step.callee not in OPS or step.callee.endswith("pool") for step in steps):
        return "stage"
    words = (
        step.args["activation"] if step.callee == "activation" else step.callee for step in steps
    )
    return "_".join(_SHORT_NAMES.get(word, word) for word in words)
