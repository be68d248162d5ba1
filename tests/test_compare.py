"""Specs side by side."""

import csv
import json
import shutil
from pathlib import Path

import pytest
import tiny

import archspec
from archspec.experiments.comparison import verdict_on


def test_a_comparison_survives_a_failure_and_does_only_what_is_missing(cli, write):
    tiny.photos("data/train", (8, 8, 8))
    tiny.photos("data/test", (3, 3, 3), seed=1)
    write(tiny.SPEC, "first.yaml")
    changes = {"first.filters": 4, "train.learning_rate": 1e-7, "train.validation": 0.3}
    write({"name": "=<b>$x_", "extends": "first.yaml", "set": changes}, "second.yaml")
    write({"extends": "first.yaml", "params": {"classes": 4}}, "wrong.yaml")
    command = [
        "compare",
        "first.yaml",
        "wrong.yaml",
        "second.yaml",
        "--data",
        "data",
        "--out",
        "out",
    ]
    result = cli(*command, "--seeds", 2, status=1)
    assert "--set classes=3" in result.stderr
    assert "The recipes differ in learning_rate" in result.stdout

    results = json.loads(Path("out/compare.json").read_text())
    first, wrong, second = results["specs"]
    runs = [list(map(archspec.open_run, row["runs"])) for row in (first, second)]
    assert [r.record.data_digest for r in runs[0]] == [r.record.data_digest for r in runs[1]]
    assert first["accuracies"] == [run.evaluate()["accuracy"] for run in runs[0]]
    assert first["params"] == runs[0][0].model.count_params() and first["latency_ms"] > 0
    assert not wrong["runs"] and any("filters" in line for line in second["diff"])
    assert [
        row["name"] for row in csv.DictReader(Path("out/compare.csv").read_text().splitlines())
    ] == ["first", "wrong", "'=<b>$x_"]
    assert "=&lt;b&gt;$x_" in Path("out/compare.html").read_text()

    def written():
        return {path: path.stat().st_mtime_ns for path in Path("out").glob("*/*/*.*")}

    before = written()
    again = json.loads(cli(*command[:2], *command[3:], "--seeds", 2, "--json").stdout)
    assert again["specs"] == [first, second] and written() == before
    given = json.loads(
        cli("compare", *first["runs"], *second["runs"], "--out", "out", "--json").stdout
    )
    assert given["specs"] == [first, second]
    for number, row in enumerate((first, second)):  # a clear lead, but on other data
        for run in row["runs"]:
            copy = Path(shutil.copytree(run, f"out/copy{number}{Path(run).name}"))
            for name, changes in (
                ("metrics.json", {"test_accuracy": number}),
                ("run.json", {"data": str(number), "data_digest": str(number)}),
            ):
                (copy / name).write_text(
                    json.dumps(json.loads((copy / name).read_text()) | changes)
                )
    assert (
        "No winner: the runs were scored on different data"
        in cli("compare", *sorted(Path("out").glob("copy*")), "--out", "other").stdout
    )
    write(tiny.SPEC.replace("conv_module: 8", "conv_module: 9"), "first.yaml")
    assert (
        "the network differs"
        in cli(*command[:2], *command[4:], "--set", "train.validation=0.3", status=1).stderr
    )


@pytest.mark.parametrize(
    ("rows", "winner"),
    [
        ([(0.70, 0.01), (0.75, 0.02)], "1"),
        ([(0.73, 0.01), (0.75, 0.02)], None),
        ([(0.75, 0.001), (0.74, 0.001), (0.70, 0.06)], None),
        ([(0.1, None), (0.9, None)], None),
        ([(0.5, 0), (0.5, 0)], None),
    ],
)
def test_no_winner_within_the_spread(rows, winner):
    named = [{"name": str(i), "mean": m, "spread": s} for i, (m, s) in enumerate(rows)]
    assert verdict_on(named)[0] == winner
