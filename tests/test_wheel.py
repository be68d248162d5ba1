"""The commands work from an installed wheel, far from the checkout."""

import json
import subprocess
import sys
import urllib.request
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.wheel
ROOT = Path(__file__).parent.parent


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_from_a_wheel(tmp_path, monkeypatch):
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS")
    pip = [sys.executable, "-m", "pip"]
    run(*pip, "wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
    venv.create("new")
    python, archspec = tmp_path / "new/bin/python", tmp_path / "new/bin/archspec"
    options = ["--no-compile", "--constraint", ROOT / "constraints.txt"]
    run(*pip, "--python", python, "install", *options, *Path("dist").iterdir())
    (site,) = tmp_path.glob("new/lib/*/site-packages")
    assert run(python, "-c", "import archspec; print(archspec.__file__)").startswith(str(site))
    assert (site / "archspec/py.typed").exists()

    assert "5,963,658" in run(archspec, "build", "minigooglenet")
    short = ["--data", "synthetic", "--epochs", 1, "--set", "train.subset=40"]
    run(archspec, "compare", "lab_template", *short, "--seeds", 1, "--out", "out")
    assert Path("out/compare.html").exists()
    run(archspec, "import", "out/lab_template/seed-0/model.keras", "-o", "net.yaml")
    run(archspec, "export", "net.yaml", "--format", "python", "-o", "net.py")
    assert "def build_model" in Path("net.py").read_text()

    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}
    message = f"Content-Length: {len(json.dumps(hello))}\r\n\r\n{json.dumps(hello)}"
    assert "inlayHintProvider" in run(archspec, "lsp", input=message)

    command = [archspec, "preview", "inception_v3", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[3]
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"preview.js" in opener.open(address).read()
            assert b"refresh" in opener.open(f"{address}preview.js").read()
        finally:
            server.kill()
