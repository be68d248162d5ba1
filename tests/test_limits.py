"""Input past a stated limit is refused, and input at the limit is not."""

import pytest

from archspec import ArchspecError, SpecError

ALIAS_BOMB = "params:\n  a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12)
)


def with_units(expression):
    return f'params: {{n: 1}}\nlearner: [dense: "{expression}"]'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 2**20 + "\nlearner: relu", "larger than 1 MB"),
        ("learner: " + "[" * 50_000 + "]" * 50_000, "nests more than 100 deep"),
        (ALIAS_BOMB, "over 100,000 nodes"),
        ("learner: &a [relu, *a]", "inside itself"),
        (with_units("$n" + " + 1" * 300), "1,000 characters"),
        (with_units("9 ** 9 ** 9 * $n"), r"2\^63"),
        (with_units("len(range(10 ** 12)) * $n"), "100,000 operations"),
        (with_units("len([[a for a in range(999)] for b in range(999)]) * $n"), "100,000 oper"),
        ("learner: {identity: {}, repeat: 1000000000}", "over 100,000 steps"),
        ("learner: {repeat: 999, steps: {identity: {}, repeat: 999}}", "over 100,000 steps"),
        ("learner: {relu: {}, repeat: 20001}", "over 20,000 layers"),
        ("learner: !!python/object/apply:os.getpid []", "tag"),
    ],
    ids=lambda value: value[:24],
)
def test_refused(load, text, message):
    with pytest.raises(SpecError, match=message):
        load(f"input: [1]\n{text}")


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
