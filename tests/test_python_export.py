"""Exported source builds what `build` builds."""

import ast
import subprocess
import sys
from pathlib import Path

import op_cases
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from structure import layers_of, nested_specs
from test_oracle import specs

import archspec
from archspec.language.library import shipped_specs

QUICK = ("minigooglenet", "custom_vgg", "resnet18", "mobilenet_v2", "inception_naive")


def assert_builds_the_same(network):
    source, module = network.to_python(), {}
    exec(source, module)
    assert layers_of(module["build_model"]()) == layers_of(network.to_keras()), source
    return source


def assert_clean(*sources):
    for number, source in enumerate(sources):
        Path(f"module{number}.py").write_text(source)
    command = [
        sys.executable,
        "-m",
        "ruff",
        "check",
        "--isolated",
        "--select",
        "E4,E7,E9,F,B,I,SIM",
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[] if n in QUICK else pytest.mark.slow) for n in shipped_specs()]
)
def test_shipped_specs(name, keras):
    assert_builds_the_same(archspec.load(name))


def test_shipped_specs_are_clean_under_ruff():
    assert_clean(*(archspec.load(name).to_python() for name in shipped_specs()))


@pytest.mark.parametrize("rank", op_cases.INPUTS)
def test_every_op(load, keras, rank):
    assert_clean(assert_builds_the_same(load(op_cases.all_at_once(rank))))


@settings(max_examples=60)
@given(st.one_of(specs(), nested_specs()))
def test_random_specs(load, keras, spec):
    try:
        network = load(spec)
    except archspec.SpecError:
        assume(False)
    assert_clean(assert_builds_the_same(network))


def test_blocks_are_functions_and_repeats_are_loops(cli):
    cli("export", "minigooglenet", "--format", "python", "-o", "net.py")
    tree = ast.parse(source := Path("net.py").read_text())
    functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    assert sorted(functions) == ["build_model", "conv_module", "downsample", "inception"]
    assert "for _ in range(2):\n        x = inception(x, 176, 160, 96" in source
    assert "archspec" not in source
    assert (
        "--force" in cli("export", "vgg16", "--format", "python", "-o", "net.py", status=1).stderr
    )


def test_names_and_descriptions_stay_text(load, keras):
    text = 'a """ b \\N{x} \nimport os\n# \\'
    blocks = {
        name: {"description": text, "params": {"x": None}, "steps": {"dense": "$x"}}
        for name in ("lambda", "layers", "größe")
    }
    learner = [{name: units} for name in blocks for units in (4, 5)]
    source = assert_builds_the_same(
        load(
            {"name": text, "description": text, "input": [3], "blocks": blocks, "learner": learner}
        )
    )
    assert_clean(source)
    assert sum(isinstance(node, ast.Import) for node in ast.walk(ast.parse(source))) == 1


def test_a_block_that_calls_itself(load, keras):
    assert_builds_the_same(
        load("""
        input: [16, 2]
        blocks:
          level:
            params: {depth}
            steps:
              - concat:
                  - identity
                  - [max_pool, {level: $depth - 1, when: $depth > 1}, {conv: [$depth, 1]}, upsample]
              - {aux: {steps: [flatten, {aux: {steps: {dense: 2}}}, {dense: 3}]}, when: $depth == 2}
        learner: {level: 3}
    """)
    )
