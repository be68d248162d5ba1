"""The manual's commands run, in the order of each page."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest
import tiny

import archspec
from archspec.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = {page.stem: page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
# These take hours, never end or need other machines: only their options and specs are checked.
MEASUREMENTS, ENDLESS = ("results", "performance"), {"preview", "--coordinator", "--distributed"}
SHORTENED = {
    "train": ["--epochs=1"],
    "compare": ["--epochs=1", "--seeds=1"],
    "sweep": ["--epochs=1", "--trials=1"],
}


def commands(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    lines = "".join(re.findall(r"```(?:sh|text)\n(.*?)```", text, re.DOTALL))
    found = re.findall(r"^(?:\$ |srun )?archspec (.*)", lines, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in found]


def check_without_running(name, *arguments):
    given = main.commands[name].make_context(name, list(arguments), click.Context(main)).params
    for spec in given.get("specs") or [given["spec"]]:
        if not spec.endswith(".yaml"):
            archspec.load(spec).compiled.over(given["assignments"])


@pytest.fixture
def readers_files(keras, monkeypatch):
    """What the pages take for granted."""
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS")  # as for a reader, in the commands' own processes
    for names in ("abc", "de"):
        tiny.photos("photos", (2, 2, 2), names)
    for folder in ("new_photos", "other_photos"):
        shutil.copytree("photos", folder)
    shutil.copy("photos/a/0.png", "cat.jpg")
    layers = [keras.Input((8, 8, 3)), keras.layers.Conv2D(4, 3), keras.layers.Flatten()]
    keras.Sequential([*layers, keras.layers.Dense(3, "softmax")]).save("model.keras")


@pytest.mark.parametrize(
    "name", [n for n in sorted(PAGES) if n != "tutorial" and commands(PAGES[n])]
)
def test_page(name, cli, readers_files):
    for command in commands(PAGES[name]):
        if "runs/first" in command:
            cli("new", "mine")
            cli(
                "train",
                "mine.yaml",
                "--data=photos",
                "--set=classes=5",
                "--epochs=1",
                "--out=runs/first",
            )
        if name in MEASUREMENTS or ENDLESS & set(command):
            check_without_running(*command)
        else:
            cli(*command, *SHORTENED.get(command[0], []))


def test_the_python_example(readers_files):
    (source,) = re.findall(r"```python\n(.*?)```", PAGES["commands"].read_text("utf-8"), re.DOTALL)
    exec(source, {})
    assert Path("model.onnx").exists() and Path("residual.pdf").exists()
