"""`extends`, `import` and `set`."""

import pytest
from structure import structure, units

import archspec
from archspec.language.library import shipped_specs
from archspec.language.resolved import resolved_files

PARENT = """
    name: parent
    params: {width: 4, twice: 2 * $width}
    input: [3]
    defaults: {dense: {use_bias: false, activation: tanh}}
    blocks: {own: {steps: {dense: 5}}}
    stem: [{name: first, dense: $twice}]
    learner:
      - {name: middle, own: {}, repeat: 1}
      - concat: [dense: 6, {name: side, dense: 7, when: true, else: identity}]
    classifier: [{name: last, dense: 2}]
    set: {last.units: 3}
    train: {epochs: 7, optimizer: {name: sgd, momentum: 0.9}, augment: {mixup: 0.2}}
"""


@pytest.fixture
def child(write):
    write(PARENT, "base/parent.yaml")
    return lambda text="", changes=None: archspec.load(
        write(f"extends: base/parent.yaml\n{text}", "child.yaml"), changes
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", [8, 5, 6, 7, 3]),
        ("params: {width: 1}", [2, 5, 6, 7, 3]),
        ("blocks: {own: {steps: [super, dense: 9]}}", [8, 5, 9, 6, 7, 3]),
        ("learner: []", [8, 3]),
        ("classifier: [{name: last, dense: 2}]", [8, 5, 6, 7, 2]),
        ("set: {middle.repeat: 2, last.units: $width}", [8, 5, 5, 6, 7, 4]),
        ("set: {middle.before: {dense: 1}, middle.after: [dense: 2]}", [8, 1, 5, 2, 6, 7, 3]),
        ("set: {middle.repeat: 2, middle.replace: {dense: 1}}", [8, 1, 6, 7, 3]),
        ("set: {middle.replace: {dense: 1}, middle.units: 9}", [8, 9, 6, 7, 3]),
        ("set: {side.when: false}", [8, 5, 6, 3]),
    ],
)
def test_child(child, text, expected):
    assert units(child(text)) == expected


def test_removing_a_branch_ignores_its_else(child):
    assert "concat" not in [node.op for node in child("set: {side.when: false}").graph.nodes]


def test_the_command_line_has_the_last_word(child):
    assert units(child("params: {width: 1}\nset: {width: 2}"))[0] == 4
    assert units(child("params: {width: 1}\nset: {width: 2}", {"width": 3}))[0] == 6


def test_the_name_is_not_inherited(child):
    assert child().name == "child"


def test_defaults_merge_by_argument(child):
    args = child("defaults: {dense: {activation: relu}}").graph.nodes[1].args
    assert (args["activation"], args["use_bias"]) == ("relu", False)


def test_the_recipe_merges_at_every_depth(child):
    recipe = child("train: {optimizer: {nesterov: true}}", {"train.batch_size": 5}).compiled.recipe
    assert recipe["optimizer"] == {"name": "sgd", "momentum": 0.9, "nesterov": True}
    assert (recipe["epochs"], recipe["batch_size"], recipe["augment"]["mixup"]) == (7, 5, 0.2)


def test_another_optimizer_drops_the_keys_of_the_old_one(child):
    assert child("train: {optimizer: rmsprop}").compiled.recipe["optimizer"]["momentum"] == 0


def test_imports_are_relative_and_blocks_are_looked_up_late(write, load):
    write("blocks: {inner: {steps: {dense: 1}}}", "lib/deep/inner.yaml")
    write("import: deep/inner.yaml\nblocks: {outer: {steps: inner}}", "lib/outer.yaml")
    spec = "input: [3]\nimport: [lib/outer.yaml, lib/deep/inner.yaml]\nlearner: [outer, inner]\n"
    assert units(load(spec)) == [1, 1]
    assert units(load(spec + "blocks: {inner: {steps: [super, dense: 2]}}")) == [1, 2, 1, 2]


def reloaded(network, write):
    for name, text in resolved_files(network.compiled.spec, "spec.yaml").items():
        write(text, f"resolved/{name}")
    return archspec.load("resolved/spec.yaml")


@pytest.mark.parametrize("name", shipped_specs())
def test_a_resolved_spec_is_the_same_network(name, write):
    network = archspec.load(name, {"classes": 7})
    again = reloaded(network, write)
    assert structure(again) == structure(network)
    assert again.compiled.recipe == network.compiled.recipe


def test_a_resolved_spec_keeps_super_and_edits(child, write):
    changes = {"side.when": False, "first.after": "relu", "middle.repeat": 2}
    network = child("blocks: {own: {steps: [super, dense: 9]}}", changes)
    assert structure(reloaded(network, write)) == structure(network)
