"""Feeds the front end inputs until one crashes or hangs it. `make fuzz` runs each part.

Usage: fuzz.py expressions|specs|mutants COUNT [SEED]
"""

import contextlib
import faulthandler
import json
import random
import re
import sys
import tempfile
from pathlib import Path

import atheris

PART, COUNT, SEED = sys.argv[1], int(sys.argv[2]), int((*sys.argv[3:], 1)[0])
SECONDS = 10
MOST_BUILT, MOST_BUILT_MACS = 60, 2e8

with (
    atheris.instrument_imports(include=["archspec"])
    if PART != "mutants"
    else contextlib.nullcontext()
):
    import mutations
    from op_cases import INPUTS, cases

    import archspec
    from archspec.diagnostics import Refusal
    from archspec.language.expressions import Evaluation, Tensor
    from archspec.language.functions import FUNCTIONS

VALUES = {"n": 3, "x": 0.5, "t": True, "s": "relu", "e": "1/3", "l": [1, [2, 3]], "m": {"a": None}}
VALUES |= {"in": Tensor((4, 4, 3)), "z": None}
OPERATORS = "** // % <= == != .shape .channels [::-1] 1e308 0.0 True".split()
OPERATORS += [f" {word} " for word in "if else and or not in for k".split()]


def look_up(name):
    if name not in VALUES:
        raise Refusal(f"${name} is not defined")
    return VALUES[name]


def try_expression(data):
    with contextlib.suppress(Refusal):
        Evaluation(look_up).run(data.decode(errors="ignore"))


def try_spec(data):
    mutations.compiled(data.decode(errors="ignore"))


def by_bytes_or_tokens(data, longest, seed):
    """Most changes of bytes get no further than YAML's parser."""
    choose = random.Random(seed)
    if choose.random() < 0.3:
        return atheris.Mutate(data, longest)
    return mutations.mutated(data.decode(errors="ignore"), choose).encode()[:longest]


def guided(attempt, seeds, words, **more):
    with tempfile.TemporaryDirectory() as folder:
        (corpus := Path(folder, "corpus")).mkdir()
        for number, seed in enumerate(seeds):
            (corpus / str(number)).write_bytes(seed)
        escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in words)
        Path(folder, "words").write_text("".join(f'"{word}"\n' for word in escaped))
        options = [f"-runs={COUNT}", f"-seed={SEED}", f"-timeout={SECONDS}", "-max_len=1000"]
        options += [f"-dict={folder}/words", "-verbosity=0", "-print_final_stats=1"]
        atheris.Setup([sys.argv[0], *options, str(corpus)], attempt, **more)
        atheris.Fuzz()


def mutants():
    choose, accepted = random.Random(SEED), {}
    for _ in range(COUNT):
        text = mutations.mutant(choose)
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        try:
            if network := mutations.compiled(text):
                accepted.setdefault(hash(repr(network.graph.structure())), text)
        except Exception:
            print(text)
            raise
    faulthandler.cancel_dump_traceback_later()
    print(f"{COUNT:,} mutants gave {len(accepted):,} different networks")

    from test_oracle import assert_matches_keras

    from archspec import runtime

    runtime.start_keras()
    import keras

    texts = choose.sample(list(accepted.values()), len(accepted))
    networks = map(mutations.compiled, texts)
    light = (n for n in networks if n.graph.cost.macs < MOST_BUILT_MACS or choose.random() < 0.05)
    built = 0
    for built, network in enumerate(light, 1):
        assert_matches_keras(archspec.Network(network), keras)
        if built == MOST_BUILT:
            break
    print(f"{built} of them were built in Keras, and had the predicted shapes and counts")


if PART == "expressions":
    seeds = [b"max($n, 2) * $l[0]", b"[k ** $x for k in range($n) if k != $e]", b"$m['a'] in $l"]
    guided(
        try_expression,
        seeds,
        [*OPERATORS, *(f"${n}" for n in VALUES), *map("{}(".format, FUNCTIONS)],
    )
elif PART == "specs":
    root = Path(__file__).parent.parent
    pages = "".join(page.read_text(encoding="utf-8") for page in root.glob("docs/*.md"))
    seeds = [text.encode() for text in re.findall(r"```yaml\n(.*?)```", pages, re.DOTALL)]
    seeds += [path.read_bytes() for path in root.glob("tests/errors/*.yaml")]
    seeds += [json.dumps({"input": INPUTS[2], "learner": [step]}).encode() for step in cases(2)]
    guided(try_spec, seeds, [*mutations.ODD, *OPERATORS], custom_mutator=by_bytes_or_tokens)
else:
    mutants()
