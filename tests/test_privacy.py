"""Libraries that report on their use by default are kept from it."""

import os
import subprocess
import sys
from pathlib import Path

import tiny


def test_onnx_runtime_leaves_no_identifier_and_no_reports(write):
    home = Path("home").resolve()
    home.mkdir()
    # No setting that turns the reports off, such as CI, is passed on.
    bare = {"PATH": os.environ["PATH"], "HOME": str(home)}
    command = ["export", write(tiny.SPEC), "--untrained", "--format", "onnx", "-o", "net.onnx"]
    subprocess.run([sys.executable, "-m", "archspec", *command], env=bare, check=True)
    assert Path("net.onnx").exists()
    assert not list(home.rglob("*onnxruntime*"))


def test_hugging_face_is_told_nothing_about_the_user():
    script = """if True:
        import archspec
        try:
            network = archspec.load("resnet18")
            network.train("synthetic", out="run", weights="imagenet")
        except archspec.ArchspecError as error:
            from huggingface_hub import constants
            print(constants.HF_HUB_DISABLE_TELEMETRY, error)
    """
    offline = {"PATH": os.environ["PATH"], "HOME": os.getcwd(), "HF_HUB_OFFLINE": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=offline, text=True)
    assert printed.startswith("True ") and "cannot download" in printed
