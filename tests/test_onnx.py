"""A saved model gives Keras's outputs on ONNX Runtime, which also fuses ops as it sees fit."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import op_cases
import pytest
import tiny
from hypothesis import assume, given, settings
from random_specs import specs

import archspec
from archspec import SpecError
from archspec.onnx_bridge.saved import Untranslatable
from archspec.onnx_bridge.translation import onnx_file, onnx_session


def assert_agrees(network, keras):
    """With weights that are neither 0 nor 1, as those hide mistakes."""
    model, choose = network.to_keras(), np.random.default_rng(0)
    for weight in model.weights:
        if weight.name == "moving_variance":
            weight.assign(choose.uniform(0.5, 2, weight.shape))
        elif "kernel" not in weight.name or weight.ndim == 1:
            weight.assign(weight + choose.normal(0, 0.2, weight.shape))
    model.save("model.keras")
    onnx.checker.check_model(onnx_file(Path("model.keras"), {}), full_check=True)
    inputs = choose.normal(size=(3, *model.input_shape[1:])).astype("float32")
    outputs = onnx_session(Path("model.keras")).run(None, {"input": inputs})
    for actual, tensor in zip(outputs, keras.tree.flatten(model(inputs)), strict=True):
        expected = keras.ops.convert_to_numpy(tensor)
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4, strict=True)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_every_op_after_a_convolution(load, keras, rank):
    """There the channels come first. test_export.py has them last."""
    spec = op_cases.all_at_once(rank)
    channels = op_cases.INPUTS[rank][-1]
    assert_agrees(load(spec | {"stem": [{"conv": [channels, 1]}]}), keras)


@settings(max_examples=40)
@given(specs())
def test_random_windows(load, keras, spec):
    try:
        network = load(spec)
    except SpecError:
        assume(False)
    assert_agrees(network, keras)


@pytest.mark.parametrize("pool", ["max_pool", "avg_pool"])
def test_zeros_around_a_pool_count(load, keras, pool):
    """They differ from the pool's own padding, so the two must not be fused."""
    learner = [{"conv": [16, 1]}, "pad", {pool: {"pool_size": 3, "padding": "same"}}]
    assert_agrees(load({"input": [8, 8, 3], "learner": learner}), keras)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["resnet50", "efficientnet_b0", "inception_v3", "unet"])
def test_shipped_networks(keras, name):
    assert_agrees(archspec.load(name), keras)


def test_large_weights(load, keras):
    assert_agrees(
        load({"input": [6, 6, 64], "learner": [{"conv": [64, 3]}, {"dense": 300}]}), keras
    )


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    (folder / "net.yaml").write_text(tiny.SPEC)
    return archspec.load(folder / "net.yaml").train(
        tiny.photos(folder / "data"), out=folder / "run"
    )


def test_predicting_and_evaluating_need_no_keras(trained):
    script = f"""if True:
        import sys, archspec
        sys.modules["keras"] = None
        run = archspec.open_run({str(trained.path)!r})
        print(run.predict(run.record.data + "/red/0.png")[0]["label"], run.evaluate()["accuracy"])
    """
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert (result.stdout, result.stderr) == ("red 1.0\n", "")


def test_a_layer_that_is_always_in_training_is_not_translated(keras):
    inputs = keras.Input((3,))
    keras.Model(inputs, keras.layers.Dropout(0.5, name="on")(inputs, training=True)).save("a.keras")
    with pytest.raises(Untranslatable, match="'on'"):
        onnx_file(Path("a.keras"), {})


def shared(layers, x):
    dense = layers.Dense(3)
    return dense(dense(x))


@pytest.mark.parametrize(
    "foreign",
    [
        shared,
        lambda layers, x: layers.UnitNormalization()(x),
        lambda layers, x: layers.Normalization(mean=1, variance=4, invert=True)(x),
        lambda layers, x: layers.Dense(3, dtype="mixed_bfloat16")(x),
        lambda layers, x: layers.Dense(3, activation=layers.LeakyReLU(0.7))(x),
        lambda layers, x: layers.EinsumDense("ab,bc->ac", 3)(x),
        lambda layers, x: x[..., ::-1],
        lambda layers, x: layers.GlobalMaxPooling1D()(layers.Add()([layers.Reshape((1, 3))(x), x])),
    ],
)
def test_a_model_that_no_spec_makes_is_left_to_keras(trained, keras, foreign):
    shutil.copytree(trained.path, "run")
    model = trained.model
    scores = foreign(keras.layers, model.get_layer("classifier__logits").output)
    changed = keras.Model(model.input, keras.layers.Softmax(dtype="float32")(scores))
    changed.save("run/model.keras")
    np.savez("x.npz", x=(pixels := np.random.default_rng(0).integers(0, 256, (8, 8, 8, 3), "u1")))
    results = archspec.open_run("run").predict("x.npz")
    expected = keras.ops.convert_to_numpy(changed(pixels)).max(1)
    np.testing.assert_allclose([result["probability"] for result in results], expected, atol=1e-5)
