"""The tutorial, word for word."""

import json
import re
from pathlib import Path

from test_manual import PAGES, commands


def test_the_tutorial(cli, write, keras, monkeypatch):
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS")  # as for a reader, in the commands' own processes
    page = PAGES["tutorial"]
    write(re.search(r"```yaml\n(.*?)```", page.read_text("utf-8"), re.DOTALL)[1], "slim.yaml")
    for command in commands(page):
        cli(*command)
    original, slim = json.loads(Path("slimming/compare.json").read_text())["specs"]
    assert slim["params"] < original["params"] == 5_963_658
    assert Path("runs/slim/report.html").exists() and Path("slimming/compare.html").exists()
