"""Input past a stated limit is refused, and input at the limit is not."""

import pytest
from oversized import CASES

import archspec
from archspec import ArchspecError, SpecError


@pytest.mark.parametrize("words", CASES)
def test_refused(cli, words):
    assert words in cli(*CASES[words](), status=1).stderr


def test_aliases_count_towards_the_nodes_from_python_too():
    _, spec = CASES["with aliases expanded"]()
    with pytest.raises(SpecError, match="over 100,000 nodes"):
        archspec.load(spec)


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


def test_weights_beyond_the_memory_are_refused_before_any_is_allocated(load):
    network = load("input: [10000000]\nlearner: [dense: 10000000, dense: [2, softmax]]")
    with pytest.raises(ArchspecError, match="GiB of memory"):
        network.to_keras()
    with pytest.raises(ArchspecError, match="GiB of memory"):
        network.train("synthetic")
