"""However a run is stopped, resuming it ends with the weights of an unbroken run."""

import contextlib
import errno
import random
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import pytest
import tiny

import archspec

EPOCHS = 8
RECIPE = {
    "epochs": EPOCHS,
    "schedule": "cosine",
    "average": 0.9,
    "augment": "{shift: 0.2, mixup: 0.2}",
    "validation": 0.3,
}
SETTINGS = [f"--set=train.{key}={value}" for key, value in RECIPE.items()]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    from archspec.cli.main import main

    folder = tmp_path_factory.mktemp("unbroken")
    (folder / "net.yaml").write_text(textwrap.dedent(tiny.SPEC))
    command = ["train", str(folder / "net.yaml"), "--data", tiny.photos(folder / "data"), *SETTINGS]
    main([*command, "--seed=3", f"--out={folder / 'run'}"], standalone_mode=False)
    return [*command, "--seed=3", "--out=run"], folder / "run"


def assert_same_run(path, reference):
    ours, theirs = archspec.open_run(path), archspec.open_run(reference)
    np.testing.assert_equal(tiny.weights(ours), tiny.weights(theirs))
    np.testing.assert_equal(last_state(path), last_state(reference))
    assert ours.metrics["val_loss"] == theirs.metrics["val_loss"]


def last_state(run):
    with np.load(Path(run, "checkpoint.npz")) as arrays:
        return {name: value for name, value in arrays.items() if name != "history"}


def epochs_done():
    history = Path("run/history.csv")
    return len(history.read_text().splitlines()) - 1 if history.exists() else 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=str)
def test_after_a_signal(unbroken, cli, stop):
    command, reference = unbroken
    # A test runner in the background would hand its children an ignored Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    command = [sys.executable, "-m", "archspec", *command]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as training:
        while epochs_done() < 2 and training.poll() is None:
            time.sleep(0.005)
        training.send_signal(stop)
        said = training.stderr.read().decode()
    assert 2 <= epochs_done() < EPOCHS and "Traceback" not in said
    assert stop == signal.SIGKILL or "archspec train run --resume" in said
    assert "resuming after epoch" in cli("train", "run", "--resume").stderr
    assert_same_run("run", reference)


@pytest.mark.slow
def test_after_kills_at_random_moments(unbroken, cli):
    """Most fall after the run folder is begun, and the others in the start before that."""
    command, reference = unbroken

    def train(seconds_to_live, from_the_start):
        shutil.rmtree("run", ignore_errors=True)
        with subprocess.Popen([sys.executable, "-m", "archspec", *command]) as training:
            while not from_the_start and not Path("run/spec.yaml").exists():
                time.sleep(0.001)
            start = time.monotonic()
            with contextlib.suppress(subprocess.TimeoutExpired):
                training.wait(seconds_to_live)
            training.kill()
        return time.monotonic() - start

    choose, seconds, reached = random.Random(0), train(None, False), set()
    for number in range(20):
        train(choose.uniform(0, 0.8 * seconds), from_the_start=number < 4)
        reached.add(epochs_done())
        cli(*command, "--resume")
        assert_same_run("run", reference)
    assert len(reached) > 2, "the kills did not spread over the run"


def test_after_a_full_disk(unbroken, cli, monkeypatch):
    command, reference = unbroken
    savez = np.savez

    def fill_disk(path, **arrays):
        if epochs_done() == 3:
            Path(path).write_bytes(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        savez(path, **arrays)

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fill_disk)
        assert "No space left" in cli(*command, status=1).stderr
    assert (
        archspec.open_run("run").predict(reference.parent / "data/red/0.png")[0]["label"] == "red"
    )
    assert "resuming after epoch 3" in cli(*command, "--resume").stderr
    assert_same_run("run", reference)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--seed=4", "--seed differs"),
        ("--set=first.filters=9", "the network differs"),
        ("--set=train.batch_size=4", "train.batch_size differs"),
        ("--epochs=2", "cannot be shortened"),
        ("--data=other", "the data has changed"),
    ],
)
def test_a_run_resumes_only_as_it_was(unbroken, cli, option, message):
    tiny.photos("other", seed=1)
    assert message in cli("train", unbroken[1], "--resume", option, status=1).stderr


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parent.glob("released/*")), ids=lambda p: p.name
)
def test_a_run_of_a_released_format_still_opens_and_resumes(stored, cli):
    """These folders were written by releases. Add one for each new format, and edit none."""
    run = archspec.open_run(shutil.copytree(stored, "run"))
    assert run.evaluate()["loss"] == pytest.approx(run.metrics["test_loss"], rel=1e-3)
    cli("train", "run", "--resume", "--epochs", 3)
    assert epochs_done() == 3
