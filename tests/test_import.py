"""An imported spec is the model that it came from."""

import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import op_cases
import pytest
import tiny
import yaml
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from structure import nested_specs
from test_oracle import specs

import archspec

KERAS_2 = Path(__file__).parent / "keras2"
MOST_LINES = {"ResNet50": 79, "DenseNet121": 79, "InceptionV3": 249}
FAMILIES = """ConvNeXtTiny EfficientNetB0 EfficientNetV2B0 InceptionResNetV2 MobileNet MobileNetV2
    NASNetMobile ResNet50V2 VGG16 Xception""".split()


def with_random_weights(model):
    random = np.random.default_rng(0)
    for weight in model.weights:
        if weight.name in ("bias", "beta", "gamma", "moving_mean", "moving_variance"):
            weight.assign(random.uniform(0.5, 1, weight.shape))
    return model


@pytest.fixture
def round_trip(cli, keras):
    """Imports a model or a file, holds the weights' file against it, and returns the spec."""

    def round_trip(model, *options, file="model.keras"):
        model.save(file)
        cli("import", file, "-o", "imported.yaml", "--save-weights", "w.keras", "--force", *options)
        network, rebuilt = archspec.load("imported.yaml"), keras.saving.load_model("w.keras")
        fresh = network.to_keras()
        fresh.set_weights(rebuilt.get_weights())
        inputs = np.random.default_rng(1).normal(size=(3, *network.graph.input_shape))
        for actual, expected in zip(
            *map(keras.tree.flatten, (fresh(inputs), model(inputs))), strict=True
        ):
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)
        return yaml.safe_load(Path("imported.yaml").read_text())

    return round_trip


@pytest.mark.parametrize(
    "name",
    ["MobileNetV3Small", "ResNet50"]
    + [pytest.param(n, marks=pytest.mark.slow) for n in ["DenseNet121", "InceptionV3", *FAMILIES]],
)
def test_applications(cli, keras, name):
    from archspec.keras_bridge.loading import application

    cli("import", f"keras.applications.{name}", "-o", "net.yaml")
    trainable = sum(np.prod(w.shape) for w in application(name, weights=None).trainable_weights)
    assert archspec.load("net.yaml").graph.cost.trainable == trainable
    assert len(Path("net.yaml").read_text().splitlines()) <= MOST_LINES.get(name, 500)


@pytest.mark.parametrize("rank", op_cases.INPUTS)
def test_every_op(load, round_trip, rank):
    network = load(op_cases.all_at_once(rank))
    round_trip(with_random_weights(network.to_keras()))
    assert archspec.load("imported.yaml").graph.cost == network.graph.cost


@settings(max_examples=30)
@given(st.one_of(specs(), nested_specs()))
def test_random_networks(load, round_trip, spec):
    try:
        network = load(spec)
    except archspec.SpecError:
        assume(False)
    round_trip(with_random_weights(network.to_keras()))


def test_structure_is_recovered(round_trip):
    unet = archspec.load("unet", {"width": 4, "input": [16, 16, 3]}).to_keras()
    spec = round_trip(unet)
    assert (
        sum(
            {"from": f"skip{n}"} in step["concat"]
            for step in spec["learner"]
            if "concat" in step
            for n in range(1, 5)
        )
        == 4
    )
    spec = round_trip(archspec.load("minigooglenet").to_keras())
    assert list(spec["blocks"])[:2] == ["conv_bn_relu", "mixed_block"]
    assert spec["stem"] and spec["classifier"][-2:] == [{"dense": "$classes"}, "softmax"]
    assert {"mixed_block": [176, 160, 96, 96], "repeat": 2} in spec["learner"]


@pytest.mark.parametrize("file", ["model.keras", "model.h5"])
def test_nested_models_and_helper_layers(round_trip, keras, file):
    from keras import layers

    from archspec.keras_bridge.layer_readers import CustomScaleLayer, LayerScale, StochasticDepth

    x = inputs = keras.Input((None, None, 3))
    y = StochasticDepth(0.2)(LayerScale(0.1, 3)(layers.Conv2D(3, 3, padding="same")(x)))
    base = keras.Model(inputs, CustomScaleLayer(0.3)([x, y]))
    head = keras.Sequential([layers.GlobalMaxPooling2D(), layers.Dense(2, "softmax")])
    model = keras.Sequential([keras.Input((None, None, 3)), base, head])
    spec = round_trip(with_random_weights(model), "--input", "6,5,3", file=file)
    assert spec["input"] == [6, 5, 3] and {"drop_path": 0.2} in spec["learner"][0]["add"][1]


@pytest.mark.parametrize("file", ["model.h5", "model.keras"])
def test_files_of_keras_2(cli, keras, file):
    cli("import", KERAS_2 / file, "-o", "net.yaml", "--save-weights", "w.keras")
    recorded = json.loads((KERAS_2 / "outputs.json").read_text())
    inputs = np.linspace(-1, 1, 8 * 8 * 3).reshape(1, 8, 8, 3)
    np.testing.assert_allclose(keras.saving.load_model("w.keras")(inputs), recorded, atol=1e-5)


def unsayable(keras):
    from keras import layers

    class Mine(layers.Layer):
        def call(self, x):
            return x

    x, other, twice = (
        keras.Input((4, 3)),
        keras.Input((4, 3), name="culprit"),
        layers.Dense(3, name="culprit"),
    )
    yield keras.Model(x, twice(twice(x))), "shared weights"
    yield keras.Model([x, other], layers.Add()([x, other])), "one input"
    yield keras.Model(x, Mine(name="culprit")(x)), "no op"
    yield keras.Model(x, layers.Lambda(lambda x: x + 1, name="culprit")(x)), "never runs"
    yield keras.Model(x, layers.LSTM(2, name="culprit")(x)), "no op"
    yield keras.Model(x, layers.Concatenate(1, name="culprit")([x, layers.ReLU()(x)])), "axis 1"
    yield keras.Model(x, layers.Dropout(0.5, (1, 1, 3), name="culprit")(x)), "noise_shape"
    yield keras.Model(x, layers.Dropout(0.5, name="culprit")(x, training=True)), "training=True"
    yield keras.Model(x, layers.Dense(2, keras.activations.glu, name="culprit")(x)), "glu"


def test_what_the_language_cannot_say_is_refused_by_name(cli, keras):
    for model, reason in unsayable(keras):
        model.save("model.keras")
        message = cli("import", "model.keras", "-o", "net.yaml", status=1).stderr
        assert "'culprit'" in message and reason in message
        assert not Path("net.yaml").exists()


def test_a_file_cannot_name_code_to_import(cli, keras, tmp_path, monkeypatch):
    Path("planted.py").write_text("open('ran', 'w').close()\nclass Dense: pass")
    monkeypatch.syspath_prepend(tmp_path)
    keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)]).save("clean.keras")
    for part in ('"keras.layers", "class_name": "Dense"', '"keras.initializers"'):
        with (
            zipfile.ZipFile("clean.keras") as clean,
            zipfile.ZipFile("model.keras", "w") as changed,
        ):
            for name in clean.namelist():
                planted = part.replace(part.split('"')[1], "planted")
                changed.writestr(name, clean.read(name).replace(part.encode(), planted.encode()))
        cli("import", "model.keras", "-o", "net.yaml", status=1)
        assert not Path("ran").exists()


def test_an_archive_is_not_unpacked_outside_its_folder(cli, keras, tmp_path, monkeypatch):
    (unpacking := tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.setattr("tempfile.tempdir", str(unpacking))
    keras.Sequential([keras.Input([3]), keras.layers.Dense(2)]).save("model.keras")
    with zipfile.ZipFile("model.keras", "a") as archive:
        for name in ("../escaped", "assets/../../../escaped", str(tmp_path / "escaped")):
            archive.writestr(zipfile.ZipInfo(name), "text")
    with pytest.warns(UserWarning, match="Skipping invalid path"):
        cli("import", "model.keras", "-o", "net.yaml")
    assert not list(tmp_path.rglob("escaped"))


def test_a_model_deeper_than_pythons_stack_opens(cli, load):
    from archspec.keras_bridge.loading import load_model

    load("input: [2]\nlearner: {relu: {}, repeat: 1100}").to_keras().save("deep.keras")
    sys.setrecursionlimit(1000)  # as in a new process
    assert len(load_model(Path("deep.keras")).layers) == 1101
    sys.setrecursionlimit(1000)
    cli("import", "deep.keras", "-o", "deep.yaml")
    assert "repeat: 1100" in Path("deep.yaml").read_text()


def test_bad_files_and_outputs(cli, keras):
    model = keras.Sequential([keras.Input((None, 2)), keras.layers.Dense(1)])
    model.save("open.keras")
    model.save_weights("only.weights.h5")
    Path("text.h5").write_text("hello")
    for arguments, words in [
        (["open.keras", "-o", "net.yaml"], "--input 224,2"),
        (["open.keras", "-o", "open.keras", "--force"], "own input"),
        (["open.keras", "-o", "text.h5"], "--force"),
        (["only.weights.h5", "-o", "net.yaml"], "weights alone"),
        (["text.h5", "-o", "net.yaml"], "not a whole Keras model"),
        (["keras.applications.Resnet5", "-o", "net.yaml"], "ResNet50"),
    ]:
        assert words in cli("import", *arguments, status=1).stderr


def test_an_imported_spec_can_be_changed_and_fine_tuned(round_trip, load, keras):
    round_trip(with_random_weights(load(tiny.SPEC).to_keras()))
    changes = {"classes": 2, "train.epochs": 1, "train.freeze": "learner"}
    data = tiny.photos("photos", counts=(6, 6))
    run = archspec.load("imported.yaml", changes).train(data, weights="w.keras", quiet=True)
    kernels = [
        m.get_layer("learner__conv").get_weights()[0]
        for m in (run.model, keras.saving.load_model("w.keras"))
    ]
    np.testing.assert_array_equal(*kernels)
