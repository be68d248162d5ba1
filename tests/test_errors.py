"""Each spec in errors/ lies beside all that `check` says about it.

A first line `# set: PATH=VALUE | ...` gives --set options. Lines that a message must point at end
in `# here`, which is written by hand, so that --update-expected cannot hide a lost error.
"""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from archspec.cli.main import main

FOLDER = Path(__file__).parent / "errors"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.yaml")), ids=lambda path: path.stem)
def test_message(path, monkeypatch, request):
    monkeypatch.chdir(FOLDER)
    lines = path.read_text(encoding="utf-8").splitlines()
    changes = lines[0].removeprefix("# set: ").split(" | ") if "# set: " in lines[0] else []
    options = [f"--set={change}" for change in changes]
    result = CliRunner().invoke(main, ["check", path.name, *options], catch_exceptions=False)
    # Built-in and shipped files may be edited without a change here.
    said = re.sub(r"(<built-in>|<shipped>/[\w.]+):\d+:\d+", r"\1", result.stderr)
    if request.config.getoption("--update-expected"):
        path.with_suffix(".txt").write_text(said, encoding="utf-8")

    assert said == path.with_suffix(".txt").read_text(encoding="utf-8")
    assert result.exit_code == (0 if path.stem.startswith("warning") else 1)
    pointed = set(map(int, re.findall(rf"^{path.name}:(\d+):\d+: ", said, re.MULTILINE)))
    assert pointed == {n for n, line in enumerate(lines, 1) if line.endswith("# here")}
