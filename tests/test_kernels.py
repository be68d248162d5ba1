"""Faster kernels leave outputs and gradients as plain Keras has them."""

import random

import pytest
from steps import assert_steps_agree

from archspec.runtime.onednn import suits_onednn_on_avx2
from archspec.training.widths import spare_widths


@pytest.fixture
def on_tensorflow(keras):
    if keras.backend.backend() != "tensorflow":
        pytest.skip("these stand in for TensorFlow's kernels")


@pytest.mark.parametrize("shape", [[5], [6, 3], [5, 4, 3], [3, 4, 3, 2]], ids=str)
def test_fused_kernels_and_dropped_biases_change_nothing(prepare, keras, shape):
    """Widths on and off the vector size take different kernels."""
    learner = [[{"dense": width}, "batch_norm", "tanh"] for width in (16, 7, 8)]
    learner += [{"batch_norm": {"scale": False, "momentum": 0.5, "epsilon": 1e-6}}]
    learner += [{"conv": {"filters": 4, "kernel_size": 2, "groups": 2}}] * (len(shape) > 1)
    assert_steps_agree(*prepare(shape, learner), keras.optimizers.SGD(0.1))


@pytest.mark.parametrize("seed", range(4))
def test_kernels_larger_than_their_input_change_nothing(prepare, keras, seed):
    choose = random.Random(seed)
    shape = [[2, 2, 3], [2, 9, 2], [1, 3, 4], [3, 2]][seed]
    branches = []
    for op in ["conv"] * 3 + ["depthwise_conv"] * 2:
        stride = choose.choice([1, 2])
        arguments = {
            "kernel_size": [choose.randint(2, 5) for _ in shape[1:]],
            "strides": stride,
            "dilation_rate": choose.choice([1, 2]) if stride == 1 else 1,
            "padding": "same",
            "activation": "tanh",
            "filters" if op == "conv" else "depth_multiplier": choose.randint(1, 3),
        }
        branches.append([{op: arguments}, "flatten"])
    learner = [{"layer_scale": 0.5}, {"concat": branches}]  # so that input gradients count too
    assert_steps_agree(*prepare(shape, learner), keras.optimizers.SGD(0.1))


@pytest.mark.usefixtures("on_tensorflow")
@pytest.mark.parametrize("side", [3, 5])
@pytest.mark.parametrize("shape", [[8, 8, 4], [9, 6, 4]], ids=str)
def test_winograd_convolutions_change_nothing(prepare, keras, monkeypatch, shape, side):
    """One widens and one narrows, which take mirrored forms."""
    monkeypatch.setattr("archspec.training.kernels.cpu_has", lambda flag: flag == "avx2")
    monkeypatch.setattr("archspec.training.kernels.cpu_has_bfloat16", lambda: False)
    monkeypatch.setattr("archspec.training.backends.tensorflow_cpu.winograd._LEAST_GAIN", 0)
    learner = [{"conv": [filters, side, 1, "same"]} for filters in (7, 3)]
    network, inputs, stepper = prepare(shape, [learner[0], "tanh", learner[1], "tanh"])
    assert "Winograd convolutions" in stepper.fast.speedups
    assert_steps_agree(network, inputs, stepper, keras.optimizers.SGD(0.1), tolerance=1e-4)


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_reduced_precision_is_close_and_keeps_the_ends_exact(prepare, keras, precision):
    learner = [{"rescale": 0.5}, {"conv_module": 16}, {"conv_module": 9}]
    network, inputs, stepper = prepare([5, 4, 3], learner, precision)
    types = {layer.name: layer.compute_dtype for layer in stepper.model.layers}
    assert types["learner__conv_module__conv"] == precision
    assert types["learner__rescale"] == types["classifier__dense"] == types["scores0"] == "float32"
    is_scaled = isinstance(stepper.optimizer, keras.optimizers.LossScaleOptimizer)
    assert is_scaled == (precision == "float16")
    assert_steps_agree(network, inputs, stepper, keras.optimizers.SGD(0.1), tolerance=0.03)


@pytest.mark.parametrize(
    ("shape", "step", "suits"),
    [
        ([3, 3, 8], {"conv_module": 8}, True),
        ([2, 9, 8], {"conv_module": 8}, True),
        ([2, 9, 8], {"conv_module": {"filters": 8, "groups": 2}}, False),
        ([9, 9, 9, 8], {"conv_module": 8}, False),
        (
            [9, 9, 9, 8],
            {"conv_transpose": {"filters": 8, "kernel_size": 2, "dilation_rate": 2}},
            True,
        ),
    ],
)
def test_onednn_is_not_forced_where_its_kernels_are_slow(load, shape, step, suits):
    assert suits_onednn_on_avx2(load({"input": shape, "learner": step}).graph) == suits


@pytest.mark.parametrize("shape", [[7, 3], [5, 4, 3], [3, 4, 3, 2]], ids=str)
def test_pointwise_convolutions_change_nothing(prepare, keras, shape):
    learner = [
        {"conv": {"filters": width, "kernel_size": 1, "activation": "tanh"}} for width in (5, 2)
    ]
    assert_steps_agree(*prepare(shape, learner), keras.optimizers.SGD(0.1))


def test_causal_convolutions_change_nothing(prepare, keras):
    conv = {"filters": 4, "kernel_size": 3, "padding": "causal", "dilation_rate": 2}
    assert_steps_agree(*prepare([9, 2], [{"conv": conv}, "tanh"] * 2), keras.optimizers.SGD(0.1))


def random_window(choose, paddings=("same", "valid")):
    return {
        "kernel_size": [choose.randint(1, 4), choose.randint(1, 4)],
        "strides": [choose.randint(1, 3), choose.randint(1, 3)],
        "padding": choose.choice(paddings),
    }


@pytest.mark.usefixtures("on_tensorflow")
@pytest.mark.parametrize("seed", range(4))
def test_the_gradients_for_bfloat16_change_nothing(prepare, keras, monkeypatch, seed):
    """In float32, where they can be compared closely. Odd seeds take the batch in parts."""
    gradients = "archspec.training.backends.tensorflow_cpu.gradients"
    monkeypatch.setattr("archspec.training.kernels.Kernels._is_bfloat16", lambda *_: True)
    monkeypatch.setattr("archspec.training.kernels.cpu_has", lambda flag: False)
    monkeypatch.setattr(f"{gradients}._LEAST_WORK", 0)
    monkeypatch.setattr(f"{gradients}._CACHED_VALUES", 0)
    monkeypatch.setattr(f"{gradients}._PART", 4 if seed % 2 else 12)
    choose = random.Random(seed)
    shape = [[9, 8, 3], [7, 10, 5], [4, 5, 2], [1, 2, 4]][seed]
    paddings = ("same", "valid") if seed < 3 else ("same",)
    steps = [
        {"conv": random_window(choose, paddings) | {"filters": choose.randint(1, 5)}}
        for _ in range(6)
    ]
    steps += [{"depthwise_conv": random_window(choose, paddings) | {"strides": s}} for s in (2, 3)]
    learner = [{"layer_scale": 0.5}, {"concat": [[step, "tanh", "flatten"] for step in steps]}]
    network, inputs, stepper = prepare(shape, learner)
    assert "filter gradients as convolutions" in stepper.fast.speedups
    assert_steps_agree(network, inputs, stepper, keras.optimizers.SGD(0.1))


@pytest.fixture
def with_spare_channels(monkeypatch, on_tensorflow):
    """In float32 too, where results can be compared closely."""
    monkeypatch.setattr(
        "archspec.training.kernels.spare_widths",
        lambda graph, _: spare_widths(graph, range(len(graph.nodes))),
    )


@pytest.mark.usefixtures("with_spare_channels")
@pytest.mark.parametrize("seed", range(6))
def test_spare_channels_change_nothing(prepare, keras, seed):
    """They pass through some of these steps, and must be gone before the others."""
    choose = random.Random(seed)
    shape = [[6, 5, 3], [9, 2], [3, 4, 3, 2]][seed % 3]
    between = [
        "relu6",
        {"relu": {"negative_slope": 0.1}},
        {"max_pool": {"pool_size": 2, "strides": 1, "padding": "same"}},
        {"avg_pool": {"pool_size": 2, "strides": 1, "padding": "same"}},
        {"batch_norm": {"scale": False}},
        "tanh",
        "layer_norm",
        {"concat": ["identity", {"conv": [2, 1]}]},
        {"add": ["relu", "batch_norm"]},
        *[{"depthwise_conv": {"kernel_size": 2, "padding": "same"}}] * 2 * (len(shape) < 4),
    ]
    learner = []
    for width in (5, 13, 7):
        conv = {"filters": width, "kernel_size": 2, "padding": "same"}
        conv["activation"] = choose.choice(["relu", "linear"])
        learner += [{"conv": conv}, "batch_norm", *choose.sample(between, 3)]
    learner += [{"conv_module": 6}, "global_avg_pool"]
    network, inputs, stepper = prepare(shape, learner)
    assert "spare channels" in stepper.fast.speedups
    assert_steps_agree(network, inputs, stepper, keras.optimizers.SGD(0.1), tolerance=1e-4)


@pytest.mark.usefixtures("with_spare_channels")
def test_frozen_batch_norm_after_an_odd_width_keeps_its_statistics(prepare, keras):
    learner = [{"conv": [5, 2]}, {"name": "fixed", "batch_norm": {}}, {"conv": [3, 2]}]
    network, inputs, stepper = prepare([5, 4, 3], learner, freeze=["fixed"])
    assert_steps_agree(network, inputs, stepper, keras.optimizers.SGD(0.1), frozen="learner__fixed")


@pytest.mark.usefixtures("on_tensorflow")
def test_a_depthwise_block_of_odd_width_stays_in_bfloat16(prepare, keras):
    depthwise = {"depthwise_conv": {"kernel_size": 3, "strides": 2, "padding": "same"}}
    on_a_small_map = {"depthwise_conv": {"kernel_size": 3, "padding": "same"}}
    learner = [{"conv": [24, 1]}, "batch_norm", "relu6", depthwise, "batch_norm", on_a_small_map]
    network, inputs, stepper = prepare([4, 4, 3], learner, "bfloat16")
    layers = [layer for layer in stepper.model.layers if layer.name.startswith("learner")]
    assert [layer.compute_dtype for layer in layers] == ["bfloat16"] * 6
    assert_steps_agree(network, inputs, stepper, keras.optimizers.SGD(0.1), tolerance=0.03)
