import csv
import io
import json
import subprocess
import sys

import pytest

from archspec.language.library import shipped_specs

SMALL = """
    input: [16, 16, 3]
    stem: [conv: [4, 3]]
    learner: [{name: "=a|*b*", conv_module: [8, 3, 2]}, conv_transpose: [2, 2, 2]]
    classifier: [global_avg_pool, dense: 5]
"""


def test_json(cli, write):
    found = json.loads(cli("summary", write(SMALL), "--json", "--batch-size", 10).stdout)
    assert (found["input"], found["outputs"]) == ([16, 16, 3], [[5]])
    trainable = 112 + 296 + 16 + 66 + 15
    assert found["params"] == {"total": trainable + 16, "trainable": trainable, "non_trainable": 16}
    assert found["macs"] == 14 * 14 * 27 * 4 + 7 * 7 * 36 * 8 + 7 * 7 * 4 * 8 * 2 + 10
    first = found["layers"][0]
    assert [first[key] for key in ("path", "op", "shape", "params")] == [
        "stem/conv", "conv", [14, 14, 4], 112,
    ]  # fmt: skip
    values = 16 * 16 * 3 + 14 * 14 * 4 + 3 * 7 * 7 * 8 + 14 * 14 * 2 + 2 + 5
    assert found["memory"]["activation_bytes"] == 4 * 10 * values
    assert found["memory"]["weight_bytes"] == 4 * (trainable + 16)


@pytest.mark.parametrize(("name", "field"), [("vgg16", 212), ("resnet50", 483)])
def test_receptive_fields_are_those_published_by_araujo_norris_and_sim(cli, name, field):
    layers = json.loads(cli("summary", name, "--json").stdout)["layers"]
    last = [layer["receptive_field"] for layer in layers if layer["receptive_field"]][-1]
    assert last == [field, field]


@pytest.mark.parametrize("name", shipped_specs())
def test_the_table_fits_80_columns(cli, name):
    for depth in (0, 1):
        assert max(map(len, cli("summary", name, "--depth", depth).stdout.splitlines())) <= 80


def test_depth_opens_blocks(cli):
    tables = [cli("summary", "minigooglenet", "--depth", depth).stdout for depth in (0, 1, "all")]
    assert ["concat" in table for table in tables] == [False, True, True]
    assert [table.count("batch_norm") for table in tables] == [0, 1, 1 + 9 * 3 + 2]
    assert all("5,963,658 (5,959,050 trainable" in table for table in tables)


@pytest.mark.parametrize("depth", [0, 1, "all"])
def test_csv_columns_add_up(cli, depth):
    options = ("--set", "aux=true", "--format", "csv", "--depth", depth)
    rows = list(csv.DictReader(io.StringIO(cli("summary", "googlenet", *options).stdout)))
    assert sum(int(row["params"]) for row in rows) == 13_378_280


def test_names_stay_text_in_markdown(cli, write):
    assert r"=a\|\*b\*: conv_module" in cli("summary", write(SMALL), "--format=markdown").stdout


def test_no_framework_is_imported():
    script = """if True:
        import sys
        from archspec.cli.main import main
        for command in ("check", "summary", "diagram"):
            main([command, "minigooglenet"], standalone_mode=False)
        print({"keras", "tensorflow", "jax", "torch", "numpy"} & sys.modules.keys())
    """
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.stdout.splitlines()[-1], result.stderr) == ("set()", "")
