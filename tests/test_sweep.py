"""Searches over a spec's values."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import tiny

import archspec

PASSWORD = "s3cr3t-word"


def listed(cli, *arguments):
    return json.loads(cli("sweep", "custom_vgg", *arguments, "--dry-run", "--json").stdout)


def test_the_compiler_settles_budgets_and_shapes(cli, write):
    space = write("hidden.units: 64..192 step 64\nstack2.repeat: [1, 9]", "space.yaml")
    candidates = listed(cli, "--space", space, "--max-params", "0.7M")
    assert [c["refusal"] for c in candidates[::2]] == [None, None, "over --max-params"]
    assert all("max_pool" in c["refusal"] for c in candidates[1::2])
    assert (
        candidates[0]["params"]
        == archspec.load("custom_vgg", {"hidden.units": 64}).graph.cost.params
    )


def test_ranges(cli):
    varied = [
        "--vary",
        "train.learning_rate=1e-5..1e-1 log",
        "--vary",
        "drop.rate={min: 0, max: 0.5}",
    ]
    values = [c["values"] for c in listed(cli, *varied, "--trials", 60)]
    assert 20 < sum(v["train.learning_rate"] < 1e-3 for v in values) < 40
    assert all(0 <= v["drop.rate"] <= 0.5 for v in values)
    rates = [c["values"]["drop.rate"] for c in listed(cli, "--vary", "drop.rate=0..0.3 step 0.1")]
    assert rates == [0, 0.1, 0.2, 0.3]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--vary", "hidden.units=64"], "neither a list nor a range"),
        (["--vary", "hidden.units=9..1"], "upward"),
        (["--vary", "drop.rate=0..1 log"], "above 0"),
        (["--vary", "drop.rate=0..0.5", "--sampler", "grid"], "endless"),
        (["--vary", "hiden.units=[1]"], "no step in the sections is named 'hiden'"),
        (["--vary", "hidden.units=[9]", "--max-macs", "5"], "over --max-macs"),
        (["--vary", "hidden.units=[9]"], "needs --data"),
        ([], "nothing to vary"),
    ],
)
def test_refusals(cli, arguments, words):
    assert words in cli("sweep", "custom_vgg", *arguments, status=1).stderr


@pytest.fixture
def command(write):
    tiny.photos("data/train")
    tiny.photos("data/test", (3, 3, 3), seed=1)
    return ["sweep", write(tiny.SPEC), "--data", "data", "--set", "train.validation=0.3", "--json"]


def test_it_ranks_by_validation_prunes_and_tests_only_the_winner(cli, command):
    rates = "train.learning_rate=[0.02, 0.03, 0.04, 0.05, 0.06, 1e-8, 1e-9, 1e-10]"
    arguments = [*command, "--vary", rates, "--out", "out", "--baseline", "--epochs", 4]
    results = json.loads(cli(*arguments).stdout)
    trials, winner = results["trials"], results["winner"]
    assert len(trials) == 8 and "pruned" in [trial["state"] for trial in trials]
    assert winner["accuracy"] == max(trial["accuracy"] for trial in trials)
    tested = [
        p.parent
        for p in Path("out").glob("trials/*/metrics.json")
        if "test_accuracy" in p.read_text()
    ]
    assert sorted(map(str, tested)) == sorted([winner["run"], results["baseline"]["run"]])
    assert (
        archspec.load("out/winner.yaml").compiled.recipe
        == archspec.load(f"{winner['run']}/spec.yaml").compiled.recipe
    )
    assert Path("out/winner.yaml").read_text().startswith("extends: ../net.yaml\nset:\n")
    assert Path("out/front-params.svg").read_text().count("<svg") == 1
    Path("out/winner.yaml").write_text("edited")
    assert json.loads(cli(*arguments).stdout) == results
    assert Path("out/earlier_winner.yaml").read_text() == "edited"


def test_values_that_another_worker_has_just_taken_are_no_failure(command):
    from archspec.experiments import search
    from archspec.training.options import Options
    from archspec.training.run_folder import RunFolder

    base, values = archspec.load("net.yaml").compiled, {"first.filters": 4}
    options = Options(Path("out"), "data")
    plan = search.Search(base, {}, {}, "grid", [values], 1, False, options, "sqlite:///a", "a", 60)
    study = plan.study()
    with RunFolder(plan.run_options(values).out).locked():
        study.optimize(lambda trial: search._objective(plan, trial), n_trials=1)
    assert len(study.trials) == 1 and not search.counted_trials(study)


@pytest.fixture
def postgres():
    """A real server's URL."""
    if not (folders := sorted(Path("/usr/lib/postgresql").glob("*/bin"))):
        pytest.skip("needs PostgreSQL")
    user = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        free.close()
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, **user)

        def run(program, *arguments):
            command = [folders[-1] / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, **user)

        run("initdb", "-U", "sweeper", "-A", "scram-sha-256", "--pwfile", "password", "--no-sync")
        run("pg_ctl", "-w", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k {folder}", "start")
        yield f"postgresql://sweeper:{PASSWORD}@127.0.0.1:{port}/postgres"
        run("pg_ctl", "-m", "immediate", "stop")


def test_machines_share_a_study_and_retry_a_dead_workers_trial(cli, command, postgres):
    arguments = [*command, "--vary", "first.filters=2..40", "--trials", "3", "--epochs", "12"]
    arguments += ["--storage", postgres, "--retry-after", "5", "--no-prune"]
    doomed = subprocess.Popen(
        [sys.executable, "-m", "archspec", *arguments, "--out", "one"],
        stderr=subprocess.PIPE,
        text=True,
    )
    with doomed:
        first = next(line for line in doomed.stderr if line.startswith("trial 0"))
        doomed.kill()
    result = cli(*arguments, "--out", "two", "--workers", 2)
    trials = json.loads(result.stdout)["trials"]
    assert len(trials) >= 3 and {trial["state"] for trial in trials} == {"complete"}
    assert any(f"first.filters: {t['values']['first.filters']}}}" in first for t in trials)
    written = b"".join(path.read_bytes() for path in Path("two").rglob("*") if path.is_file())
    assert PASSWORD not in result.output and PASSWORD.encode() not in written

    for url in (postgres.replace("@", "x@"), postgres.replace("://", ":/")):
        assert "s3cr3t" not in cli(*arguments, "--storage", url, status=1).output
