"""Exports are run here by their own runtimes, apart from the check that `export` makes."""

import json
import zipfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import op_cases
import pytest
import tiny

import archspec
from archspec import ArchspecError
from archspec.training.export import FORMATS, Description, export

pytestmark = pytest.mark.skipif(not find_spec("tensorflow"), reason="export needs TensorFlow")


def run_onnx(path, inputs):
    import onnxruntime

    session = onnxruntime.InferenceSession(path)
    description = session.get_modelmeta().custom_metadata_map["archspec"]
    return session.run(["output"], {"input": inputs})[0], description


def run_litert(path, inputs):
    from ai_edge_litert.interpreter import Interpreter

    with zipfile.ZipFile(path) as attached:
        description = attached.read("archspec.json")
    return Interpreter(path).get_signature_runner()(input=inputs)["output"], description


def run_savedmodel(path, inputs):
    import tensorflow as tf

    loaded = tf.saved_model.load(path)
    return loaded.serve(inputs)["output"], Path(path, "assets.extra/archspec.json").read_text()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    (folder / "net.yaml").write_text(tiny.SPEC)
    changes = {"first.activation": "gelu", "first.after": "lrn", "train.normalize": "mean_image"}
    network = archspec.load(folder / "net.yaml", changes)
    return network.train(tiny.photos(folder / "data"), out=folder / "run")


@pytest.mark.parametrize("format", FORMATS)
def test_a_run_is_exported_with_its_preprocessing_and_classes(run, cli, format):
    cli("export", run.path, "--format", format, "-o", "model")
    pixels = np.ones((3, 8, 8, 3), "float32") * np.float32([*tiny.COLOURS.values()])[:, None, None]
    outputs, description = globals()[f"run_{format}"]("model", pixels)
    np.testing.assert_allclose(outputs, run.model(pixels), atol=1e-5)
    assert [json.loads(description)["classes"][i] for i in np.argmax(outputs, 1)] == [*tiny.COLOURS]
    assert "--force" in cli("export", run.path, "--format", format, "-o", "model", status=1).stderr


def every_op(load, rank):
    # An offset of its own keeps a converter from sharing work between the branches.
    steps = [[{"rescale": [1, n / 999]}, step] for n, step in enumerate(op_cases.cases(rank), 1)]
    return load(op_cases.all_at_once(rank, steps))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "rank", [2, *(pytest.param(rank, marks=pytest.mark.slow) for rank in (0, 1, 3))]
)
def test_every_op(load, keras, format, rank):
    model = every_op(load, rank).to_keras()
    export(lambda: model, Description("ops"), format, Path("model"), [], force=False)
    inputs = np.random.default_rng(1).normal(size=(2, *op_cases.INPUTS[rank])).astype("float32")
    outputs, _ = globals()[f"run_{format}"]("model", inputs)
    np.testing.assert_allclose(outputs, model(inputs), rtol=1e-3, atol=1e-4)


def test_an_export_that_differs_is_not_kept(run, monkeypatch):
    from archspec.training.converters import CONVERTERS

    onnx = CONVERTERS["onnx"]
    wrong = onnx._replace(run=lambda *arguments: [onnx.run(*arguments)[0][:, ::-1]])
    monkeypatch.setitem(CONVERTERS, "onnx", wrong)
    Path("model").write_text("earlier")
    with pytest.raises(ArchspecError, match="does not give Keras's outputs"):
        run.export("onnx", "model", force=True)
    assert [path.read_text() for path in Path().iterdir()] == ["earlier"]


def test_a_spec_needs_untrained(cli):
    command = ("export", "lab_template", "--format", "onnx", "-o", "model.onnx")
    assert "--untrained" in cli(*command, status=1).stderr
    cli(*command, "--untrained")


def test_force_never_replaces_a_run(run, cli):
    for target in (run.path, run.path / "model.keras"):
        cli("export", run.path, "--format", "savedmodel", "-o", target, "--force", status=1)
    assert archspec.open_run(run.path).model
