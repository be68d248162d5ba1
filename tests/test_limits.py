"""Input past a stated limit is refused, and input at the limit is not."""

import pytest
from oversized import CASES

from archspec import SpecError


@pytest.mark.parametrize("words", CASES)
def test_refused(cli, words):
    assert words in cli(*CASES[words](), status=1).stderr


def test_20000_layers_are_allowed(load):
    assert len(load("input: [1]\nlearner: {relu: {}, repeat: 20000}").graph.nodes) == 20_001


def test_a_block_calls_itself_64_deep(load):
    spec = """
        input: [1]
        params: {depth: 64}
        blocks: {nest: {params: {n}, steps: [relu, {nest: $n - 1, when: $n > 1}]}}
        learner: [nest: $depth]
    """
    assert len(load(spec).graph.nodes) == 65
    with pytest.raises(SpecError, match="more than 64 deep"):
        load(spec, {"depth": 65})
