"""Nothing that a command writes costs the user a file, and their text stays text."""

import csv
import io
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tiny
from PIL import Image, PngImagePlugin

from archspec import files
from archspec.cli.main import main
from archspec.views.tables import csv_table

RUN = Path(__file__).parent / "released/format1"
SHORT = ["--data", "synthetic", "--epochs", 1]
HOSTILE = '=1+1 "a" <b> \\n \n\r@x \x1b[31m \u202e'


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        ["export", "child.yaml", "--format", "python", "-o", "parent.svg", "--force"],
        ["export", "child.yaml", "--format", "onnx", "--untrained", "-o", "parent.svg", "--force"],
        ["export", "run", "--format", "python", "-o", "run/model.keras", "--force"],
        ["export", "run", "--format", "onnx", "-o", "run/run.json", "--force"],
        ["diagram", "child.yaml", "-o", "parent.svg", "--force"],
        ["import", "run/model.keras", "-o", "run/model.keras", "--force"],
        ["train", "spec.yaml", *SHORT, "--out", ".", "--force"],
        ["train", "run", "--set", "train.batch_size=3", *SHORT, "--out", "run", "--force"],
        ["sweep", "winner.yaml", "--vary", "first.filters=[4]", *SHORT, "--out", "."],
    ],
    ids=lambda command: " ".join(map(str, command[:4])),
)
def test_no_command_writes_over_its_input(cli, write, command):
    shutil.copytree(RUN, "run")
    for name in ("parent.svg", "spec.yaml", "winner.yaml"):
        write(tiny.SPEC, name)
    write("extends: parent.svg", "child.yaml")
    before = snapshot()
    assert "own input" in cli(*command, status=1).stderr
    assert snapshot() == before


def test_force_replaces_no_pipe_and_no_folder_with_other_files(cli, write):
    os.mkfifo("pipe.svg")
    assert "regular file" in cli("diagram", "vgg16", "-o", "pipe.svg", "--force", status=1).stderr
    write("", "served/saved_model.pb"), write("mine", "served/notes.txt")
    command = ["export", RUN, "--format", "savedmodel", "-o", "served", "--force"]
    assert "other files" in cli(*command, status=1).stderr


@pytest.mark.parametrize("ending", ["svg", "pdf", "dot", "mmd"])
def test_an_edited_diagram_is_kept(cli, ending):
    command, path = ["diagram", "lab_template", "-o", f"a.{ending}"], Path(f"a.{ending}")
    cli(*command)
    cli(*command)
    path.write_bytes(edited := b" " + path.read_bytes())
    cli(*command, status=1)
    assert path.read_bytes() == edited


def test_a_painted_png_is_kept_although_it_has_the_comment(cli):
    command = ["diagram", "lab_template", "-o", "a.png"]
    cli(*command)
    cli(*command)
    with Image.open("a.png") as picture:
        notes = PngImagePlugin.PngInfo()
        notes.add_text("Comment", picture.info["Comment"])
        picture.paste("red", (0, 0, 1, 1))
        picture.save("a.png", pnginfo=notes)
    painted = Path("a.png").read_bytes()
    assert "--force" in cli(*command, status=1).stderr
    assert Path("a.png").read_bytes() == painted


def test_a_failed_write_leaves_the_old_file_and_nothing_else():
    Path("a").write_text("old")
    with pytest.raises(KeyboardInterrupt), files.replacing(Path("a")) as scratch:
        scratch.write_text("ha")
        raise KeyboardInterrupt
    assert snapshot() == {Path("a"): b"old"}


def test_a_link_and_a_private_mode_are_kept():
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    files.write(Path("link"), "new")
    assert Path("link").is_symlink() and Path("real").read_text() == "new"
    assert Path("real").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("cell", [HOSTILE, "a\r=1", "a\n=1", " =1", "\t=1", "-1", "a,=1"])
def test_no_csv_cell_is_a_formula(cell):
    _, (read, number) = csv.reader(io.StringIO(csv_table(("a", "b"), [(cell, -1)]), newline=""))
    assert read.removeprefix("'") == cell and read.lstrip()[0] not in "=+-@" and number == "-1"


def on_a_terminal(*arguments, **variables):
    reader, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm-256color", **variables}
    command = [sys.executable, "-m", "archspec", *arguments]
    subprocess.run(command, stdout=terminal, stderr=terminal, env=environment)
    return os.read(reader, 2**16).decode()


@pytest.mark.parametrize("more", [[], ["--format", "csv"], ["--json"], ["--set", "a.b=1"]], ids=str)
def test_a_terminal_obeys_nothing_in_a_spec_and_no_color_is_plain(write, more):
    spec = write({"name": HOSTILE, "input": [4], "learner": [{"name": HOSTILE, "dense": 2}]})
    shown = on_a_terminal("summary", spec, *more, NO_COLOR="1")
    assert "<b>" in shown and not {"\x1b", "\u202e"} & set(shown)


def test_a_table_is_bold_on_a_terminal_and_plain_in_a_pipe(cli):
    assert "\x1b[1m" in on_a_terminal("summary", "lab_template", NO_COLOR="")
    assert "\x1b" not in cli("summary", "lab_template").stdout


@pytest.mark.parametrize("style", ["table", "json", "csv"])
def test_a_closed_pipe_is_no_error(style):
    command = (
        f"{sys.executable} -m archspec summary densenet121 --depth all --format {style} | true"
    )
    assert subprocess.run(command, shell=True, capture_output=True).stderr == b""


@pytest.mark.parametrize("name", main.commands)
def test_each_help_has_an_example(cli, name):
    assert f"Example: archspec {name}" in cli(name, "--help").stdout
