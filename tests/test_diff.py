import json

import pytest


@pytest.fixture
def changes(cli):
    def changes(first, second=None, *assignments):
        options = [f"--set={assignment}" for assignment in assignments]
        found = json.loads(cli("diff", first, second or first, "--json", *options).stdout)
        return [
            (change["change"], (change["after"] or change["before"])["path"], *change["details"])
            for change in found["changes"]
        ]

    return changes


def test_equal_networks(changes, cli):
    assert changes("inception_resnet_v2") == []
    assert "the networks are the same" in cli("diff", "unet", "unet").stdout


def test_an_inserted_block_is_one_line_though_it_changes_later_costs(changes):
    found = changes("minigooglenet", None, "mixed2b.before={inception: [8, 8, 8, 8]}")
    assert found == [("added", "learner/inception")]


def test_an_insertion_among_unnamed_steps(changes, write):
    first = write("input: [4]\nlearner: [dense: 1, dense: 2, dense: 3]", "a.yaml")
    second = write("input: [4]\nlearner: [dense: 9, dense: 1, dense: 2, dense: 3]", "b.yaml")
    assert changes(first, second) == [("added", "learner/dense")]
    assert changes(second, first) == [("removed", "learner/dense")]


def test_one_more_round_of_a_long_loop(changes):
    ((kind, path),) = changes("inception_resnet_v2", None, "stage_b.repeat=21")
    assert (kind, path) == ("added", "learner/stage_b_21")


def test_changed_arguments(changes):
    expected = [("changed", f"learner/block{n}", "depth 3 -> 4") for n in (3, 4, 5)]
    assert changes("vgg16", "vgg19") == expected


def test_a_change_inside_a_block_shows_at_its_calls(changes):
    first, *others = changes("lab_maxpool", "lab_featurepool")
    assert first[2:] == ("-max_pool 2", "+conv_module 64, strides: 2")
    assert len(others) == 2


def test_a_change_by_defaults_shows(changes):
    found = changes("lab_template", None, "defaults.batch_norm.momentum=0.9")
    assert found == [("changed", "stem/conv1", "batch_norm: momentum 0.99 -> 0.9")]


@pytest.mark.parametrize("branch", ["from: $skip", "{from: $skip, dense: 4}"])
def test_a_moved_skip_connection_shows(changes, write, branch):
    spec = write(f"""
        input: [4]
        params: {{skip: a}}
        learner:
          - {{name: a, dense: 4}}
          - {{name: b, dense: 4}}
          - dense: 4
          - add: [identity, {branch}]
    """)
    ((kind, _, detail),) = changes(spec, None, "skip=b")
    assert (kind, detail) == ("changed", "from a -> b")


def test_the_text_gives_the_effects(cli):
    text = cli("diff", "vgg16", "vgg16", "--set", "classes=10", "--set", "train.epochs=1").stdout
    assert "[1000 -> 10, -4.06M parameters, -4.06M MACs]" in text
    assert f"Parameters: 138,357,544 -> {138_357_544 - 4097 * 990:,}" in text
    assert "~ train.epochs: 74 -> 1" in text
