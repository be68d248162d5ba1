"""Specs as a careless hand might leave them."""

import re
from pathlib import Path

from archspec import SpecError
from archspec.language.compiler import compile_spec
from archspec.language.library import shipped_specs
from archspec.language.resolved import resolved_files
from archspec.language.workspace import Workspace

TOKEN = re.compile(r"[\w.$]+|\n *|.", re.DOTALL)
ODD = r"""0 -1 1e309 .nan 0.5 99999999999999999999 null true [] {} [[]] '' $i $in $input 1/0
    $in.shape[9] 2**99 super omit identity &a *a <<: ~ ? ! | > - , : [ ] { } " ' # \ é name from
    when else each repeat branches steps aux concat let params set extends import train "\0" "\e" $é
    "$i$i" 0x10 [1,1] {a:1} 3.0 -0.0 add branches index defaults blocks input learner""".split()
SPECS = {name: path.read_text(encoding="utf-8") for name, path in shipped_specs().items()}
# Beside the shipped specs, so that imports are found. It is never written.
PATH = (shipped_specs()["vgg16"].parent / "mutant.yaml").resolve()


def mutant(choose):
    text = re.sub(r"description: >-\n(  .*\n)+", "", SPECS[choose.choice(sorted(SPECS))])
    return mutated(text, choose)


def mutated(text, choose):
    tokens = TOKEN.findall(text)
    for _ in range(choose.choice([1, 1, 2, 4])):
        at = choose.choice([i for i, token in enumerate(tokens) if token != " "] or [0])
        new = choose.choice(
            [choose.choice(ODD), choose.choice(tokens or ODD), str(choose.randint(1, 9)), ""]
        )
        tokens[at : at + choose.choice([0, 1, 1, 1, 3])] = [new]
    return "".join(tokens)


def compiled(text, path: Path = PATH):
    """None if it is refused. Any other exception is a fault."""
    try:
        network = compile_spec(str(path), workspace=Workspace({path: text}))
    except SpecError as error:
        str(error).encode()
        return None
    # What a run folder would store is the same network.
    stored = {
        path.with_name(name): text for name, text in resolved_files(network.spec, path.name).items()
    }
    again = compile_spec(str(path), workspace=Workspace(stored))
    assert (again.graph.structure(), again.recipe) == (network.graph.structure(), network.recipe)
    return network
