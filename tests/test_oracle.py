"""Keras is the oracle for shapes and counts."""

import math
import subprocess
import sys

import numpy as np
import op_cases
import pytest
from hypothesis import assume, given, settings
from random_specs import specs

from archspec import SpecError
from archspec.lowering import layer_names


def count(weights):
    return sum(math.prod(weight.shape) for weight in weights)


def assert_matches_keras(network, keras):
    """Against the shapes that Keras reports, and those of the values that it computes."""
    graph, model = network.graph, network.to_keras()
    layers = [model.get_layer(name) for name in layer_names(graph)[1:]]
    inputs = np.random.default_rng(0).normal(size=(2, *graph.input_shape)).astype("float32")
    values = keras.Model(model.input, [layer.output for layer in layers])(inputs)
    for node, layer, value in zip(graph.nodes[1:], layers, keras.tree.flatten(values), strict=True):
        assert node.shape == layer.output.shape[1:] == tuple(value.shape)[1:], node
        assert node.cost.trainable == count(layer.trainable_weights), node
        assert node.cost.non_trainable == count(layer.non_trainable_weights), node
    assert graph.cost.params == model.count_params()
    assert graph.output_shapes == [output.shape[1:] for output in model.outputs]
    return model, inputs


@pytest.mark.parametrize("rank", op_cases.INPUTS)
def test_every_op_matches_and_survives_saving(load, keras, rank):
    model, inputs = assert_matches_keras(load(op_cases.all_at_once(rank)), keras)
    model.save("model.keras")
    loaded = keras.saving.load_model("model.keras", safe_mode=True)
    expected, actual = (keras.ops.convert_to_numpy(m(inputs)) for m in (model, loaded))
    np.testing.assert_array_equal(actual, expected)


@settings(max_examples=80)
@given(specs())
def test_random_specs_match(load, keras, spec):
    try:
        network = load(spec)
    except SpecError:
        assume(False)
    assert_matches_keras(network, keras)


@pytest.fixture
def apply(load, keras):
    def apply(step, inputs, **options):
        model = load({"input": list(inputs.shape[1:]), "learner": [step]}).to_keras()
        return keras.ops.convert_to_numpy(model(inputs, **options))

    return apply


@pytest.fixture(params=op_cases.INPUTS.values(), ids=str)
def x(request):
    return np.random.default_rng(1).normal(0, 30, (40, *request.param)).astype("float32")


def test_lrn_by_value(apply, x):
    squares = [(x[..., max(0, c - 2) : c + 3] ** 2).sum(-1) for c in range(x.shape[-1])]
    expected = x / (1 + 2e-5 * np.stack(squares, -1)) ** 0.75
    np.testing.assert_allclose(apply("lrn", x), expected, rtol=1e-5)


def test_lrn_equals_tensorflows(apply):
    tf = pytest.importorskip("tensorflow")
    x = np.random.default_rng(1).normal(size=(2, 3, 3, 9)).astype("float32")
    expected = tf.nn.local_response_normalization(x, 3, bias=2, alpha=0.1, beta=0.6)
    step = {"lrn": {"radius": 3, "bias": 2, "alpha": 0.1, "beta": 0.6}}
    np.testing.assert_allclose(apply(step, x), expected, rtol=1e-5)


def test_layer_scale_by_value(load, keras, x):
    model = load({"input": list(x.shape[1:]), "learner": {"layer_scale": 0.25}}).to_keras()
    np.testing.assert_allclose(keras.ops.convert_to_numpy(model(x)), x / 4)
    factors = np.arange(x.shape[-1], dtype="float32")
    model.set_weights([factors])
    np.testing.assert_allclose(keras.ops.convert_to_numpy(model(x)), x * factors, rtol=1e-6)


def test_normalize_by_value(apply, x):
    mean, std = np.arange(x.shape[-1]), np.arange(x.shape[-1]) + 0.5
    step = {"normalize": {"mean": mean.tolist(), "std": std.tolist()}}
    np.testing.assert_allclose(apply(step, x), (x - mean) / std, rtol=1e-5)


def test_drop_path_drops_whole_samples_and_only_in_training(apply, x):
    step = {"drop_path": {"rate": 0.5, "seed": 1}}
    np.testing.assert_array_equal(apply(step, x), x)
    factors = (apply(step, x, training=True) / x).reshape(len(x), -1)
    assert (factors == factors[:, :1]).all()
    assert set(factors[:, 0]) == {0, 2}


def test_a_path_of_1500_layers_builds(load):
    assert len(load("input: [1]\nlearner: {relu: {}, repeat: 1500}").to_keras().layers) == 1501


def test_a_built_model_is_quiet_and_loads_without_archspec(write):
    spec = write("""
        input: [4, 4, 3]
        learner: [{name: größe, conv_module: 4}, lrn, layer_scale, drop_path: 0.1]
    """)
    built = subprocess.run([sys.executable, "-m", "archspec", "build", spec], capture_output=True)
    assert (built.returncode, built.stderr) == (0, b"")
    script = """if True:
        import sys
        sys.modules["archspec"] = None
        import keras
        model = keras.saving.load_model("build/net.keras", safe_mode=True)
        print(type(model).__name__, model.count_params(), model.layers[2].name)
    """
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert loaded.stdout.split() == ["Functional", "132", "learner__groudfe__batch_norm"]
