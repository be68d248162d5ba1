"""The tuned training step does what plain Keras does."""

import copy
import random

import numpy as np
import op_cases
import pytest

from archspec import runtime
from archspec.data.samples import Samples
from archspec.data.splits import Dataset
from archspec.runtime.onednn import suits_onednn_on_avx2
from archspec.training.heads import read_head
from archspec.training.plan import make_plan

RANDOM = np.random.default_rng(0)
LABELS = np.arange(12) % 3
TARGETS = np.eye(3, dtype="float32")[LABELS]


@pytest.fixture
def prepare(load, keras):
    """The network, its inputs, and a stepper."""
    from archspec.training.models import FastModel
    from archspec.training.stepper import Stepper

    def prepare(shape, learner, precision="float32", **train):
        classifier = ["flatten", {"dense": [3, "softmax"]}]
        train = {"normalize": "none", "optimizer": "sgd", "learning_rate": 0.1} | train
        network = load(
            {"input": shape, "learner": learner, "classifier": classifier, "train": train}
        )
        graph, inputs = network.graph, RANDOM.normal(1, 1, (12, *shape)).astype("float32")
        data = Dataset(Samples(inputs, np.arange(12), LABELS, ("a", "b", "c"), ""), None, None)
        heads = [read_head(graph, output.node) for output in graph.outputs]
        plan = make_plan(network.compiled, network.compiled.recipe, heads, data, 0, print)
        keras.utils.set_random_seed(0)
        fast = FastModel(plan, runtime.start_keras(), precision)
        return network, inputs, Stepper(fast, precision)

    return prepare


def step(stepper, inputs, rate):
    """Returns the loss."""
    from archspec.training.backends import Chunk

    batch = {"inputs": inputs, "labels": LABELS, "counts": LABELS >= 0, "rate": np.float32(rate)}
    (figures,) = stepper.run([Chunk({name: np.array([rows]) for name, rows in batch.items()}, 1)])
    return figures[0, 0]


def assert_steps_agree(network, inputs, stepper, optimizer, tolerance=2e-5, **options):
    from archspec.training.models import read_weights

    plain = network.to_keras()
    for weight in plain.weights:
        if weight.name == "bias":
            weight.assign(RANDOM.normal(0, 0.1, weight.shape))
    stepper.fast.set_weights(read_weights(plain))
    count = len(plain.outputs)
    plain.compile(optimizer, ["categorical_crossentropy"] * count, **options)
    for _ in range(3):
        plain.reset_metrics()
        expected = plain.train_on_batch(inputs, [TARGETS] * count if count > 1 else TARGETS)
        loss = step(stepper, inputs, 0.1)
        assert loss == pytest.approx(np.ravel(expected)[0], abs=10 * tolerance)
    actual = stepper.weights()
    for layer, weights in read_weights(plain).items():
        for name, value in weights.items():
            np.testing.assert_allclose(actual[layer][name], value, atol=tolerance, err_msg=layer)


@pytest.mark.parametrize("shape", [[5], [6, 3], [5, 4, 3], [3, 4, 3, 2]], ids=str)
def test_fused_kernels_and_dropped_biases_change_nothing(prepare, keras, shape):
    """Widths on and off the vector size take different kernels."""
    learner = [[{"dense": width}, "batch_norm", "tanh"] for width in (16, 7, 8)]
    learner += [{"batch_norm": {"scale": False, "momentum": 0.5, "epsilon": 1e-6}}]
    learner += [{"conv": {"filters": 4, "kernel_size": 2, "groups": 2}}] * (len(shape) > 1)
    assert_steps_agree(*prepare(shape, learner), keras.optimizers.SGD(0.1))


@pytest.mark.parametrize(
    ("train", "name", "options"),
    [
        (
            {"optimizer": {"name": "sgd", "momentum": 0.9, "nesterov": True}, "clip_norm": 0.1},
            "SGD",
            {"momentum": 0.9, "nesterov": True, "global_clipnorm": 0.1},
        ),
        ({"optimizer": "adam", "clip_value": 0.01}, "Adam", {"clipvalue": 0.01}),
        ({"optimizer": "adamw", "weight_decay": 0.3}, "AdamW", {"weight_decay": 0.3}),
        (
            {"optimizer": {"name": "rmsprop", "momentum": 0.9, "epsilon": 1}},
            "RMSprop",
            {"momentum": 0.9, "epsilon": 1.0},
        ),
    ],
)
def test_optimizers(prepare, keras, train, name, options):
    optimizer = getattr(keras.optimizers, name)(0.1, **options)
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    assert_steps_agree(*prepare([5], [{"dense": [4, "tanh"]}], **train), optimizer)


@pytest.mark.slow
@pytest.mark.parametrize("rank", op_cases.INPUTS)
def test_every_op_trains(prepare, keras, rank):
    noisy = {"dropout", "spatial_dropout", "drop_path"}
    steps = [[{"layer_scale": 0.1}, step] for step in op_cases.cases(rank) if not noisy & set(step)]
    learner = [op_cases.all_at_once(rank, steps)["learner"], {"rescale": 0.01}]
    assert_steps_agree(*prepare(op_cases.INPUTS[rank], learner), keras.optimizers.SGD(0.1), 2e-4)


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


def test_auxiliary_losses_are_weighed(prepare, keras):
    learner = [{"dense": 4}, {"aux": {"weight": 0.4, "steps": {"dense": [3, "softmax"]}}}]
    assert_steps_agree(*prepare([5], learner), keras.optimizers.SGD(0.1), loss_weights=[1.0, 0.4])


def test_dropout_can_be_turned_off_for_training(prepare):
    _, inputs, stepper = prepare([5], [{"dropout": 0.9}], dropout=0)
    assert step(stepper, inputs, 0) == step(stepper, inputs, 0)


def test_the_filling_of_a_last_batch_does_not_count(prepare, keras):
    from archspec.training.backends import Chunk

    _, inputs, stepper = prepare([5], [])
    chances = keras.ops.convert_to_numpy(keras.ops.softmax(stepper.model(inputs)))
    batch = {"inputs": inputs, "labels": LABELS, "counts": np.arange(12) < 5, "rate": np.float32(0)}
    (figures,) = stepper.run([Chunk({name: np.array([rows]) for name, rows in batch.items()}, 1)])
    assert figures[0, 0] == pytest.approx(-np.log(chances[range(5), LABELS[:5]]).mean(), rel=1e-5)


def test_several_steps_in_a_call_equal_single_ones(prepare):
    from archspec.training.backends import Chunk

    _, inputs, singly = prepare([5], [{"dense": 4}, "batch_norm"])
    *_, together = prepare([5], [{"dense": 4}, "batch_norm"])
    rates = np.float32([0.1, 0.2, 0.3, 9])
    losses = [step(singly, inputs, rate) for rate in rates[:3]]
    batch = {"inputs": inputs, "labels": LABELS, "counts": LABELS >= 0}
    batches = {name: np.array([rows] * 4) for name, rows in batch.items()} | {"rate": rates}
    (figures,) = together.run([Chunk(batches, 3)])
    np.testing.assert_allclose(figures[:, 0], losses, rtol=1e-5)
    for name, value in singly.state().items():
        np.testing.assert_allclose(together.state()[name], value, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("optimizer", [{"name": "sgd", "momentum": 0.9}, "adam", "muon"], ids=str)
def test_later_steps_leave_the_weights_that_were_read(prepare, optimizer):
    """The best epoch's are kept, and saved while the next one trains."""
    _, inputs, stepper = prepare([5, 4, 3], [{"conv_module": 8}], optimizer=optimizer)
    step(stepper, inputs, 0.1)
    read = stepper.weights(), stepper.state()
    copies = copy.deepcopy(read)
    step(stepper, inputs, 0.1)
    np.testing.assert_equal(read, copies)
    before, after = (w["classifier__dense"]["kernel"] for w in (read[0], stepper.weights()))
    assert (before != after).any()


def test_data_kept_on_the_device_gives_the_same_batches(prepare, keras):
    from archspec.training.feed import Feed

    plan, device = prepare([5], [], batch_size=5)[2].fast.plan, runtime.start_keras()
    fed = [
        np.concatenate(
            [
                keras.ops.convert_to_numpy(c.batches["inputs"])[: c.steps]
                for c in Feed(plan, d).epoch(0, [])
            ]
        )
        for d in (device, device._replace(is_gpu=True, memory=2**30))
    ]
    assert fed[0].shape == (3, 5, 5)
    np.testing.assert_array_equal(*fed)


@pytest.mark.parametrize("side", [3, 5])
@pytest.mark.parametrize("shape", [[8, 8, 4], [9, 6, 4]], ids=str)
def test_winograd_convolutions_change_nothing(prepare, keras, monkeypatch, shape, side):
    """One widens and one narrows, which take mirrored forms."""
    if keras.backend.backend() != "tensorflow":
        pytest.skip("they stand in for TensorFlow's kernels")
    monkeypatch.setattr("archspec.training.kernels.cpu_has", lambda flag: flag == "avx2")
    monkeypatch.setattr("archspec.training.backends.winograd._LEAST_GAIN", 0)
    learner = [{"conv": [filters, side, 1, "same"]} for filters in (7, 3)]
    network, inputs, stepper = prepare(shape, [learner[0], "tanh", learner[1], "tanh"])
    assert "Winograd convolutions" in stepper.fast.speedups
    assert_steps_agree(network, inputs, stepper, keras.optimizers.SGD(0.1), tolerance=1e-4)


def test_l2_adds_the_kernels_squares(prepare):
    losses = []
    for l2 in (0, 0.5):
        _, inputs, stepper = prepare([5], [], l2=l2)
        losses.append(step(stepper, np.zeros_like(inputs), 0))
    kernel = stepper.weights()["classifier__dense"]["kernel"]
    assert losses[1] - losses[0] == pytest.approx(0.5 * (kernel**2).sum(), rel=1e-5)


def test_the_saved_weights_are_the_moving_average(prepare):
    _, inputs, stepper = prepare([5], [], average=0.15)
    average = None
    for _ in range(3):
        step(stepper, inputs, 0.1)
        kernel = stepper.fast.weights()["classifier__dense"]["kernel"]
        average = kernel if average is None else 0.15 * average + 0.85 * kernel
    np.testing.assert_allclose(stepper.weights()["classifier__dense"]["kernel"], average, atol=1e-6)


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
