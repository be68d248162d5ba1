"""Commands that have no test file of their own, and what no command may overwrite."""

import json
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest
import yaml
from click.testing import CliRunner
from structure import structure

import archspec
from archspec.cli.main import main
from archspec.graph.ops import OPS
from archspec.language.library import builtin_blocks, shipped_specs


def test_check_reports_each_spec(cli):
    result = cli("check", "resnet50", "nowhere.yaml", "vgg16", status=1)
    assert [line.split(":")[0] for line in result.stdout.splitlines()] == ["resnet50", "vgg16"]
    assert "nowhere.yaml" in result.stderr


def test_wrong_usage_has_status_2(cli):
    assert "must end in" in cli("diagram", "vgg16", "-o", "a.bmp", status=2).stderr


def test_the_schema_accepts_every_shipped_spec_and_rejects_mistakes(cli):
    schema = json.loads(cli("schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    for path in shipped_specs().values():
        validator.validate(yaml.safe_load(path.read_text()))
    for step in ({"conv": {"filter": 3}}, {"dropout": 2}, {"conv": [8, 3, 1, "sme"]}):
        assert not validator.is_valid({"input": [8], "learner": [step]})


def test_list(cli):
    found = json.loads(cli("list", "--json").stdout)
    names = {kind: {entry["name"] for entry in entries} for kind, entries in found.items()}
    assert names == {
        "specs": set(shipped_specs()),
        "blocks": set(builtin_blocks()),
        "ops": {*OPS, "steps", "aux"},
    }
    text = cli("list").stdout
    assert "5,963,658" in text and "f1, f3, f5, pool_proj" in text
    assert max(map(len, text.splitlines())) <= 80


def test_new_checks_clean_and_never_overwrites(cli):
    cli("new", "mine")
    assert cli("check", "mine.yaml").stderr == ""
    Path("mine.yaml").write_text("edited")
    assert "exists" in cli("new", "mine", status=1).stderr
    assert Path("mine.yaml").read_text() == "edited"


@pytest.mark.parametrize("name", shipped_specs())
def test_a_new_variant_starts_as_its_parent(cli, name):
    cli("new", "mine", "--from", name)
    mine, parent = archspec.load("mine.yaml"), archspec.load(name)
    assert structure(mine) == structure(parent) and not mine.warnings
    assert mine.compiled.recipe == parent.compiled.recipe


def test_a_new_variant_finds_its_parent_from_another_folder(cli):
    cli("new", "a: b/base")
    cli("new", "other/child", "--from", "a: b/base.yaml")
    assert structure(archspec.load("other/child.yaml")) == structure(
        archspec.load("a: b/base.yaml")
    )


def test_build_replaces_its_own_output_and_no_trained_weights(cli, keras):
    assert "1,354" in cli("build", "lab_template").stdout
    cli("build", "lab_template")
    model = keras.saving.load_model("build/lab_template.keras")
    model.save("build/lab_template.keras")
    assert "may hold trained weights" in cli("build", "lab_template", status=1).stderr
    cli("build", "lab_template", "--force")


def test_diagram_replaces_its_own_output_and_no_other_file(cli):
    cli("diagram", "lab_template")
    cli("diagram", "lab_template")
    Path("build/lab_template.svg").write_text("<svg/>")
    cli("diagram", "lab_template", status=1)
    assert Path("build/lab_template.svg").read_text() == "<svg/>"


def test_a_name_cannot_lead_out_of_the_build_folder(cli, write):
    cli("diagram", write("name: ../../up\ninput: [1]\nlearner: relu"))
    assert len(list(Path("build").iterdir())) == 1


def test_version(cli):
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())
    assert project["project"]["version"] in cli("--version").stdout


def test_the_shell_completes_specs(write):
    write("", "resnet_mine.yaml")
    words = {"COMP_WORDS": "archspec check resnet", "COMP_CWORD": "2"}
    result = CliRunner().invoke(
        main, prog_name="archspec", env=words | {"_ARCHSPEC_COMPLETE": "bash_complete"}
    )
    assert {"plain,resnet50", "plain,resnet_mine.yaml"} <= set(result.stdout.split())


@pytest.mark.parametrize(
    ("module", "command", "line"),
    [
        ("ai_edge_litert", "export vgg16 --untrained --format litert -o a", "'ai-edge-litert>="),
        ("jax", "train vgg16 --distributed", "pip install 'jax>="),
        (
            "psycopg",
            "sweep lab_template --vary classes=[2] --data synthetic --storage postgresql:///a",
            "'psycopg[binary]>=",
        ),
    ],
)
def test_a_missing_extra_names_its_install_line(cli, monkeypatch, module, command, line):
    monkeypatch.setitem(sys.modules, module, None)
    assert line in cli(*command.split(), status=1).stderr
