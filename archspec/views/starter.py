"""The specs that `archspec new` writes."""

from __future__ import annotations

import json
import shlex
import textwrap
from pathlib import Path

from archspec import files
from archspec.diagnostics import printable
from archspec.graph.kinds import show
from archspec.language.compiler import Compiled

_STARTER = """\
params: {classes: 10}
input: [32, 32, 3]  # height, width, channels

# Blocks of your own. 'archspec list' shows the built-in ones, and every op.
blocks:
  stage:
    params: {filters, depth: 2}  # one without a value is required
    steps:
      - conv_module: $filters  # convolution, batch norm, ReLU
        repeat: $depth
      - max_pool: 2

stem:
  - conv_module: [32, 3]  # arguments in order: filters, kernel_size

learner:
  - {name: stage1, stage: 32}  # a name lets you change it: --set stage1.depth=3
  - {name: stage2, stage: 64}

classifier:
  - global_avg_pool
  - dropout: 0.2
  - dense: $classes
  - softmax

train:
  epochs: 10
  augment: {flip: horizontal}
"""


def starter(path: Path) -> str:
    return _first_steps(path) + _STARTER


def variant_starter(parent: Compiled, reference: str, path: Path) -> str:
    """It changes nothing yet, and shows in comments what the parent offers."""
    reference = files.relative(reference, path.parent)
    is_plain = reference.replace("/", "").replace(".", "").isidentifier() and reference.isascii()
    lines = [f"extends: {reference if is_plain else json.dumps(reference, ensure_ascii=False)}", ""]
    if parent.params:
        lines += ["# Its params, to change:", "params:"]
        lines += (f"  # {printable(f'{k}: {show(v)}')[:90]}" for k, v in parent.params.items())
        lines.append("")
    if steps := list(parent.spec.body.named_steps()):
        lines += _comment(f"Its named steps: {', '.join(steps[:100])}.")
        lines += _comment("Each takes STEP.ARG, .repeat, .when, .before, .after and .replace.")
        lines += ["set:", f"  # {printable(steps[0])}.after: {{dropout: 0.1}}", ""]
    lines += ["# Changes to its recipe:", "train:", f"  # epochs: {parent.recipe['epochs']}"]
    return _first_steps(path) + "\n".join(lines) + "\n"


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(printable(text), 90)]


def _first_steps(path: Path) -> str:
    name = printable(shlex.quote(path.name))
    return f"# archspec summary {name}\n# archspec train {name} --data synthetic\n"
